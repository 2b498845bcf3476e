//go:build lab && long

package failures

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"lagscope/collector/snapshot"
	"lagscope/test/lab"
)

// The cluster goes on listing the frozen broker here, so every poll runs into it.
func TestBrokerFrozenButNotFenced(t *testing.T) {
	s := newScene(t, lab.Options{Brokers: 3, Properties: map[string]string{"broker.session.timeout.ms": "600000"}})
	w := s.watch()
	victim, healthy := s.Brokers[0], s.Brokers[1:]
	its, others := s.coordinatedBy(victim)

	victim.Freeze()
	before := w.awaitStale()
	w.awaitGrowth(others, healthy...)
	start := time.Now()
	var after lab.Page
	for range 4 {
		after = w.awaitGrowth(others, healthy...)
	}
	t.Logf("the healthy brokers' lags moved every %.1f s", time.Since(start).Seconds()/4)
	lab.Must(t, errors.Join(after.Expect(1, up), after.Expect(3, "kafka_brokers")))
	// An old commit must not be set against a new watermark either.
	held := w.awaitGrowth(others, healthy...)
	for _, group := range its {
		lab.Must(t, held.Expect(after.Sum(lagSum, "consumergroup", group, "topic", pinned), lagSum, "consumergroup", group, "topic", pinned))
	}
	lab.Must(t, held.Expect(before.Sum(complete), complete))
	victim.Thaw()
	w.finish()
}

func TestRollingRestart(t *testing.T) {
	for _, version := range []string{lab.Kafka4, lab.Kafka3, lab.Kafka2} {
		t.Run(version, func(t *testing.T) {
			s := newScene(t, lab.Options{Version: version, Brokers: 3})
			// The only bootstrap address is one of those that go away.
			w := s.witness(lab.StartExporter(t, "--kafka.server="+s.Brokers[0].Address, fastPolls))
			for _, broker := range s.Brokers {
				broker.Restart()
				s.AwaitInSync()
				s.electPreferred()
			}
			w.finish()
		})
	}
}

func TestWholeClusterRestarts(t *testing.T) {
	s := newScene(t, lab.Options{Brokers: 3})
	w := s.watch()
	for _, broker := range s.Brokers {
		broker.Kill()
	}
	w.AwaitPage("everything to be stale", func(page lab.Page) error {
		return errors.Join(page.Expect(0, up), page.Expect(float64(s.positions()), stale))
	})
	for _, broker := range s.Brokers {
		broker.Launch()
	}
	w.finish()
}

func TestLeadersAndCoordinatorsMove(t *testing.T) {
	s := newScene(t, lab.Options{Brokers: 3})
	w := s.witness(s.Exporter("--poll.interval=100ms"))
	for range 20 {
		before, _ := s.coordinatedBy(s.Brokers[0])
		s.rotateReplicas(replicated, "__consumer_offsets")
		lab.Eventually(t, "the coordinators to move", func() error {
			s.electPreferred()
			if after, _ := s.coordinatedBy(s.Brokers[0]); slices.Equal(before, after) {
				return errors.New("they are where they were")
			}
			return nil
		})
		w.awaitRecovery()
	}
	w.finish()
}

// rotateReplicas makes each partition's second replica its first.
func (s *scene) rotateReplicas(topics ...string) {
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(s.t.Context(), s.Client)
	lab.Must(s.t, err)
	var request kadm.AlterPartitionAssignmentsReq
	for _, topic := range metadata.Topics {
		for _, p := range topic.Partitions {
			if slices.Contains(topics, *topic.Topic) {
				request.Assign(*topic.Topic, p.Partition, append(p.Replicas[1:], p.Replicas[0]))
			}
		}
	}
	moved, err := s.Admin.AlterPartitionAssignments(s.t.Context(), request)
	lab.Must(s.t, errors.Join(err, moved.Error()))
}

func TestLoadingCoordinator(t *testing.T) {
	for _, version := range []string{lab.Kafka4, lab.Kafka3} {
		t.Run(version, func(t *testing.T) {
			// Millions of uncompacted commits take the coordinator seconds to load.
			s := newScene(t, lab.Options{Version: version, Properties: map[string]string{"log.cleaner.enable": "false"}})
			s.CreateTopic("wide", 500)
			var commits kadm.Offsets
			for partition := range int32(500) {
				commits.AddOffset("wide", partition, 0, -1)
			}
			s.Commit("passing-0", "wide", 0)
			inParallel(t, 6000, func(i int) error {
				return s.Admin.CommitAllOffsets(t.Context(), fmt.Sprintf("passing-%d", i%6), commits)
			})
			w := s.witness(s.Exporter("--poll.interval=100ms", "--group.exclude=^passing-", "--topic.exclude=^wide$"))

			s.Brokers[0].Restart()
			start := time.Now()
			loading := func() bool {
				response, err := kmsg.NewPtrListGroupsRequest().RequestWith(t.Context(), s.Client.Broker(0))
				return err == nil && response.ErrorCode == kerr.CoordinatorLoadInProgress.Code
			}
			w.AwaitPage("a poll of the loading coordinator", func(page lab.Page) error {
				if page.Sum(up) == 0 || page.Sum(stale) == 0 || !loading() {
					return errors.New("there was none")
				}
				return nil
			})
			w.awaitRecovery()
			t.Logf("the coordinator loaded for about %.1f s", time.Since(start).Seconds())
			w.finish()
		})
	}
}

func inParallel(t *testing.T, count int, step func(int) error) {
	var workers errgroup.Group
	workers.SetLimit(32)
	for i := range count {
		workers.Go(func() error { return step(i) })
	}
	lab.Must(t, workers.Wait())
}

const delay = 70 * time.Millisecond

func TestDistantCluster(t *testing.T) {
	options, proxies := lab.Proxied(t, lab.Options{Brokers: 3}, newDelayedConn)
	s := newScene(t, options)
	for i := range 500 {
		s.addGroup(fmt.Sprintf("more-%d", i))
	}
	w := s.witness(lab.StartExporter(t, "--kafka.server="+proxies()[0], fastPolls))
	var took time.Duration
	for range 5 {
		took = time.Duration(w.awaitGrowth(s.groups, s.Brokers...).Sum("lagscope_poll_duration_seconds") * float64(time.Second))
	}
	t.Logf("a poll of %d groups took %s, or %.0f round trips", len(s.groups), took, float64(took)/float64(delay))
	if perGroup := delay * time.Duration(len(s.groups)/len(s.Brokers)); took < delay || took > perGroup/2 {
		t.Errorf("a poll took %s; a request for each group would take %s", took, perGroup)
	}
	w.finish()
	if w.staled > 0 {
		t.Errorf("%d pages had stale lags", w.staled)
	}
}

// delayedConn delivers what is written to it late, but at full speed.
type delayedConn struct {
	net.Conn
	// sent is closed when the last write has been delivered.
	sent chan struct{}
}

func newDelayedConn(conn net.Conn) net.Conn {
	c := &delayedConn{Conn: conn, sent: make(chan struct{})}
	close(c.sent)
	return c
}

func (c *delayedConn) Write(p []byte) (int, error) {
	data, earlier, sent := slices.Clone(p), c.sent, make(chan struct{})
	c.sent = sent
	time.AfterFunc(delay, func() {
		defer close(sent)
		<-earlier
		_, _ = c.Conn.Write(data)
	})
	return len(p), nil
}

func TestStaleLagsAreWithdrawn(t *testing.T) {
	s := newScene(t, lab.Options{Brokers: 3})
	w := &witness{Exporter: s.Exporter(fastPolls), t: t, scene: s}
	w.awaitRecovery()
	victim := s.Brokers[2]
	killed := time.Now()
	victim.Kill()
	lab.Within(t, snapshot.MaxStaleness+lab.Patience, "the withdrawal", func() error {
		return w.Scrape().Absent(lag, "topic", pinned, "partition", "2")
	})
	// The last good poll came a little before the kill.
	if after := time.Since(killed); after < snapshot.MaxStaleness-10*time.Second {
		t.Errorf("withdrawn after %s", after)
	}
	t.Logf("withdrawn after %.0f s", time.Since(killed).Seconds())
	w.AwaitPage("the sums to go and the groups to stay", func(page lab.Page) error {
		errs := []error{page.Absent(lagSum, "topic", pinned), page.Absent("kafka_consumergroup_backlog", "topic", pinned)}
		for _, group := range s.groups {
			errs = append(errs, page.Expect(1, "kafka_consumergroup_status", "consumergroup", group, "status", "unknown"))
		}
		if got := len(page.Select(lagSum, "topic", replicated)); got != len(s.groups) {
			errs = append(errs, fmt.Errorf("%d sums on the healthy topic", got))
		}
		return errors.Join(errs...)
	})
	w.awaitGrowth(s.groups, s.Brokers[:2]...)
	victim.Restart()
	w.awaitRecovery()
}
