//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"lagscope/test/lab"
)

const (
	loadClientID   = "bench-load"
	topicsPerGroup = 2
	// In each period every partition is written to and every group commits.
	period = 15 * time.Second
	// The members send no heartbeats; their commits keep them alive.
	sessionTimeout = 30 * time.Minute
	recordSize     = 100
	// The lags run from 0 to maxLag offsets.
	maxLag = 7
)

type size struct{ groups, topics, partitions int }

func (s size) positions() int { return s.groups * topicsPerGroup * s.partitions }

func (s size) String() string {
	return fmt.Sprintf("a load of %d topics of %d partitions and %d groups (%d group-partitions)", s.topics, s.partitions, s.groups, s.positions())
}

// load speaks the group protocol itself, since thousands of real consumers
// would take the CPU that is being measured.
type load struct {
	client *kgo.Client
	size   size
	topics []topic
	groups []group
	// failure is the first one after the start.
	failure atomic.Pointer[error]
}

type topic struct {
	name   string
	id     [16]byte
	rounds atomic.Int64
}

type group struct {
	name, member string
	generation   int32
	topics       []*topic
}

func loadOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.ClientID(loadClientID), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableIdempotentWrite(),
		kgo.MetadataMinAge(250 * time.Millisecond), kgo.UnknownTopicRetries(-1), kgo.RequestTimeoutOverhead(time.Minute),
	}
}

// startLoad returns once every partition has records and every group is stable and has committed.
func startLoad(t lab.T, client *kgo.Client, s size) *load {
	l := &load{client: client, size: s, topics: make([]topic, s.topics), groups: make([]group, s.groups)}
	for i := range l.topics {
		l.topics[i].name = fmt.Sprintf("bench-topic-%04d", i)
	}
	for i := range l.groups {
		l.groups[i].name = fmt.Sprintf("bench-group-%05d", i)
		for j := range topicsPerGroup {
			l.groups[i].topics = append(l.groups[i].topics, &l.topics[(i+j)%s.topics])
		}
	}
	ctx := t.Context()
	lab.Must(t, forAll(ctx, s.topics, l.create))
	lab.Must(t, forAll(ctx, s.topics, l.produce))
	lab.Must(t, forAll(ctx, s.groups, l.join))
	lab.Must(t, forAll(ctx, s.groups, l.commit))
	go l.spread(ctx, s.topics, l.produce)
	go l.spread(ctx, s.groups, l.commit)
	return l
}

func forAll(ctx context.Context, count int, step func(context.Context, int) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(32)
	for i := range count {
		workers.Go(func() error { return step(ctx, i) })
	}
	return workers.Wait()
}

// spread takes each step once in every period, at even distances.
func (l *load) spread(ctx context.Context, count int, step func(context.Context, int) error) {
	busy := make([]atomic.Bool, count)
	start := time.Now()
	for n := 0; ctx.Err() == nil; n++ {
		time.Sleep(time.Until(start.Add(period * time.Duration(n) / time.Duration(count))))
		i := n % count
		if busy[i].Swap(true) {
			l.fail(errors.New("the cluster fell a whole period behind the load"))
			continue
		}
		go func() {
			defer busy[i].Store(false)
			if err := step(ctx, i); err != nil {
				l.fail(err)
			}
		}()
	}
}

func (l *load) fail(err error) { l.failure.CompareAndSwap(nil, &err) }

func (l *load) err() error {
	if err := l.failure.Load(); err != nil {
		return fmt.Errorf("the load was not kept up, so the figures are void: %w", *err)
	}
	return nil
}

func (l *load) create(ctx context.Context, i int) error {
	admin := kadm.NewClient(l.client)
	admin.SetTimeoutMillis(int32(lab.Patience.Milliseconds()))
	created, err := admin.CreateTopic(ctx, int32(l.size.partitions), 1, nil, l.topics[i].name)
	l.topics[i].id = created.ID
	return err
}

// batch is how many records a partition gets in each period.
func batch(partition int) int { return 8 + partition%5 }

func (l *load) produce(ctx context.Context, i int) error {
	var records []*kgo.Record
	value := make([]byte, recordSize)
	for partition := range l.size.partitions {
		for range batch(partition) {
			records = append(records, &kgo.Record{Topic: l.topics[i].name, Partition: int32(partition), Value: value})
		}
	}
	if err := l.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("producing: %w", err)
	}
	l.topics[i].rounds.Add(1)
	return nil
}

func (l *load) join(ctx context.Context, i int) error {
	g := &l.groups[i]
	subscription, assignment := l.blobs(g)
	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.ProtocolType = g.name, "consumer"
	join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = int32(sessionTimeout.Milliseconds()), 300_000
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription}}
	joined, err := join.RequestWith(ctx, l.client)
	if err == nil && joined.ErrorCode == kerr.MemberIDRequired.Code {
		join.MemberID = joined.MemberID
		joined, err = join.RequestWith(ctx, l.client)
	}
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(joined.ErrorCode); err != nil {
		return fmt.Errorf("joining %s: %w", g.name, err)
	}
	g.member, g.generation = joined.MemberID, joined.Generation

	sync := kmsg.NewPtrSyncGroupRequest()
	sync.Group, sync.MemberID, sync.Generation = g.name, g.member, g.generation
	sync.ProtocolType, sync.Protocol = &join.ProtocolType, joined.Protocol
	sync.GroupAssignment = []kmsg.SyncGroupRequestGroupAssignment{{MemberID: g.member, MemberAssignment: assignment}}
	synced, err := sync.RequestWith(ctx, l.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(synced.ErrorCode)
}

// blobs encodes the subscription and the assignment of a group's only member.
func (l *load) blobs(g *group) (subscription, assignment []byte) {
	metadata, assigned := kmsg.NewConsumerMemberMetadata(), kmsg.NewConsumerMemberAssignment()
	metadata.Version, assigned.Version = 3, 3
	partitions := make([]int32, l.size.partitions)
	for i := range partitions {
		partitions[i] = int32(i)
	}
	for _, topic := range g.topics {
		metadata.Topics = append(metadata.Topics, topic.name)
		assigned.Topics = append(assigned.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic.name, Partitions: partitions})
	}
	slices.Sort(metadata.Topics)
	return metadata.AppendTo(nil), assigned.AppendTo(nil)
}

func (l *load) commit(ctx context.Context, i int) error {
	g := &l.groups[i]
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.MemberID, request.Generation = g.name, g.member, g.generation
	for _, topic := range g.topics {
		commits := kmsg.OffsetCommitRequestTopic{Topic: topic.name, TopicID: topic.id}
		rounds := topic.rounds.Load()
		for partition := range l.size.partitions {
			commit := kmsg.NewOffsetCommitRequestTopicPartition()
			commit.Partition = int32(partition)
			commit.Offset = rounds*int64(batch(partition)) - int64((i/l.size.topics+i+partition)%(maxLag+1))
			commits.Partitions = append(commits.Partitions, commit)
		}
		request.Topics = append(request.Topics, commits)
	}
	response, err := request.RequestWith(ctx, l.client)
	if err != nil {
		return fmt.Errorf("committing for %s: %w", g.name, err)
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return fmt.Errorf("committing for %s: %w", g.name, err)
			}
		}
	}
	return nil
}
