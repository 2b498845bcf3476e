//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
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

type size struct{ groups, members, topics, partitions int }

func (s size) positions() int { return s.groups * topicsPerGroup * s.partitions }

func (s size) String() string {
	return fmt.Sprintf("a load of %d topics of %d partitions and %d groups of %d (%d group-partitions)", s.topics, s.partitions, s.groups, s.members, s.positions())
}

// load speaks the group protocol itself, since thousands of real consumers
// would take the CPU that is being measured.
type load struct {
	*cluster
	shape
	topics []topic
	groups []*group
	// connections has one client for each of a group's members, because a join holds up its connection.
	connections []*kgo.Client
	// failure is the first one after the start.
	failure atomic.Pointer[error]
}

type topic struct {
	name   string
	id     [16]byte
	rounds atomic.Int64
}

func loadOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.ClientID(loadClientID), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableIdempotentWrite(),
		kgo.MetadataMinAge(250 * time.Millisecond), kgo.UnknownTopicRetries(-1), kgo.RequestTimeoutOverhead(time.Minute),
	}
}

// startLoad returns once every partition has records and every group is stable and has committed.
func startLoad(t lab.T, c *cluster, s shape) *load {
	l := &load{cluster: c, shape: s, topics: make([]topic, s.topics), connections: []*kgo.Client{c.client}}
	for i := range l.topics {
		l.topics[i].name = fmt.Sprintf("bench-topic-%04d", i)
	}
	for i := range s.groups {
		l.groups = append(l.groups, l.newGroup(i))
	}
	for len(l.connections) < s.members {
		l.connections = append(l.connections, c.connect(t))
	}
	ctx := t.Context()
	lab.Must(t, forAll(ctx, s.topics, l.create))
	for range 1 + s.behind {
		lab.Must(t, forAll(ctx, s.topics, l.produce))
	}
	lab.Must(t, forAll(ctx, s.groups, l.each(l.enter)))
	go l.spread(ctx, s.topics, l.produce)
	if s.members > 0 {
		go l.spread(ctx, s.groups, l.each(l.commit))
	}
	if s.stir != nil {
		s.stir(ctx, l)
	}
	return l
}

func (l *load) each(step func(context.Context, *group) error) func(context.Context, int) error {
	return func(ctx context.Context, i int) error { return step(ctx, l.groups[i]) }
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
	created, err := admin.CreateTopic(ctx, int32(l.partitions), 1, nil, l.topics[i].name)
	l.topics[i].id = created.ID
	return err
}

// batch is how many records a partition gets in each period.
func batch(partition int) int { return 8 + partition%5 }

func (l *load) produce(ctx context.Context, i int) error {
	var records []*kgo.Record
	value := make([]byte, recordSize)
	// The backlog is as old as if it had been written at the usual pace.
	written := time.Now().Add(-period * time.Duration(max(0, int64(l.behind)-l.topics[i].rounds.Load())))
	for partition := range l.partitions {
		for range batch(partition) {
			records = append(records, &kgo.Record{Topic: l.topics[i].name, Partition: int32(partition), Value: value, Timestamp: written})
		}
	}
	if err := l.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("producing: %w", err)
	}
	l.topics[i].rounds.Add(1)
	return nil
}
