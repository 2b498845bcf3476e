//go:build unix

package follow

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A rig is a follower on a directory, with a clock that its polls advance.
type rig struct {
	testing.TB
	*Follower
	now           time.Time
	live, history []*sink
}

type sink struct{ strings.Builder }

func (*sink) Close() error { return nil }

func newRig(t testing.TB, globs ...string) *rig {
	t.Chdir(t.TempDir())
	r := &rig{TB: t, now: time.Now()}
	r.Follower = New(globs, func(_ int, _ string, history bool) io.WriteCloser {
		s := &sink{}
		if history {
			r.history = append(r.history, s)
		} else {
			r.live = append(r.live, s)
		}
		return s
	})
	t.Cleanup(r.Close)
	return r
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) poll() {
	r.now = r.now.Add(Tick)
	r.Poll(r.Context(), r.now)
}

func (r *rig) writer(path string) *os.File {
	r.must(os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	r.must(err)
	return file
}

func (r *rig) write(path, text string) {
	file := r.writer(path)
	_, err := file.WriteString(text)
	r.must(err)
	r.must(file.Close())
}

func lines(sinks []*sink) []string {
	var all []string
	for _, s := range sinks {
		all = append(all, strings.Fields(s.String())...)
	}
	slices.Sort(all)
	return all
}

func (r *rig) expect(want ...string) {
	r.Helper()
	r.poll()
	if got := lines(r.live); !slices.Equal(got, want) {
		r.Fatalf("got %v, want %v", got, want)
	}
}

func TestOldContentIsHistoryAndLaterFilesAreReadWhole(t *testing.T) {
	r := newRig(t, "**/*.log")
	r.write("a.log", "old\n")
	r.expect()
	r.write("a.log", "a\n")
	r.write("pod/b/b.log", "b\n")
	r.expect("a", "b")
	if got := lines(r.history); !slices.Equal(got, []string{"old"}) {
		t.Errorf("history: %v", got)
	}
}

func TestRenameRotationLosesAndRepeatsNothing(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := newRig(t, []string{"app.log", "app.log*", "*"}[seed%3])
			random, writer, rotations := rand.New(rand.NewPCG(seed, 0)), r.writer("app.log"), 0
			r.poll()
			var want []string
			for step := range 150 {
				switch random.IntN(7) {
				case 0:
					r.poll()
				case 1: // the writer carries on in the renamed file
					if _, err := os.Stat("app.log"); err == nil {
						for n := rotations; n > 0; n-- {
							r.must(os.Rename(fmt.Sprint("app.log.", n), fmt.Sprint("app.log.", n+1)))
						}
						rotations++
						r.must(os.Rename("app.log", "app.log.1"))
					}
				case 2:
					r.must(writer.Close())
					writer = r.writer("app.log")
				default:
					want = append(want, fmt.Sprintf("%03d", step))
					_, err := fmt.Fprintln(writer, want[len(want)-1])
					r.must(err)
				}
			}
			r.must(writer.Close())
			r.expect(want...)
			r.now = r.now.Add(grace)
			r.expect(want...)
			if open := r.Status()[0].Files; seed%3 == 0 && open > 1 {
				t.Errorf("%d files are still open", open)
			}
			r.write("app.log", "")
			r.poll()
			r.must(os.Rename("app.log", "app.log.0"))
			r.expect(want...)
		})
	}
}

func TestTruncationIsNoticedEvenAfterRegrowth(t *testing.T) {
	r := newRig(t, "a.log")
	r.expect()
	r.write("a.log", "1\n2\n")
	r.expect("1", "2")
	r.must(os.WriteFile("a.log", []byte("3\n"), 0o644))
	r.expect("1", "2", "3")
	r.must(os.WriteFile("a.log", []byte("4\n5\n6\n"), 0o644))
	r.expect("1", "2", "3", "4", "5", "6")
}

func TestCopyTruncateRepeatsNothingAndRecoversTheRest(t *testing.T) {
	for _, glob := range []string{"a.log", "a.log*"} {
		r := newRig(t, glob)
		r.expect()
		r.write("a.log", "1\n")
		r.expect("1")
		r.write("a.log", "2\n")
		r.write("a.log.1", "1\n2\n")
		r.write("a.log.2.gz", "packed\n")
		r.must(os.WriteFile("a.log", []byte("3\n"), 0o644))
		r.expect("1", "2", "3")
	}
}

func TestAFileIsReadOnceUnderSeveralNames(t *testing.T) {
	r := newRig(t, "*.log", "a.*")
	r.expect()
	r.write("a.log", "1\n")
	r.must(os.Symlink("a.log", "link.log"))
	r.expect("1")
	r.must(os.Remove("link.log"))
	r.write("a.log", "2\n")
	r.expect("1", "2")
}

func TestProblemsNameTheirFileAndClear(t *testing.T) {
	r := newRig(t, "missing/*.log", "pipe", "folder", "loop")
	r.must(syscall.Mkfifo("pipe", 0o644))
	r.must(os.Mkdir("folder", 0o755))
	r.must(os.Symlink("loop", "loop"))
	r.poll()
	for glob, want := range []string{"missing/*.log matches no file", "pipe is not a regular file", "folder matches only directories", "loop"} {
		if got := r.Status()[glob].Problems; len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	r.write("missing/a.log", "1\n")
	if r.expect("1"); len(r.Status()[0].Problems) > 0 {
		t.Errorf("still %v", r.Status()[0])
	}
}

// BenchmarkIdleFiles has Kubernetes's layout, with two directories for each file.
func BenchmarkIdleFiles(b *testing.B) {
	r := newRig(b, "pods/*/*/*.log")
	for i := range 1000 {
		r.write(fmt.Sprintf("pods/shop_%d/app/0.log", i), "old\n")
	}
	r.now = r.now.Add(grace)
	r.poll()
	used := func() time.Duration {
		var usage syscall.Rusage
		r.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := used()
	for b.Loop() {
		r.poll()
		r.Status()
	}
	b.ReportMetric(100*float64(used()-before)/float64(b.N)/float64(Tick), "%core")
}
