//go:build lab

package rebalances

import (
	"slices"
	"testing"

	"lagscope/test/clients"
)

// TestShortScripts asserts only what a slow machine cannot change: counts, and who came or went.
func TestShortScripts(t *testing.T) {
	join, leave, kill, block := (*group).join, (*group).close, (*group).kill, (*group).block
	fresh := newPlan("fresh", clients.FranzGo, clients.KIP848, join, join, (*group).resubscribe, (*group).empty)
	fresh.early = 0
	static := newPlan("static", clients.Librdkafka, clients.Range, (*group).restart, join, kill)
	static.config.InstanceID = "pod"
	result := play(t, 1, 1, []plan{
		newPlan("short", clients.Java, clients.Range, leave, join, block),
		newPlan("short", clients.Java, clients.KIP848, kill, join, (*group).addPartitions),
		newPlan("short", clients.FranzGo, clients.Cooperative, join, (*group).addPartitions, leave, kill),
		newPlan("short", clients.Librdkafka, clients.Cooperative, (*group).stick, leave, join),
		fresh, static, stormPlan(clients.Range),
	})

	sure := slices.DeleteFunc(result.truths, func(truth truth) bool {
		if truth.Doubt != "" {
			t.Logf("not scored: %s: %s", truth.Group, truth.Doubt)
		}
		return truth.Doubt != ""
	})
	if len(sure) == 0 {
		t.Fatal("no group followed its script")
	}
	for _, w := range result.watchers {
		for _, truth := range sure {
			checkGroup(t, w, truth)
		}
	}
}

func checkGroup(t *testing.T, w *watcher, truth truth) {
	reports := w.reports[truth.Group]
	total := int(w.page.Sum(totalMetric, "consumergroup", truth.Group))
	if total != len(reports) || total > len(truth.Facts) || total < len(truth.Facts) && w.kind != describeOnly {
		t.Errorf("%s exporter, %s: %d rebalances happened; /metrics has %d and the API %d", w.kind, truth.Group, len(truth.Facts), total, len(reports))
		return
	}
	if w.kind == describeOnly {
		return
	}
	for i, f := range truth.Facts {
		r := reports[i]
		joined, departed := f.Cause == memberJoined, isDeparture(f.Cause)
		if (joined || departed) && (r.Client != f.Client || joined != (r.Cause == memberJoined) || departed != isDeparture(r.Cause)) {
			t.Errorf("%s exporter, %s: %s by %s was reported as %s", w.kind, truth.Group, f.Cause, f.Client, r.text)
		}
	}
}

func isDeparture(cause string) bool {
	return slices.Contains([]string{memberLeft, maxPollInterval, sessionTimeout, memberRemoved}, cause)
}
