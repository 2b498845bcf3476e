package view

import "lagscope/collector/snapshot"

// The most series that each thing adds at its level of detail. A test holds them to the catalogue.
const (
	SeriesPerGroup          = 80
	SeriesPerGroupTopic     = 16
	SeriesPerGroupPartition = 3
	SeriesPerPartition      = 7
)

// Limit picks the finest detail, up to the wanted one, that keeps a snapshot's
// series under the cap. Groups are dropped only when no detail is left to drop.
func Limit(cluster *snapshot.Cluster, wanted Detail, maxSeries int) Limits {
	var series [PerPartition + 1]int
	for _, topic := range cluster.Topics {
		if topic.Exported {
			series[PerTopic]++
			series[PerPartition] += SeriesPerPartition * len(topic.Partitions)
		}
	}
	for _, group := range cluster.Groups {
		series[PerGroup] += SeriesPerGroup
		series[PerTopic] += SeriesPerGroupTopic*len(group.Topics) + len(group.Members)
		for _, progress := range group.Topics {
			series[PerPartition] += SeriesPerGroupPartition * len(progress.Positions)
		}
	}
	limits := Limits{Wanted: wanted, Detail: PerGroup}
	for total := series[PerGroup]; limits.Detail < wanted; limits.Detail++ {
		if total += series[limits.Detail+1]; total > maxSeries {
			break
		}
	}
	if kept := maxSeries / SeriesPerGroup; kept < len(cluster.Groups) {
		limits.DroppedGroups, limits.FirstDropped = len(cluster.Groups)-kept, cluster.Groups[kept].Name
	}
	return limits
}
