package metrics

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"lagscope/internal/view"
	"lagscope/rebalance"
)

func TestKeptRunsGiveTheLinesOfAWholeEncoding(t *testing.T) {
	random, encoder := rand.New(rand.NewPCG(5, 6)), NewEncoder()
	encoded, slots := encoder.NewCluster(nil), make([]*rebalance.Group, 3*meanRun)
	cluster := view.Cluster{Limits: view.Limits{Detail: view.PerGroup}}
	for step := range 30 {
		for range []int{len(slots), 1, 0, 3}[step%4] {
			i := random.IntN(len(slots))
			slots[i] = &rebalance.Group{Name: fmt.Sprintf("g%04d", i), Total: uint64(step), Generation: random.Int32N(2)}
		}
		if slots[random.IntN(len(slots))] = nil; step == 27 {
			clear(slots)
		}
		if step%10 == 6 {
			cluster.Limits.DroppedGroups, cluster.Limits.FirstDropped = 1, fmt.Sprintf("g%04d", random.IntN(len(slots)))
		}
		cluster.Rebalances = &rebalance.Report{Groups: slices.DeleteFunc(slices.Clone(slots), func(g *rebalance.Group) bool { return g == nil })}
		encoded.Update(&cluster, view.Rebalances)
		for i, family := range encoder.families {
			if family.Part != view.Rebalances {
				continue
			}
			want := written(family, func(w *Writer) { w.limits = cluster.Limits; family.Write(w, &cluster) })
			if got, err := io.ReadAll(inflated((*encoded.samples.Load())[i])); err != nil || string(got) != want {
				t.Fatalf("step %d: %s has %d bytes that differ from the %d wanted, and %v", step, family.Name, len(got), len(want), err)
			}
		}
	}
}

func TestOneGroupsChangeEncodesFewOthers(t *testing.T) {
	var groups []*rebalance.Group
	for i := range 40 * meanRun {
		groups = append(groups, &rebalance.Group{Name: fmt.Sprintf("console-consumer-%05d", i)})
	}
	writes, encoder := 0, NewEncoder()
	encoder.families = []Family{rebalanceFamily("counted", "", Gauge, func(*Writer, *rebalance.Group) { writes++ })}
	encoded := encoder.NewCluster(nil)
	for range 2 {
		writes, groups = 0, slices.Delete(slices.Clone(groups), 5, 6)
		encoded.Update(&view.Cluster{Limits: view.Limits{Detail: view.PerGroup}, Rebalances: &rebalance.Report{Groups: groups}}, view.Rebalances)
	}
	if writes == 0 || writes > len(groups)/8 {
		t.Errorf("%d of %d groups were written again", writes, len(groups))
	}
}
