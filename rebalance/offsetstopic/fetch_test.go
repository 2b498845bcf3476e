package offsetstopic

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagscope/internal/filter"
)

// liveRig has read a topic of one partition to its end.
func liveRig(t *testing.T) *rig {
	r := newRig(t, filter.Defaults())
	r.Topic(name, 0)
	r.poll()
	r.read()
	return r
}

func (r *rig) answer(answer kmsg.FetchResponseTopicPartition, arrived time.Time) {
	r.fetchers[0].take(r.partitions[0], &answer, arrived)
	r.review()
}

func (r *rig) expectOneOutage() {
	r.t.Helper()
	if len(r.statuses) != 3 || r.statuses[1] == nil || r.statuses[2] != nil {
		r.t.Errorf("statuses %v, want live, not live, live", r.statuses)
	}
}

func TestAReaderThatStaysBehindIsNotLiveUntilItHasCaughtUp(t *testing.T) {
	r := liveRig(t)
	for step := range 3 {
		r.answer(kmsg.FetchResponseTopicPartition{HighWatermark: 1}, time.Now().Add(time.Duration(step-1)*maxUnread*2/3))
	}
	r.write(0, 1)
	r.expect(1)
	r.expectOneOutage()
}

func TestAReaderThatIsOutOfRangeSaysSoAndGoesOnFromTheEnd(t *testing.T) {
	r := liveRig(t)
	r.write(0, 1)
	r.answer(kmsg.FetchResponseTopicPartition{ErrorCode: kerr.OffsetOutOfRange.Code}, time.Now())
	r.read()
	r.write(0, 2)
	r.expect(2)
	r.expectOneOutage()
}
