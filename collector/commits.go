package collector

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"lagscope/collector/snapshot"
	"lagscope/internal/kafka"
)

const (
	// A batch is decoded whole, so its size sets the poll's peak memory.
	batchPositions = 12_000
	batchGroups    = 2000
	// guessedPositions stands in for the size of a group that was not read before.
	guessedPositions = 50
	// batchedFetchVersion is the first OffsetFetch that takes many groups (Kafka 3.0).
	batchedFetchVersion = 8
	// singleFetchWindow is how many one-group requests are on their way to an older broker.
	singleFetchWindow = 16
)

func (p *poll) readCommits(ctx context.Context, broker int32, pending []*pendingGroup) {
	var consumers, shares []*pendingGroup
	for _, group := range pending {
		switch {
		case group.deleted || p.deniedCommits.has(group.Name):
		case group.Type == snapshot.Share:
			shares = append(shares, group)
		default:
			consumers = append(consumers, group)
		}
	}
	for len(consumers) > 0 && p.reachable(broker) {
		batch := firstBatch(consumers)
		consumers = consumers[len(batch):]
		if version := p.fetchCommits(ctx, broker, batch); version < batchedFetchVersion {
			p.fetchSingly(ctx, broker, batch[1:])
		}
	}
	for len(shares) > 0 && p.reachable(broker) {
		batch := firstBatch(shares)
		shares = shares[len(batch):]
		p.fetchShareOffsets(ctx, broker, batch)
	}
}

func firstBatch(pending []*pendingGroup) []*pendingGroup {
	positions := 0
	for i, group := range pending {
		if positions >= batchPositions || i == batchGroups {
			return pending[:i]
		}
		if group.last.CommitsAt.IsZero() {
			positions += guessedPositions
		}
		for _, progress := range group.last.Topics {
			positions += len(progress.Positions)
		}
	}
	return pending
}

func (p *poll) fetchSingly(ctx context.Context, broker int32, pending []*pendingGroup) {
	var requests errgroup.Group
	requests.SetLimit(singleFetchWindow)
	for i := 0; i < len(pending) && p.reachable(broker); i++ {
		requests.Go(func() error {
			p.fetchCommits(ctx, broker, pending[i:i+1])
			return nil
		})
	}
	_ = requests.Wait() // failures are noted where they happen
}

// fetchCommits returns the version spoken; an older broker answers for the first group only.
func (p *poll) fetchCommits(ctx context.Context, broker int32, batch []*pendingGroup) int16 {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = batch[0].Name
	request.Groups = make([]kmsg.OffsetFetchRequestGroup, len(batch))
	for i, group := range batch {
		request.Groups[i].Default()
		request.Groups[i].Group, request.Groups[i].Topics = group.Name, p.topicsToFetch(group)
	}
	request.Topics = asSingle(request.Groups[0].Topics)
	response, err := kafka.Ask[*kmsg.OffsetFetchResponse](ctx, p.client, broker, request)
	if p.note(broker, err); err != nil {
		return batchedFetchVersion
	}
	if response.Version < batchedFetchVersion {
		response.Groups = []kmsg.OffsetFetchResponseGroup{asBatched(request.Group, response)}
	}
	byName := indexByName(batch)
	for _, reply := range response.Groups {
		group := byName[reply.Group]
		if !p.commitsArrived(broker, group, kmsg.OffsetFetch, reply.ErrorCode) {
			continue
		}
		group.Topics = make([]snapshot.GroupTopic, 0, len(reply.Topics))
		for _, from := range reply.Topics {
			progress := p.startTopic(group, from.Topic, from.TopicID, len(from.Partitions))
			for i := range from.Partitions {
				partition := &from.Partitions[i]
				if partition.ErrorCode != 0 {
					progress.fail(partition.Partition, p.partitionError(broker, kmsg.OffsetFetch, partition.ErrorCode))
				} else {
					progress.add(partition.Partition, partition.Offset, 0)
				}
			}
			progress.finish()
		}
	}
	return response.Version
}

func asBatched(group string, response *kmsg.OffsetFetchResponse) kmsg.OffsetFetchResponseGroup {
	reply := kmsg.OffsetFetchResponseGroup{Group: group, ErrorCode: response.ErrorCode}
	for _, from := range response.Topics {
		topic := kmsg.OffsetFetchResponseGroupTopic{Topic: from.Topic}
		for _, partition := range from.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition(partition))
		}
		reply.Topics = append(reply.Topics, topic)
	}
	return reply
}

func (p *poll) fetchShareOffsets(ctx context.Context, broker int32, batch []*pendingGroup) {
	request := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	for _, group := range batch {
		request.Groups = append(request.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: group.Name})
	}
	response, err := kafka.Ask[*kmsg.DescribeShareGroupOffsetsResponse](ctx, p.client, broker, request)
	if p.note(broker, err); err != nil {
		return
	}
	byName := indexByName(batch)
	for _, reply := range response.Groups {
		group := byName[reply.GroupID]
		if !p.commitsArrived(broker, group, kmsg.DescribeShareGroupOffsets, reply.ErrorCode) {
			continue
		}
		for _, from := range reply.Topics {
			progress := p.startTopic(group, from.Topic, from.TopicID, len(from.Partitions))
			for _, partition := range from.Partitions {
				switch {
				case partition.ErrorCode != 0:
					progress.fail(partition.Partition, p.partitionError(broker, kmsg.DescribeShareGroupOffsets, partition.ErrorCode))
				case partition.StartOffset >= 0 && (partition.Lag < 0 || response.Version == 0):
					// Kafka 4.1 reports no lag, and end minus start would count finished records.
					progress.fail(partition.Partition, true)
				default:
					progress.add(partition.Partition, partition.StartOffset, partition.Lag)
				}
			}
			progress.finish()
		}
	}
}

func indexByName(batch []*pendingGroup) map[string]*pendingGroup {
	byName := make(map[string]*pendingGroup, len(batch))
	for _, group := range batch {
		byName[group.Name] = group
	}
	return byName
}

// commitsArrived reports whether a reply has the group's commits, and marks them fresh if so.
func (p *poll) commitsArrived(broker int32, group *pendingGroup, key kmsg.Key, code int16) bool {
	if group == nil || group.Commits == snapshot.Fresh {
		return false
	}
	if code != kerr.GroupIDNotFound.Code {
		if err := p.client.Check(key, code); err != nil {
			p.note(broker, err)
			p.deniedCommits.note(group.Name, err, p.startedAt)
			return false
		}
	}
	group.Commits, group.CommitsAt = snapshot.Fresh, p.startedAt
	return true
}

// partitionError reports whether a commit may hide behind the error.
func (p *poll) partitionError(broker int32, key kmsg.Key, code int16) bool {
	if code == kerr.UnknownTopicOrPartition.Code || code == kerr.UnknownTopicID.Code {
		return false
	}
	p.note(broker, p.client.Check(key, code))
	return true
}
