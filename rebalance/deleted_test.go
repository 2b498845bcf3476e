package rebalance

import (
	"testing"
	"time"

	"lagscope/collector/snapshot"
)

func TestNoFollowUpRoundIsAwaitedForADeletedTopic(t *testing.T) {
	cooperative := func(members ...snapshot.Member) *snapshot.Description {
		d := classic(snapshot.Stable, members...)
		d.Assignor = "cooperative-sticky"
		return d
	}
	for _, live := range [][]Source{{StateWatch}, {StateWatch, OffsetsTopic}} {
		r := newRig(t, live...)
		poll := func(d *snapshot.Description, topics ...*snapshot.Topic) {
			cluster := pollOf(r.now, d)
			cluster.Metadata, cluster.Topics = snapshot.Fresh, topics
			r.Observe(cluster)
			r.pass(time.Second)
		}
		poll(cooperative(worker("a", 0)), &snapshot.Topic{Name: simTopic, Partitions: make([]snapshot.Partition, 1)})
		r.list(snapshot.Classic)
		r.pass(tick)
		if r.isLive(OffsetsTopic) {
			written := cooperative(worker("a"))
			written.Epoch, written.Coordinator, written.At = 5, noCoordinator, r.now
			r.record(snapshot.Classic, Event{Kind: GenerationWritten, After: r.now, Description: written})
		}
		r.describe(cooperative(worker("a")))
		r.pass(usualPolls)
		poll(cooperative(worker("a")))
		if g := r.expect("metadata_changed "); g.Open != nil || *g.Recent[0].Seconds > 1 {
			t.Errorf("with %v: %+v", live, g)
		}
		r.pass(keepDeleted)
		if poll(cooperative(worker("a"))); len(r.deleted) != 0 {
			t.Errorf("still remembered: %v", r.deleted)
		}
	}
}
