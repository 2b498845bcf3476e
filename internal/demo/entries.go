package demo

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagscope/collector/snapshot"
)

// The types of KIP-848's records, for which kmsg has no encoders.
const (
	epochRecord      = 3
	memberRecord     = 5
	targetRecord     = 6
	assignmentRecord = 8
)

func commitEntries(info *kfake.GroupInfo) []entry {
	var entries []entry
	for topic, commits := range info.Commits {
		for partition, commit := range commits {
			key := kmsg.OffsetCommitKey{Version: 1, Group: info.Group, Topic: topic, Partition: partition}
			value := kmsg.OffsetCommitValue{Version: 3, Offset: commit.Offset, LeaderEpoch: commit.LeaderEpoch, CommitTimestamp: commit.At.UnixMilli()}
			entries = append(entries, entry{key.AppendTo(nil), value.AppendTo(nil)})
		}
	}
	return entries
}

// classicEntry has a value only between rounds.
func (g *journalled) classicEntry(info *kfake.GroupInfo) entry {
	key := (&kmsg.GroupMetadataKey{Version: 2, Group: info.Group}).AppendTo(nil)
	if info.Epoch == 0 || info.State != snapshot.Stable && info.State != snapshot.Empty {
		return entry{key: key}
	}
	value := kmsg.GroupMetadataValue{
		Version: 3, ProtocolType: "consumer", Generation: info.Epoch, CurrentStateTimestamp: g.generationAt.UnixMilli(),
	}
	for _, m := range info.Members {
		var assignment kmsg.ConsumerMemberAssignment
		for _, topic := range slices.Sorted(maps.Keys(m.Assignment)) {
			assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic, Partitions: m.Assignment[topic]})
		}
		value.Protocol = &g.assignor
		value.Members = append(value.Members, kmsg.GroupMetadataValueMember{
			MemberID: m.MemberID, InstanceID: m.InstanceID, ClientID: m.ClientID, ClientHost: m.ClientHost,
			RebalanceTimeoutMillis: g.rebalance, SessionTimeoutMillis: g.session,
			Subscription: (&kmsg.ConsumerMemberMetadata{Topics: m.SubscribedTopics}).AppendTo(nil), Assignment: assignment.AppendTo(nil),
		})
	}
	return entry{key, value.AppendTo(nil)}
}

// consumerEntries gives the members' assignments only once all have reached the epoch.
func (g *journalled) consumerEntries(info *kfake.GroupInfo, fake *kfake.Cluster) []entry {
	var members, assignments []entry
	for _, m := range info.Members {
		members = append(members, entry{consumerKey(memberRecord, info.Group, m.MemberID), memberValue(m, g.rebalance)})
		assignment := entry{key: consumerKey(assignmentRecord, info.Group, m.MemberID)}
		if info.State == snapshot.Stable {
			assignment.value = assignmentValue(m, info.Epoch, fake)
		}
		assignments = append(assignments, assignment)
	}
	epoch := flexible(kbin.AppendInt32(nil, info.Epoch))
	return slices.Concat(members, []entry{{consumerKey(epochRecord, info.Group), epoch}, {consumerKey(targetRecord, info.Group), epoch}}, assignments)
}

func consumerKey(recordType int16, names ...string) []byte {
	key := kbin.AppendInt16(nil, recordType)
	for _, name := range names {
		key = kbin.AppendString(key, name)
	}
	return key
}

// flexible puts version 0 before the fields, and no tags after them.
func flexible(fields []byte) []byte { return slices.Concat([]byte{0, 0}, fields, []byte{0}) }

func memberValue(m kfake.GroupMember, rebalanceTimeout int32) []byte {
	b := kbin.AppendCompactNullableString(nil, m.InstanceID)
	b = kbin.AppendCompactNullableString(b, nil) // rack
	b = kbin.AppendCompactString(b, m.ClientID)
	b = kbin.AppendCompactString(b, m.ClientHost)
	b = kbin.AppendCompactArrayLen(b, len(m.SubscribedTopics))
	for _, topic := range m.SubscribedTopics {
		b = kbin.AppendCompactString(b, topic)
	}
	b = kbin.AppendCompactNullableString(b, nil) // pattern
	b = kbin.AppendInt32(b, rebalanceTimeout)
	return flexible(kbin.AppendCompactNullableString(b, nil)) // assignor
}

func assignmentValue(m kfake.GroupMember, epoch int32, fake *kfake.Cluster) []byte {
	b := kbin.AppendInt32(kbin.AppendInt32(nil, epoch), epoch-1)
	b = kbin.AppendInt8(b, 0) // stable
	b = kbin.AppendCompactArrayLen(b, len(m.Assignment))
	for _, topic := range slices.Sorted(maps.Keys(m.Assignment)) {
		b = kbin.AppendUuid(b, fake.TopicInfo(topic).TopicID)
		b = kbin.AppendCompactArrayLen(b, len(m.Assignment[topic]))
		for _, partition := range m.Assignment[topic] {
			b = kbin.AppendInt32(b, partition)
		}
		b = append(b, 0) // no tags
	}
	return flexible(kbin.AppendCompactArrayLen(b, 0)) // nothing to revoke
}
