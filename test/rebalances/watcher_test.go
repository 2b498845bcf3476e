//go:build lab

package rebalances

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"lagscope/test/lab"
)

const (
	totalMetric  = "kafka_consumergroup_rebalances_total"
	causesMetric = "kafka_consumergroup_rebalance_causes_total"
	scrapeEvery  = 200 * time.Millisecond
)

// report is a rebalance as /api/v1/rebalances gives it.
type report struct {
	Group   string    `json:"group"`
	Cause   string    `json:"cause"`
	Client  string    `json:"client"`
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	Seconds *float64  `json:"duration_seconds"`

	text json.RawMessage
}

func (r report) began() time.Time { return cmp.Or(r.Start, r.End) }

// watcher follows one exporter from outside, as Prometheus and a client of the API would.
type watcher struct {
	kind     string
	exporter *lab.Exporter

	page    lab.Page
	counted map[string][]time.Time // when a group's counter was first seen at 1, 2, 3...
	reports map[string][]report
}

func newWatcher(kind string, exporter *lab.Exporter) *watcher {
	return &watcher{kind: kind, exporter: exporter, counted: map[string][]time.Time{}, reports: map[string][]report{}}
}

func (w *watcher) follow(ctx context.Context) {
	for n, ticks := 0, time.Tick(scrapeEvery); ctx.Err() == nil; n++ {
		w.scrape()
		if n%10 == 0 {
			w.readHistory()
		}
		<-ticks
	}
}

func (w *watcher) scrape() {
	w.page = w.exporter.Scrape()
	for _, sample := range w.page.Select(totalMetric) {
		group := sample.Labels["consumergroup"]
		for len(w.counted[group]) < int(sample.Value) {
			w.counted[group] = append(w.counted[group], time.Now())
		}
	}
}

// readHistory takes the exporter's latest word on recent rebalances, and keeps those it has since forgotten.
func (w *watcher) readHistory() {
	var texts []json.RawMessage
	w.exporter.JSON("/api/v1/rebalances", &texts)
	recent := map[string][]report{}
	for _, text := range texts {
		r := report{text: text}
		if err := json.Unmarshal(text, &r); err != nil {
			r.Cause = err.Error() // shows as a mismatch
		}
		recent[r.Group] = append(recent[r.Group], r)
	}
	for group, reports := range recent {
		forgotten := slices.DeleteFunc(w.reports[group], func(r report) bool {
			return !r.began().Before(reports[0].began()) || !r.End.Before(reports[0].End)
		})
		missing := max(0, len(w.counted[group])-len(reports))
		w.reports[group] = append(forgotten[:min(missing, len(forgotten))], reports...)
	}
}

// awaitCauses gives the exporter time to count the last rebalances and settle their causes. One that never does is caught by the scoring.
func (w *watcher) awaitCauses(truths []truth) {
	behind := func(t truth) bool { return w.kind != describeOnly && len(w.counted[t.Group]) < len(t.Facts) }
	for deadline := time.Now().Add(settleLimit); time.Now().Before(deadline); time.Sleep(scrapeEvery) {
		if w.scrape(); w.page.Sum(causesMetric) == w.page.Sum(totalMetric) && !slices.ContainsFunc(truths, behind) {
			break
		}
	}
	w.readHistory()
}
