package rebalance

import (
	"maps"
	"time"

	"lagscope/collector/snapshot"
)

// keepDeleted is how long a group may take to notice that a topic is gone: twice the default metadata.max.age.ms.
const keepDeleted = 10 * time.Minute

// noteDeleted compares a poll's topics with the last one's. The partitions of a
// deleted topic look withheld, but no follow-up round will come for them.
func (f *Fold) noteDeleted(cluster *snapshot.Cluster) {
	if cluster.Metadata != snapshot.Fresh {
		return
	}
	maps.DeleteFunc(f.deleted, func(name string, since time.Time) bool {
		return cluster.Topic(name) != nil || cluster.At.Sub(since) > keepDeleted
	})
	known := len(f.deleted)
	for _, topic := range f.cluster.Topics {
		if cluster.Topic(topic.Name) == nil {
			f.deleted[topic.Name] = cluster.At
		}
	}
	if len(f.deleted) == known {
		return
	}
	waitsInVain := func(a *account) bool { return a != nil && a.paused != nil && !f.withholds(a.before, a.paused) }
	for g := range f.active {
		if waitsInVain(g.records.open) {
			g.closeRecorded()
			g.dirty = true
		}
		if a := g.describes.open; waitsInVain(a) {
			g.closeDescribed(a.paused)
			g.dirty = true
		}
	}
}
