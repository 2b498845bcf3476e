//go:build lab && long

package rebalances

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"lagscope/test/lab"
)

// fixture is a recording's truth.json; the README beside the recordings explains it.
type fixture struct {
	Broker     string                 `json:"broker"`
	Files      map[string]fixtureFile `json:"files"`
	Rebalances []fixtureRebalance     `json:"rebalances"`
	Fenced     []string               `json:"fenced,omitempty"`
}

type fixtureFile struct {
	Group  string `json:"group,omitempty"`
	Client string `json:"client,omitempty"`
}

type fixtureRebalance struct {
	Group  string    `json:"group"`
	Action string    `json:"action"`
	Cause  string    `json:"cause"`
	Client string    `json:"client"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	Rounds int       `json:"rounds"`
}

func newFixture(g *group, broker string, truth truth) fixture {
	f := fixture{Broker: broker, Files: map[string]fixtureFile{}}
	for _, c := range g.everyone {
		f.Files[filepath.Base(c.Config.LogFile)] = fixtureFile{g.name(), c.Config.MemberClientID()}
	}
	for _, r := range truth.Facts {
		f.Rebalances = append(f.Rebalances, fixtureRebalance{r.Group, r.Action, r.Cause, r.Client, r.Start, r.End.Truncate(time.Millisecond), r.Rounds})
	}
	for _, s := range g.steps {
		if s.action == "fence" {
			f.Fenced = append(f.Fenced, s.client)
		}
	}
	return f
}

func (f *fixture) add(other fixture) {
	f.Fenced = append(f.Fenced, other.Fenced...)
	f.Rebalances = append(f.Rebalances, other.Rebalances...)
	slices.SortStableFunc(f.Rebalances, func(a, b fixtureRebalance) int { return a.Start.Compare(b.Start) })
}

func (f *fixture) groups() []string {
	groups := map[string]bool{}
	for _, r := range f.Rebalances {
		groups[r.Group] = true
	}
	return slices.Sorted(maps.Keys(groups))
}

func (f *fixture) write(t *testing.T, dir string, content func(file string) string) {
	lab.Must(t, os.RemoveAll(dir))
	lab.Must(t, os.MkdirAll(dir, 0o750))
	lab.Must(t, os.WriteFile(filepath.Join(dir, "truth.json"), []byte(indented(t, f)), 0o600))
	for file := range f.Files {
		lab.Must(t, os.WriteFile(filepath.Join(dir, file), []byte(scrub(t, content(file))), 0o600))
	}
}

// scrub replaces what names the recording machine.
func scrub(t *testing.T, log string) string {
	host, err := os.Hostname()
	lab.Must(t, err)
	home, err := os.UserHomeDir()
	lab.Must(t, err)
	directories := regexp.QuoteMeta(lab.Root(t)) + "|" + regexp.QuoteMeta(home) + "|" + regexp.QuoteMeta(os.TempDir())
	log = regexp.MustCompile(`(?:`+directories+`)\b(?:/[^\s"'):,]*)?`).ReplaceAllString(log, "/app")
	log = regexp.MustCompile(`started by \S+ in`).ReplaceAllString(log, "started by app in")
	return regexp.MustCompile(`\b`+regexp.QuoteMeta(host)+`\b`).ReplaceAllString(log, "app-host")
}

// trimClientLog drops bulk that has nothing to do with the group: see the README beside the recordings.
func trimClientLog(t *testing.T, path string) string {
	log, err := os.ReadFile(path)
	lab.Must(t, err)
	var (
		dump    = regexp.MustCompile(`(?m)^.*(?:Config|WorkerInfo) values: *\n(?:\t.*\n)*\n?(?: \(.*\)\n)?`)
		frames  = regexp.MustCompile(`(?m)((?:^[ \t]+at .*\n){2})(?:^[ \t]+at .*\n)+`)
		digits  = regexp.MustCompile(`\d+`)
		routine = regexp.MustCompile(`(?m)^.*?(` + strings.Join(routineLines(), "|") + `).*\n(?:[\t ].*\n|\n)*`)
	)
	text := dump.ReplaceAllStringFunc(string(log), func(block string) string {
		if strings.Contains(block, "ConsumerConfig values") {
			return block
		}
		return ""
	})
	const examples = 2
	seen := map[string]int{}
	return routine.ReplaceAllStringFunc(frames.ReplaceAllString(text, "$1"), func(entry string) string {
		kind := digits.ReplaceAllString(routine.FindStringSubmatch(entry)[1], "")
		if seen[kind]++; seen[kind] > examples {
			return ""
		}
		return entry
	})
}

// routineLines are patterns of lines that a client writes for each commit, heartbeat, partition or task.
func routineLines() []string {
	return []string{
		// Java
		`Setting offset for partition`, `Found no committed offset`, `Notifying assignor`,
		// Streams
		`streams\.processor\.internals\.(?:[A-RT-Z]|St[ao]|StreamTask|StreamsPartitionAssignor|assignment)`, `streams\.state\.`,
		`equesting the log end offset`, `Seeking to`, `per-consumer assignment`, `client nodes and`, `\[(?:Producer|AdminClient) clientId`,
		// Connect
		`connect\.(?:runtime\.(?:isolation|rest)|storage|util)`, `common\.(?:metrics|config|utils)\.`, `org\.(?:eclipse|glassfish)`,
		// librdkafka
		`\|(?:DUMP|OFFSET\|.*stored offset|SRVPEND|OFFSETFETCH|COOPASSIGN|STOPSERVE|PAUSE|ASSIGNDONE|PARTADD|PARTDEL|ASSIGNOR)`,
		`Committing offsets for`, `OffsetCommit for .* Success`, `Heartbeat for group`, `received op`,
		`assignment operations done`, `List with \d+ partition`, `\] offset (?:STORED|INVALID)`, `\]: {2,}\S`, `Current assignment of`,
		// kafka-go and sarama
		`committed offsets for group`, `kafka reader for partition`, `found topic/partition`, `client/metadata fetching`,
	}
}

func trimBrokerLog(log string, groups []string) string {
	ours := regexp.MustCompile(`[ =\[](?:` + strings.ReplaceAll(strings.Join(groups, "|"), ".", `\.`) + `)(?:[ \],]|\. |-\d\d-|-pod)`)
	var kept strings.Builder
	for line := range strings.Lines(log) {
		if strings.Contains(line, "coordinator.group") && ours.MatchString(line) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
