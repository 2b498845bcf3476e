// Package demo runs an embedded cluster with scripted consumers.
package demo

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	partitions = 6
	// retained bounds each partition, so that the demo can run for days.
	retained = "1048576"
)

// Cluster is the running demo. It listens on loopback only.
type Cluster struct {
	fake    *kfake.Cluster
	cancel  context.CancelFunc
	scripts sync.WaitGroup
}

// Start brings up the cluster and sets the scripts going.
func Start(ctx context.Context) (*Cluster, error) {
	fake, err := kfake.NewCluster(kfake.NumBrokers(3), kfake.SeedTopics(partitions, "orders", "payments"),
		kfake.BrokerConfigs(map[string]string{"log.retention.bytes": retained}))
	if err != nil {
		return nil, fmt.Errorf("starting the embedded cluster: %w", err)
	}
	cluster := &Cluster{fake: fake}
	ctx, cluster.cancel = context.WithCancel(ctx)
	for _, script := range []func(context.Context){cluster.produce, cluster.keepUp, cluster.fallBehind, cluster.redeploy} {
		cluster.scripts.Go(func() { script(ctx) })
	}
	return cluster, nil
}

// Addresses returns the brokers' addresses.
func (c *Cluster) Addresses() []string { return c.fake.ListenAddrs() }

// Close stops the scripts and the cluster.
func (c *Cluster) Close() {
	c.cancel()
	c.scripts.Wait()
	c.fake.Close()
}

func (c *Cluster) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(c.Addresses()...))...)
	if err != nil {
		panic(err) // the options are fixed, so this is a mistake in a script
	}
	return client
}

func (c *Cluster) produce(ctx context.Context) {
	producer := c.client(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	defer producer.Close()
	for pause(ctx, 50*time.Millisecond) {
		producer.Produce(ctx, &kgo.Record{Topic: "orders"}, nil)
		producer.Produce(ctx, &kgo.Record{Topic: "payments"}, nil)
	}
}

func (c *Cluster) keepUp(ctx context.Context) { c.consume(ctx, "checkout", "checkout-1", "orders", 0) }

func (c *Cluster) fallBehind(ctx context.Context) {
	c.consume(ctx, "fraud-scoring", "fraud-1", "payments", 100*time.Millisecond)
}

func (c *Cluster) redeploy(ctx context.Context) {
	for pause(ctx, 6*time.Second) {
		life, cancel := context.WithTimeout(ctx, 12*time.Second)
		c.consume(life, "checkout", "checkout-2", "orders", 0)
		cancel()
	}
}

func (c *Cluster) consume(ctx context.Context, group, clientID, topic string, perRecord time.Duration) {
	consumer := c.client(kgo.ConsumerGroup(group), kgo.ClientID(clientID), kgo.ConsumeTopics(topic),
		kgo.AutoCommitInterval(500*time.Millisecond), kgo.HeartbeatInterval(time.Second))
	defer consumer.Close()
	for pause(ctx, perRecord) {
		consumer.PollRecords(ctx, 1)
	}
}

// pause reports whether the time passed before the context ended.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return ctx.Err() == nil
	}
}
