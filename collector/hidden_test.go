package collector_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"lagscope/internal/kafka"
	"lagscope/internal/testcluster"
)

// restrictTopics denies the wildcard while the switch is on, and counts the requests for all of a group's commits.
func restrictTopics(r *rig) (restricted *atomic.Bool, fetchesOfAll *atomic.Int32) {
	restricted, fetchesOfAll = new(atomic.Bool), new(atomic.Int32)
	restricted.Store(true)
	r.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if !restricted.Load() || request.(*kmsg.ListOffsetsRequest).Topics[0].Topic != kafka.AnyName {
			return nil, nil, false
		}
		r.KeepControl()
		response := request.ResponseKind().(*kmsg.ListOffsetsResponse)
		denied := []kmsg.ListOffsetsResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: kafka.AnyName, Partitions: denied}}
		return response, nil, true
	})
	r.ControlKey(kmsg.OffsetFetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fetch := request.(*kmsg.OffsetFetchRequest)
		if fetch.Version < 8 && fetch.Topics == nil || slices.ContainsFunc(fetch.Groups, func(g kmsg.OffsetFetchRequestGroup) bool { return g.Topics == nil }) {
			fetchesOfAll.Add(1)
		}
		return nil, nil, false
	})
	return restricted, fetchesOfAll
}

func TestRequestsNameTheirTopicsWhileAnyIsHidden(t *testing.T) {
	t.Parallel()
	for name, versions := range map[string]*kversion.Versions{"2.8": kversion.V2_8_0(), "3.9": kversion.V3_9_0(), "newest": kversion.Stable()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, kfake.MaxVersions(versions))
			restricted, fetchesOfAll := restrictTopics(r)
			for _, topic := range []string{"a", "b", "c"} {
				r.Topic(topic, 10, 10)
			}
			r.Commit("g", "a", 1)
			expectLags(t, r.poll(), "g", "a 9")

			r.Commit("g", "a", 2, 3)
			r.Commit("g", "b", 4)
			r.Commit("g", "c", 5)
			r.Join("g", "app", "consumer", testcluster.Subscription("b"), testcluster.Assignment("b", 0, 1))
			fetchesOfAll.Store(0)
			for range 3 {
				expectLags(t, r.poll(), "g", "a 8 7 b 6 -")
			}
			r.now = r.now.Add(4 * time.Minute)
			for range 3 {
				expectLags(t, r.poll(), "g", "a 8 7 b 6 - c 5")
			}
			if got := fetchesOfAll.Swap(0); got != 1 {
				t.Errorf("%d requests for all commits, want only the sweep's", got)
			}

			restricted.Store(false)
			r.now = r.now.Add(4 * time.Minute)
			for range 3 {
				r.poll()
			}
			if got := fetchesOfAll.Load(); got != 3 {
				t.Errorf("%d of 3 requests were for all commits once nothing was hidden", got)
			}
		})
	}
}
