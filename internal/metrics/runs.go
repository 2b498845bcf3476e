package metrics

import (
	"hash/crc32"
	"iter"
	"slices"

	"lagscope/internal/view"
	"lagscope/rebalance"
)

// meanRun is how many groups a run has on average.
const meanRun = 256

// A run is some neighbours in the report of rebalances, with their series. That report is
// published at every rebalance, so only the runs in which a group changed are encoded again.
type run struct {
	groups []*rebalance.Group
	// samples has the families that go by runs, by their index.
	samples map[int]samples
}

// runs are kept by their first group's name. They hold only under the same limits.
type runs struct {
	limits  view.Limits
	byFirst map[string]run
}

func (f *Family) goesByRuns() bool { return f.Part == view.Rebalances && f.Detail == view.PerGroup }

// splitRuns cuts by the names alone, so that a group that comes or goes leaves the other runs as they were.
func splitRuns(groups []*rebalance.Group) iter.Seq[[]*rebalance.Group] {
	return func(yield func([]*rebalance.Group) bool) {
		var name []byte
		start := 0
		for i, group := range groups {
			if name = append(name[:0], group.Name...); crc32.ChecksumIEEE(name)%meanRun != 0 && i < len(groups)-1 {
				continue
			}
			if !yield(groups[start : i+1]) {
				return
			}
			start = i + 1
		}
	}
}

// sameSeries compares what the families that go by runs read. Other fields, such as the last commit, change at every poll.
func sameSeries(a, b *rebalance.Group) bool {
	return a == b || a.Name == b.Name && a.Total == b.Total && a.Causes == b.Causes && a.Durations == b.Durations &&
		a.Moved == b.Moved && a.Generation == b.Generation && a.Static == b.Static
}

// encodeRuns returns the samples of the families that go by runs.
func (e *Encoded) encodeRuns(space *scratch, cluster *view.Cluster) map[int]samples {
	all, next := map[int]samples{}, runs{cluster.Limits, map[string]run{}}
	for i := range e.encoder.families {
		if e.encoder.families[i].goesByRuns() {
			all[i] = samples{}
		}
	}
	report, narrowed := *cluster.Rebalances, *cluster
	narrowed.Rebalances = &report
	for report.Groups = range splitRuns(cluster.Rebalances.Groups) {
		first := report.Groups[0].Name
		current := e.runs.byFirst[first]
		same := e.runs.limits == cluster.Limits && slices.EqualFunc(current.groups, report.Groups, sameSeries)
		if current.groups = report.Groups; !same {
			before := current.samples
			current.samples = map[int]samples{}
			for i := range all {
				current.samples[i] = space.encode(&e.encoder.families[i], &narrowed, before[i])
			}
		}
		next.byFirst[first] = current
		for i, more := range current.samples {
			all[i] = append(all[i], more...)
		}
	}
	e.runs = next
	return all
}
