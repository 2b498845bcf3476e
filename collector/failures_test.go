package collector_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagscope/collector/snapshot"
	"lagscope/lagcalc"
)

func TestAFailedRequestKeepsThePairThenWithdrawsIt(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		faults           []kfake.Fault
		stale, withdrawn string
	}{
		"one watermark": {[]kfake.Fault{{Keys: []kmsg.Key{kmsg.ListOffsets}, Partitions: []int32{1}, Err: kerr.NotLeaderForPartition}}, "orders 1 8~", "orders 1 ?"},
		"commits":       {[]kfake.Fault{{Keys: []kmsg.Key{kmsg.OffsetFetch}, Err: kerr.NotCoordinator}}, "orders 6~ 8~", "orders ? ?"},
		"a loading coordinator": {[]kfake.Fault{
			{Keys: []kmsg.Key{kmsg.ListGroups}, TopLevel: true, Err: kerr.CoordinatorLoadInProgress},
			{Keys: []kmsg.Key{kmsg.DescribeGroups, kmsg.OffsetFetch}, Err: kerr.CoordinatorLoadInProgress},
		}, "orders 6~ 8~", "orders ? ?"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.Topic("orders", 10, 10)
			r.Commit("app", "orders", 4, 2)
			healthy := r.poll()
			r.Produce("orders", 5, 5)
			r.Commit("app", "orders", 14, 13)
			for i := range test.faults {
				test.faults[i].Count = -1
			}
			fault := r.Fault(test.faults...)
			cluster := r.poll()
			expectLags(t, cluster, "app", test.stale)
			if !cluster.LastComplete.Equal(healthy.At) {
				t.Error("the poll counts as complete")
			}
			r.now = r.now.Add(snapshot.MaxStaleness - time.Minute)
			expectLags(t, r.poll(), "app", test.stale)
			r.now = r.now.Add(30 * time.Second)
			cluster = r.poll()
			expectLags(t, cluster, "app", test.withdrawn)
			if sum := lagcalc.SumOffsets(cluster.Group("app").Topics...); sum.Known() {
				t.Errorf("the sum %+v is shown without all its parts", sum)
			}
			fault.Remove()
			expectLags(t, r.poll(), "app", "orders 1 2")
			expectLags(t, healthy, "app", "orders 6 8")
		})
	}
}

func TestAClusterThatIsDownKeepsItsGroups(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Topic("orders", 10)
	r.Commit("app", "orders", 4)
	r.poll()
	r.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		return nil, errors.New("hang up"), true
	})
	cluster := r.poll()
	expectLags(t, cluster, "app", "orders 6~")
	if cluster.Up || cluster.Metadata != snapshot.Stale {
		t.Errorf("up is %v and the metadata's reading %v", cluster.Up, cluster.Metadata)
	}
	r.now = r.now.Add(snapshot.MaxStaleness)
	cluster = r.poll()
	expectLags(t, cluster, "app", "orders ?")
	if cluster.Metadata.Known() || cluster.Group("app").Described.Known() {
		t.Error("old metadata or an old description is still shown")
	}
}

func (r *rig) listEverywhere(names ...string) {
	r.ControlKey(kmsg.ListGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		response := request.ResponseKind().(*kmsg.ListGroupsResponse)
		for _, name := range names {
			response.Groups = append(response.Groups, kmsg.ListGroupsResponseGroup{Group: name, GroupState: "Stable"})
		}
		return response, nil, true
	})
}

func TestAGroupThatNobodyListsIsNotDeleted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Topic("orders", 10)
	r.Commit("app", "orders", 4)
	r.poll()
	r.listEverywhere()
	expectLags(t, r.poll(), "app", "orders 6")
	r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.FindCoordinator}, Err: kerr.CoordinatorNotAvailable, Count: -1})
	expectLags(t, r.poll(), "app", "orders 6~")
}

func TestAGroupThatEveryBrokerListsAppearsOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Topic("orders", 10)
	r.Commit("app", "orders", 4)
	r.listEverywhere("app")
	cluster := r.poll()
	expectLags(t, cluster, "app", "orders 6")
	if len(cluster.Groups) != 1 || cluster.Groups[0].Coordinator != r.CoordinatorFor("app") {
		t.Errorf("the groups are %+v", cluster.Groups)
	}
}

func TestADeniedGroupIsLeftAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Topic("orders", 10)
	r.Commit("hidden", "orders", 4)
	fault := r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Err: kerr.GroupAuthorizationFailed, Count: -1})
	for range 10 {
		if cluster := r.poll(); !cluster.LastComplete.Equal(cluster.At) || cluster.Group("hidden").Commits.Known() {
			t.Fatalf("the poll is incomplete, or the commits known: %+v", cluster)
		}
	}
	if sent := r.sent(kmsg.OffsetFetch); sent != 1 {
		t.Errorf("asked %d times in ten polls", sent)
	}
	fault.Remove()
	r.now = r.now.Add(snapshot.MaxStaleness)
	expectLags(t, r.poll(), "hidden", "orders 6")
}

// With commits that stand still under a growing log, the true sum never falls.
func TestNoFailureLowersASum(t *testing.T) {
	t.Parallel()
	keys := []kmsg.Key{kmsg.Metadata, kmsg.ListGroups, kmsg.FindCoordinator, kmsg.DescribeGroups, kmsg.OffsetFetch, kmsg.ListOffsets}
	failures := []*kerr.Error{kerr.NotCoordinator, kerr.CoordinatorLoadInProgress, kerr.LeaderNotAvailable, kerr.UnknownServerError}
	random := rand.New(rand.NewPCG(1, 2))
	r := newRig(t)
	r.Topic("orders", 3, 3, 3, 3)
	for i := range 6 {
		r.Commit(fmt.Sprint("g", i), "orders", 1, 2, 1, 2)
	}
	r.poll()
	highest := map[string]int64{}
	for step := range 150 {
		r.Produce("orders", random.IntN(2), random.IntN(2), random.IntN(2), 1)
		failing := []kmsg.Key{keys[random.IntN(len(keys))], keys[random.IntN(len(keys))]}
		// Below the top level, kfake fails Metadata by leaving the topic out, which is a deletion.
		fault := r.Fault(kfake.Fault{
			Keys: failing, Nodes: []int32{random.Int32N(3)},
			TopLevel: random.IntN(3) == 0 || slices.Contains(failing, kmsg.Metadata), Err: failures[random.IntN(len(failures))], Count: -1,
		})
		cluster := r.poll()
		fault.Remove()
		if len(cluster.Groups) != 6 {
			t.Fatalf("step %d has %d groups", step, len(cluster.Groups))
		}
		for _, group := range cluster.Groups {
			sum := lagcalc.SumOffsets(group.Topics...)
			if !sum.Known() || sum.Committed != 4 || sum.Lag < highest[group.Name] {
				t.Fatalf("step %d: %s has %q after a sum of %d", step, group.Name, lags(group), highest[group.Name])
			}
			highest[group.Name] = sum.Lag
		}
	}
}
