package collector

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagscope/collector/snapshot"
	"lagscope/internal/kafka"
)

const (
	offsetsTopic = "__consumer_offsets"
	// metadataTries bounds the known brokers that are asked before the bootstrap addresses.
	metadataTries = 2
)

func (p *poll) readMetadata(ctx context.Context) {
	next := p.next
	if response := p.askMetadata(ctx); response != nil {
		next.Up, next.Metadata, next.MetadataAt = true, snapshot.Fresh, p.startedAt
		p.takeBrokers(response.Brokers)
		p.takeTopics(response.Topics)
		p.client.SetTopicNames(next.TopicNames)
	} else {
		p.incomplete.Store(true)
		next.Metadata, next.MetadataAt = p.aged(p.last.Metadata, p.last.MetadataAt), p.last.MetadataAt
		next.Brokers, next.TopicNames, next.OffsetsTopic = p.last.Brokers, p.last.TopicNames, p.last.OffsetsTopic
		for _, last := range p.last.Topics {
			next.Topics = append(next.Topics, copyTopic(last))
		}
	}
	for _, topic := range next.Topics {
		p.carryWatermarks(topic)
	}
}

// askMetadata names no topics, so it cannot cause one to be created.
func (p *poll) askMetadata(ctx context.Context) *kmsg.MetadataResponse {
	ask := func(via kmsg.Requestor) (*kmsg.MetadataResponse, error) {
		response, err := kafka.AskVia[*kmsg.MetadataResponse](ctx, p.client, via, kmsg.NewPtrMetadataRequest())
		// A broker that has only just started knows of no brokers and no topics.
		if err != nil || p.client.Check(kmsg.Metadata, response.ErrorCode) != nil || len(response.Brokers) == 0 {
			return nil, err
		}
		return response, nil
	}
	for _, broker := range p.responsive[:min(len(p.responsive), metadataTries)] {
		response, err := ask(p.client.Broker(int(broker)))
		if response != nil {
			return response
		}
		if kafka.Unreachable(err) {
			p.unreachable.Store(broker, true)
		}
	}
	for _, seed := range p.client.SeedBrokers() {
		if response, _ := ask(seed); response != nil {
			return response
		}
	}
	// The only bootstrap address may be the broker that is down.
	for _, broker := range p.last.Brokers {
		if _, tried := p.unreachable.Load(broker.ID); !tried {
			if response, _ := ask(p.client.Broker(int(broker.ID))); response != nil {
				return response
			}
		}
	}
	return nil
}

func (p *poll) takeBrokers(brokers []kmsg.MetadataResponseBroker) {
	for _, from := range brokers {
		broker := snapshot.Broker{ID: from.NodeID, Address: net.JoinHostPort(from.Host, strconv.Itoa(int(from.Port)))}
		if from.Rack != nil {
			broker.Rack = *from.Rack
		}
		p.next.Brokers = append(p.next.Brokers, broker)
		if _, failed := p.unreachable.Load(broker.ID); failed {
			p.incomplete.Store(true)
		}
	}
	slices.SortFunc(p.next.Brokers, func(a, b snapshot.Broker) int { return cmp.Compare(a.ID, b.ID) })
}

func (p *poll) takeTopics(topics []kmsg.MetadataResponseTopic) {
	next := p.next
	next.TopicNames = make(map[snapshot.TopicID]string, len(topics))
	for i := range topics {
		from := &topics[i]
		if from.Topic == nil {
			continue
		}
		name := *from.Topic
		if from.TopicID != (snapshot.TopicID{}) {
			next.TopicNames[from.TopicID] = name
		}
		wanted := p.config.Filter.Topic(name)
		if !wanted && name != offsetsTopic {
			continue
		}
		topic := p.topicOf(from)
		if topic == nil {
			continue
		}
		if name == offsetsTopic {
			next.OffsetsTopic = topic
		}
		if wanted {
			next.Topics = append(next.Topics, topic)
		}
	}
	slices.SortFunc(next.Topics, func(a, b *snapshot.Topic) int { return strings.Compare(a.Name, b.Name) })
}

// topicOf returns nil for a topic that is gone.
func (p *poll) topicOf(from *kmsg.MetadataResponseTopic) *snapshot.Topic {
	name := *from.Topic
	if err := kerr.ErrorForCode(from.ErrorCode); err != nil {
		last := p.last.Topic(name)
		if last == nil || errors.Is(err, kerr.UnknownTopicOrPartition) {
			return nil
		}
		p.note(snapshot.NoLeader, p.client.Check(kmsg.Metadata, from.ErrorCode))
		return copyTopic(last)
	}
	topic := &snapshot.Topic{
		Name: name, ID: from.TopicID, Exported: p.config.Filter.ExportsTopic(name),
		Partitions: make([]snapshot.Partition, len(from.Partitions)),
	}
	for _, partition := range from.Partitions {
		if partition.Partition < 0 || int(partition.Partition) >= len(topic.Partitions) {
			continue
		}
		topic.Partitions[partition.Partition] = snapshot.Partition{
			Leader: partition.Leader, LeaderEpoch: partition.LeaderEpoch,
			Replicas: int16(len(partition.Replicas)), InSync: int16(len(partition.ISR)),
			LeaderIsPreferred: len(partition.Replicas) > 0 && partition.Replicas[0] == partition.Leader,
		}
	}
	return topic
}

func copyTopic(topic *snapshot.Topic) *snapshot.Topic {
	copied := *topic
	copied.Partitions = slices.Clone(topic.Partitions)
	return &copied
}

// carryWatermarks gives a topic its last watermarks, which stand if no fresh ones come.
func (p *poll) carryWatermarks(topic *snapshot.Topic) {
	last := p.last.Topic(topic.Name)
	if last == nil || last.ID != topic.ID {
		return
	}
	for i := range min(len(topic.Partitions), len(last.Partitions)) {
		partition, was := &topic.Partitions[i], &last.Partitions[i]
		partition.Start, partition.Stable, partition.End, partition.ReadAt = was.Start, was.Stable, was.End, was.ReadAt
		partition.Reading = p.aged(was.Reading, time.UnixMilli(was.ReadAt))
	}
}
