//go:build unix

package main

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	offsetsTopic      = "__consumer_offsets"
	offsetsPartitions = 50
)

// journal writes to the offsets topic what a broker would, and kfake does not.
func (l *load) journal(ctx context.Context, g *group, key, value []byte) {
	if l.journalist == nil {
		return
	}
	record := &kgo.Record{Topic: offsetsTopic, Partition: int32(g.number % offsetsPartitions), Key: key, Value: value}
	l.journalist.Produce(context.WithoutCancel(ctx), record, func(_ *kgo.Record, err error) {
		if err != nil {
			l.fail(err)
		}
	})
}

func (l *load) journalCommits(ctx context.Context, g *group, request *kmsg.OffsetCommitRequest) {
	now := time.Now().UnixMilli()
	for _, topic := range request.Topics {
		for _, commit := range topic.Partitions {
			key := kmsg.OffsetCommitKey{Version: 1, Group: g.name, Topic: topic.Topic, Partition: commit.Partition}
			value := kmsg.OffsetCommitValue{Version: 3, Offset: commit.Offset, LeaderEpoch: commit.LeaderEpoch, CommitTimestamp: now}
			l.journal(ctx, g, key.AppendTo(nil), value.AppendTo(nil))
		}
	}
}

func (g *group) key() []byte {
	return (&kmsg.GroupMetadataKey{Version: 2, Group: g.name}).AppendTo(nil)
}

func (l *load) journalMembers(ctx context.Context, g *group) {
	value := kmsg.GroupMetadataValue{
		Version: 3, ProtocolType: protocolType, Protocol: new(assignor), Leader: &g.leader,
		Generation: g.generation, CurrentStateTimestamp: time.Now().UnixMilli(),
	}
	for i, member := range g.members {
		value.Members = append(value.Members, kmsg.GroupMetadataValueMember{
			MemberID: member, ClientID: loadClientID, ClientHost: "/127.0.0.1",
			RebalanceTimeoutMillis: int32(rebalanceTimeout.Milliseconds()), SessionTimeoutMillis: int32(sessionTimeout.Milliseconds()),
			Subscription: g.subscription(), Assignment: l.assignment(g, i),
		})
	}
	l.journal(ctx, g, g.key(), value.AppendTo(nil))
}
