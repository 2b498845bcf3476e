//go:build lab && long

package rebalances

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lagscope/test/lab"
)

// TestScoreNamesEachFault spoils a perfect exporter's answers one way at a time, in a storm, where a report is
// easily set against its neighbour's rebalance.
func TestScoreNamesEachFault(t *testing.T) {
	const spoiled = 5
	faults := map[string]func([]report) []report{
		"":            func(r []report) []report { return r },
		"MISSED":      func(r []report) []report { return slices.Delete(r, spoiled, spoiled+1) },
		"INVENTED":    func(r []report) []report { return slices.Insert(r, spoiled, r[spoiled]) },
		"WRONG CAUSE": func(r []report) []report { r[spoiled].Cause = sessionTimeout; return r },
		"VAGUE CAUSE": func(r []report) []report { r[spoiled].Cause = memberRemoved; return r },
		"CULPRIT":     func(r []report) []report { r[spoiled].Client = "another"; return r },
		"DURATION":    func(r []report) []report { r[spoiled].Seconds = new(0.7); return r },
		"LATE":        func(r []report) []report { return r },
		"COUNTERS":    func(r []report) []report { return r },
	}
	for name, spoil := range faults {
		facts, reports := perfectStorm(8)
		w := watcherOf(spoil(reports))
		switch name {
		case "LATE":
			w.counted["g"][spoiled] = facts[spoiled].End.Add(3 * time.Second)
		case "COUNTERS":
			w.page[0].Value++
		}
		s := newScore(w, []truth{{Group: "g", Facts: facts}})
		want := min(len(name), 1)
		if len(s.mismatches) != want || !strings.HasPrefix(strings.Join(s.mismatches, ""), name) || min(len(s.shortfalls()), 1) != want {
			t.Errorf("fault %q gave the mismatches %q and the shortfalls %q", name, s.mismatches, s.shortfalls())
		}
	}
}

func perfectStorm(n int) (facts []fact, reports []report) {
	for i := range n {
		start := time.Unix(1e9, 0).Add(time.Duration(i) * 150 * time.Millisecond)
		f := fact{
			Group: "g", Cause: []string{memberJoined, memberLeft}[i%2], Client: fmt.Sprint("client-", i/2),
			Start: start, End: start.Add(100 * time.Millisecond), Classic: true, Regular: true,
		}
		facts = append(facts, f)
		reports = append(reports, report{Group: f.Group, Cause: f.Cause, Client: f.Client, Start: f.Start, End: f.End, Seconds: new(0.1), text: []byte("{}")})
	}
	return facts, reports
}

func watcherOf(reports []report) *watcher {
	w := newWatcher(byDefault, nil)
	w.reports["g"] = reports
	causes := map[string]float64{}
	for _, r := range reports {
		w.counted["g"] = append(w.counted["g"], r.End)
		causes[r.Cause]++
	}
	w.page = lab.Page{{Name: totalMetric, Labels: map[string]string{"consumergroup": "g"}, Value: float64(len(reports))}}
	for cause, count := range causes {
		w.page = append(w.page, lab.Sample{Name: causesMetric, Labels: map[string]string{"consumergroup": "g", "cause": cause}, Value: count})
	}
	return w
}
