// Package follow reads files as they grow, over rotation and truncation. It polls,
// because change notification does not work on network and some container mounts.
package follow

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	// Tick is how often Poll should be called.
	Tick = 250 * time.Millisecond
	// MaxFiles is how many files are followed at once.
	MaxFiles = 10_000
	// Lookback is how much of the end of a file that is there at the start is read as history.
	Lookback = 1 << 20
	// grace is how long a file that lost its name must be quiet before it is closed,
	// since its writer may not have reopened yet. A file quiet for as long is idle.
	grace = time.Minute
	// With many files, idle ones are looked at and globs are expanded less often:
	// one more tick passes for each so many files.
	filesPerLook, filesPerSearch = 200, 25
	maxProblems                  = 20
)

// Open returns the receiver of a file's bytes, which is closed when they end.
// If history is true they were written before the follower started.
type Open func(glob int, path string, history bool) io.WriteCloser

// Status is the state of one glob.
type Status struct {
	Files    int
	Problems []string
}

// Follower follows the files that match some globs. A file that several match
// belongs to the first. It is not safe for concurrent use.
type Follower struct {
	globs  []string
	open   Open
	files  []*file
	byPath map[string]*file
	// atStart has the files that were there at the start and have not been opened yet.
	atStart  map[string]os.FileInfo
	problems [][]string
	buffer   []byte
	ticks    int
}

// New returns a follower, which does nothing until the first Poll.
func New(globs []string, open Open) *Follower {
	return &Follower{globs: globs, open: open, atStart: map[string]os.FileInfo{}, buffer: make([]byte, 128<<10)}
}

// Poll reads what has been written since the last call.
func (f *Follower) Poll(ctx context.Context, now time.Time) {
	search := f.ticks%(1+len(f.files)/filesPerSearch) == 0
	every := 1 + len(f.files)/filesPerLook
	for i, file := range f.files {
		if now.Sub(file.changed) < grace || (f.ticks+i)%every == 0 {
			f.look(ctx, file, now)
			search = search || file.rotated.Equal(now)
		}
	}
	if search {
		f.search(ctx, now)
	}
	f.files = slices.DeleteFunc(f.files, func(file *file) bool {
		expired := file.gone && now.Sub(file.changed) >= grace
		if expired {
			file.close()
		}
		return expired
	})
	f.ticks++
}

// look reads a file if it has changed.
func (f *Follower) look(ctx context.Context, file *file, now time.Time) {
	info, err := os.Stat(file.path)
	if err != nil || !os.SameFile(info, file.info) {
		if !file.gone {
			file.gone, file.changed, file.rotated, file.lastWrite = true, now, now, file.info.ModTime()
		}
		if info, err = file.Stat(); err != nil {
			f.report(file.glob, err)
			return
		}
	}
	if info.Size() == file.offset && info.ModTime().Equal(file.info.ModTime()) {
		return
	}
	if file.rewritten() {
		_ = file.sink.Close() // the new content must not continue the old one's last line
		file.truncated, file.content, file.copied = file.content, content{}, 0
		file.rotated, file.lastWrite = now, file.info.ModTime()
		file.sink = f.open(file.glob, file.path, false)
	}
	file.info, file.changed = info, now
	f.report(file.glob, file.readTo(ctx, info.Size(), f.buffer))
}

// search opens the files that are new, oldest first.
func (f *Follower) search(ctx context.Context, now time.Time) {
	f.problems = make([][]string, len(f.globs))
	known := f.byPath
	f.byPath = make(map[string]*file, len(known))
	fresh := f.rotations(now)
	for _, m := range f.expand() {
		if file := known[m.path]; file != nil && !file.gone && os.SameFile(file.info, m.info) {
			f.byPath[m.path] = file
		} else {
			fresh = append(fresh, m)
		}
		if f.ticks == 0 {
			f.atStart[m.path] = m.info
		}
	}
	slices.SortStableFunc(fresh, func(a, b match) int { return a.info.ModTime().Compare(b.info.ModTime()) })
	for _, m := range fresh {
		f.report(m.glob, f.adopt(ctx, m, now))
	}
}

// expand returns the regular files that the globs match.
func (f *Follower) expand() []match {
	var matches []match
	for glob, pattern := range f.globs {
		paths, err := doublestar.FilepathGlob(pattern)
		f.report(glob, err)
		before := len(matches)
		for _, path := range slices.DeleteFunc(paths, compressed) {
			switch info, err := os.Stat(path); {
			case errors.Is(err, fs.ErrNotExist): // rotated just now, or a link to a container that has gone
			case err != nil:
				f.report(glob, err)
			case info.Mode().IsRegular():
				matches = append(matches, match{path: filepath.Clean(path), glob: glob, info: info})
			case !info.IsDir():
				f.report(glob, fmt.Errorf("%s is not a regular file", path))
			}
		}
		if len(matches) == before && len(f.problems[glob]) == 0 {
			f.report(glob, whyNoMatch(pattern))
		}
	}
	return matches
}

func whyNoMatch(pattern string) error {
	paths, err := doublestar.FilepathGlob(pattern, doublestar.WithFailOnIOErrors())
	switch {
	case err != nil:
		return fmt.Errorf("%s matches no file: %w", pattern, err)
	case len(paths) > 0:
		return fmt.Errorf("%s matches only directories or compressed files: name the logs themselves, as in DIRECTORY/*.log", pattern)
	}
	return fmt.Errorf("%s matches no file", pattern)
}

// adopt follows the file at a path, unless it is open under another name already.
func (f *Follower) adopt(ctx context.Context, m match, now time.Time) error {
	handle, err := os.Open(m.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// The path may lead elsewhere by now: only the descriptor says what was opened.
	info, err := handle.Stat()
	if err != nil {
		return errors.Join(err, handle.Close())
	}
	if i := slices.IndexFunc(f.files, func(file *file) bool { return os.SameFile(file.info, info) }); i >= 0 {
		if file := f.files[i]; !m.rotated {
			if f.byPath[m.path] = file; file.gone {
				file.path, file.gone = m.path, false
			}
		}
		return handle.Close()
	}
	if len(f.files) >= MaxFiles {
		return errors.Join(fmt.Errorf("%s is not read: %d files are open, which is the limit", m.path, MaxFiles), handle.Close())
	}
	return f.begin(ctx, &file{File: handle, glob: m.glob, path: m.path, info: info, gone: m.rotated}, now)
}

func (f *Follower) begin(ctx context.Context, file *file, now time.Time) (err error) {
	if old := f.atStart[file.path]; old != nil && os.SameFile(old, file.info) {
		file.head, file.offset = file.bytesAt(0, int(min(markSize, old.Size()))), max(0, old.Size()-Lookback)
		file.sink, file.changed = f.open(file.glob, file.path, true), old.ModTime()
		err = errors.Join(file.readTo(ctx, old.Size(), f.buffer), file.sink.Close())
	} else {
		file.copied, file.changed = f.alreadyRead(file), now
	}
	delete(f.atStart, file.path)
	file.sink = f.open(file.glob, file.path, false)
	f.files, f.byPath[file.path] = append(f.files, file), file
	return errors.Join(err, file.readTo(ctx, file.info.Size(), f.buffer))
}

func (f *Follower) report(glob int, err error) {
	if err != nil && len(f.problems[glob]) < maxProblems && !slices.Contains(f.problems[glob], err.Error()) {
		f.problems[glob] = append(f.problems[glob], err.Error())
	}
}

// Status returns the state of each glob as of the last Poll.
func (f *Follower) Status() []Status {
	status := make([]Status, len(f.globs))
	for glob, problems := range f.problems {
		status[glob].Problems = slices.Clone(problems)
	}
	for _, file := range f.files {
		status[file.glob].Files++
	}
	return status
}

// Close closes all files.
func (f *Follower) Close() {
	for _, file := range f.files {
		file.close()
	}
	f.files = nil
}
