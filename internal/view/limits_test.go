package view_test

import (
	"fmt"
	"testing"

	"lagscope/collector/snapshot"
	"lagscope/internal/view"
)

func TestDetailGoesBeforeGroups(t *testing.T) {
	cluster := &snapshot.Cluster{}
	for i := range 10 {
		cluster.Groups = append(cluster.Groups, &snapshot.Group{
			Description: snapshot.Description{Name: fmt.Sprint("g", i)},
			Topics:      []snapshot.GroupTopic{{Positions: make([]snapshot.Position, 100)}},
		})
	}
	const (
		groups = 10 * view.SeriesPerGroup
		topics = groups + 10*view.SeriesPerGroupTopic
		all    = topics + 1000*view.SeriesPerGroupPartition
	)
	for maxSeries, want := range map[int]view.Limits{
		all:        {Detail: view.PerPartition},
		all - 1:    {Detail: view.PerTopic},
		topics - 1: {Detail: view.PerGroup},
		groups - 1: {Detail: view.PerGroup, DroppedGroups: 1, FirstDropped: "g9"},
	} {
		want.Wanted = view.PerPartition
		if got := view.Limit(cluster, view.PerPartition, maxSeries); got != want {
			t.Errorf("a cap of %d gives %+v, want %+v", maxSeries, got, want)
		}
	}
	if got := view.Limit(cluster, view.PerTopic, all); got.Detail != view.PerTopic {
		t.Errorf("topic detail was asked for, and %s given", got.Detail)
	}
}
