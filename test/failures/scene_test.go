//go:build lab

// Package failures breaks real Kafka clusters under a running lagscope. See docs/failures.md.
package failures

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagscope/test/lab"
)

const (
	lag        = "kafka_consumergroup_lag"
	lagSum     = "kafka_consumergroup_lag_sum"
	rebalances = "kafka_consumergroup_rebalances_total"
	up         = "lagscope_up"
	stale      = "lagscope_stale_partitions"
	complete   = "lagscope_last_complete_poll_timestamp_seconds"

	// pinned has partition i on broker i alone, so that it goes down with that broker.
	pinned = "pinned"
	// replicated has each partition on every broker.
	replicated = "replicated"

	fastPolls = "--poll.interval=1s"
	// patientSession keeps members in their groups through every outage.
	patientSession = 10 * time.Minute
)

// scene is a cluster on which lag can only grow and no member comes or goes:
// the topics are written to all the time, and the groups never commit again.
type scene struct {
	*lab.Cluster
	t      *testing.T
	groups []string
	// members has the only member of the groups that have one.
	members map[string]*kgo.Client
}

func newScene(t *testing.T, options lab.Options) *scene {
	if options.Properties == nil {
		options.Properties = map[string]string{}
	}
	options.Properties["group.consumer.session.timeout.ms"] = fmt.Sprint(patientSession.Milliseconds())
	options.Properties["group.consumer.max.session.timeout.ms"] = fmt.Sprint(patientSession.Milliseconds())
	s := &scene{Cluster: lab.Start(t, options), t: t, members: map[string]*kgo.Client{}}
	s.createPinned()
	s.CreateTopic(replicated, len(s.Brokers))
	// Six names in a row hash to all six partitions of __consumer_offsets.
	for i := range 6 {
		s.addGroup(fmt.Sprintf("empty-%d", i))
		s.join(s.addGroup(fmt.Sprintf("classic-%d", i)))
		if options.Version == "" || options.Version == lab.Kafka4 {
			s.join(s.addGroup(fmt.Sprintf("kip848-%d", i)), kgo.ServerSideBalancer())
		}
	}
	s.awaitStable()
	// Waiting for a frozen follower would hold up the records for the healthy brokers too.
	go s.feed(s.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(-1),
		kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite()))
	return s
}

func (s *scene) createPinned() {
	topic := kmsg.CreateTopicsRequestTopic{Topic: pinned, NumPartitions: -1, ReplicationFactor: -1}
	for _, broker := range s.Brokers {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment,
			kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: broker.ID, Replicas: []int32{broker.ID}})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	response, err := request.RequestWith(s.t.Context(), s.Client)
	lab.Must(s.t, err)
	lab.Must(s.t, kerr.ErrorForCode(response.Topics[0].ErrorCode))
}

func (s *scene) addGroup(name string) string {
	zeros := make([]int64, len(s.Brokers))
	s.Commit(name, pinned, zeros...)
	s.Commit(name, replicated, zeros...)
	s.groups = append(s.groups, name)
	return name
}

func (s *scene) join(group string, options ...kgo.Opt) {
	s.members[group] = s.NewClient(append(options, kgo.ConsumerGroup(group), kgo.ConsumeTopics(pinned, replicated),
		kgo.DisableAutoCommit(), kgo.SessionTimeout(patientSession), kgo.RequestRetries(1000), kgo.RetryTimeout(patientSession))...)
}

func (s *scene) awaitStable() {
	lab.Eventually(s.t, "the members to join", func() error {
		listed, err := s.Admin.ListGroups(s.t.Context(), "Stable")
		if err == nil && len(listed) != len(s.members) {
			err = fmt.Errorf("only %v are stable", listed.Groups())
		}
		return err
	})
}

func (s *scene) feed(producer *kgo.Client) {
	for ctx := s.t.Context(); ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		for _, broker := range s.Brokers {
			for _, topic := range []string{pinned, replicated} {
				producer.TryProduce(ctx, &kgo.Record{Topic: topic, Partition: broker.ID, Value: []byte("record")}, nil)
			}
		}
	}
}

// generations returns each member's ID and generation, which change if its group really rebalances.
func (s *scene) generations() map[string]string {
	generations := map[string]string{}
	for group, member := range s.members {
		generations[group] = fmt.Sprint(member.GroupMetadata())
	}
	return generations
}

// positions is how many lags a whole page has.
func (s *scene) positions() int { return len(s.groups) * 2 * len(s.Brokers) }

// coordinatedBy returns the groups of a broker, and the others.
func (s *scene) coordinatedBy(broker *lab.Broker) (its, others []string) {
	lab.Eventually(s.t, "the coordinators", func() error {
		found := s.Admin.FindGroupCoordinators(s.t.Context(), s.groups...)
		its, others = nil, nil
		for _, group := range found.Sorted() {
			if group.NodeID == broker.ID {
				its = append(its, group.Name)
			} else {
				others = append(others, group.Name)
			}
		}
		return found.Error()
	})
	return its, others
}

// electPreferred moves every leader, and so every coordinator, to its first replica.
func (s *scene) electPreferred() {
	lab.Eventually(s.t, "the preferred leaders", func() error {
		ctx, cancel := context.WithTimeout(s.t.Context(), 10*time.Second)
		defer cancel()
		if _, err := s.Admin.ElectLeaders(ctx, 0, nil); err != nil {
			return err
		}
		response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, s.Client)
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			if slices.ContainsFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader != p.Replicas[0] }) {
				return errors.New(*topic.Topic + " has others")
			}
		}
		return nil
	})
}
