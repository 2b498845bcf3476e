package metrics

import (
	"lagscope/collector/snapshot"
	"lagscope/internal/view"
	"lagscope/lagcalc"
)

const groupPrefix = "kafka_consumergroup_"

func groupFamilies() []Family {
	return []Family{
		snapshotFamily("info", "Always 1. group_type is classic, consumer (KIP-848), share or streams; protocol_type is connect for Kafka Connect and empty for manual assignment.",
			view.PerGroup, []string{"group_type", "protocol_type", "assignor"}, func(w *Writer, g *snapshot.Group) {
				w.Sample(1, g.Name, string(g.Type), g.ProtocolType, g.Assignor)
			}),
		snapshotFamily("state", "1 for the group's state at the last poll, spelt as Kafka does.",
			view.PerGroup, []string{"state"}, func(w *Writer, g *snapshot.Group) {
				if g.Described.Known() {
					w.Sample(1, g.Name, g.State)
				}
			}),
		groupGauge("members", "Members of the group.", func(g *snapshot.Group) (int, bool) {
			return len(g.Members), g.Described.Known()
		}),
		groupGauge("idle_members", "Members that hold no partition; absent while the assignment cannot be told.", func(g *snapshot.Group) (int, bool) {
			coverage := lagcalc.Cover(g)
			return coverage.IdleMembers, coverage.OwnersKnown
		}),
		groupGauge("unowned_partitions", "Partitions of the group's topics that no member holds; absent while the assignment cannot be told.", func(g *snapshot.Group) (int, bool) {
			coverage := lagcalc.Cover(g)
			return coverage.Unowned, coverage.OwnersKnown
		}),
		groupGauge("uncommitted_partitions", "Partitions of the group's topics on which it has no commit, and so no lag.", func(g *snapshot.Group) (int, bool) {
			return lagcalc.Cover(g).Uncommitted, g.Commits.Known()
		}),
	}
}

// snapshotFamily is a gauge that is written for each group of the snapshot.
func snapshotFamily(name, help string, detail view.Detail, moreLabels []string, write func(*Writer, *snapshot.Group)) Family {
	return Family{
		Name: groupPrefix + name, Help: help, Type: Gauge,
		Labels: append([]string{groupLabel}, moreLabels...), Part: view.Offsets, Detail: detail,
		Write: func(w *Writer, c *view.Cluster) {
			for _, group := range c.Snapshot.Groups {
				write(w, group)
			}
		},
	}
}

func groupGauge(name, help string, value func(*snapshot.Group) (int, bool)) Family {
	return snapshotFamily(name, help, view.PerGroup, nil, func(w *Writer, g *snapshot.Group) {
		if count, known := value(g); known {
			w.Sample(float64(count), g.Name)
		}
	})
}
