// Package testcluster sets up an in-process cluster, with groups that stand still, for unit tests.
package testcluster

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Cluster is a kfake cluster that ends with its test.
type Cluster struct {
	*kfake.Cluster
	Client *kgo.Client
	t      testing.TB
}

// Start brings up three brokers, unless the options say otherwise.
func Start(t testing.TB, options ...kfake.Opt) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	var err error
	c.Cluster, err = kfake.NewCluster(options...)
	c.Must(err)
	t.Cleanup(c.Close)
	c.Client = c.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	return c
}

// Must ends the test on an error.
func (c *Cluster) Must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// NewClient returns a client that ends with the test.
func (c *Cluster) NewClient(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(c.ListenAddrs()...))...)
	c.Must(err)
	c.t.Cleanup(client.Close)
	return client
}

// Topic creates a topic with a partition for each count, holding that many records.
func (c *Cluster) Topic(name string, counts ...int) {
	c.t.Helper()
	c.Must(c.CreateTopic(name, int32(len(counts)), nil))
	c.Client.PurgeTopicsFromClient(name)
	c.Produce(name, counts...)
}

// Produce adds that many records to each partition.
func (c *Cluster) Produce(topic string, counts ...int) {
	c.t.Helper()
	var records []*kgo.Record
	for partition, count := range counts {
		for range count {
			records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition)})
		}
	}
	c.Must(c.Client.ProduceSync(c.t.Context(), records...).FirstErr())
}

// Commit stores an offset for each partition in a group that has no members.
func (c *Cluster) Commit(group, topic string, offsets ...int64) {
	c.t.Helper()
	var commits kadm.Offsets
	for partition, offset := range offsets {
		commits.AddOffset(topic, int32(partition), offset, -1)
	}
	c.Must(kadm.NewClient(c.Client).CommitAllOffsets(c.t.Context(), group, commits))
}

// Join gives a classic group its only member, which never rejoins or times out.
func (c *Cluster) Join(group, clientID, protocolType string, subscription, assignment []byte) {
	c.t.Helper()
	const longestSession = 300_000
	client := c.NewClient(kgo.ClientID(clientID))
	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.ProtocolType = group, protocolType
	join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = longestSession, longestSession
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription}}
	joined, err := join.RequestWith(c.t.Context(), client)
	if err == nil && joined.ErrorCode == kerr.MemberIDRequired.Code {
		join.MemberID = joined.MemberID
		joined, err = join.RequestWith(c.t.Context(), client)
	}
	c.Must(err)
	sync := kmsg.NewPtrSyncGroupRequest()
	sync.Group, sync.Generation, sync.MemberID = group, joined.Generation, joined.MemberID
	sync.ProtocolType, sync.Protocol = &protocolType, joined.Protocol
	sync.GroupAssignment = []kmsg.SyncGroupRequestGroupAssignment{{MemberID: joined.MemberID, MemberAssignment: assignment}}
	synced, err := sync.RequestWith(c.t.Context(), client)
	c.Must(err)
	c.Must(errors.Join(kerr.ErrorForCode(joined.ErrorCode), kerr.ErrorForCode(synced.ErrorCode)))
}

// Subscription returns a consumer's subscription blob.
func Subscription(topics ...string) []byte {
	return (&kmsg.ConsumerMemberMetadata{Topics: topics}).AppendTo(nil)
}

// Assignment returns a consumer's assignment blob.
func Assignment(topic string, partitions ...int32) []byte {
	topics := []kmsg.ConsumerMemberAssignmentTopic{{Topic: topic, Partitions: partitions}}
	return (&kmsg.ConsumerMemberAssignment{Topics: topics}).AppendTo(nil)
}
