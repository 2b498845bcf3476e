//go:build unix

package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// NewClient returns a client of the cluster that is closed at cleanup.
func (c *Cluster) NewClient(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	// Cancelled first, so that closing does not wait to leave a group on a broker that is gone.
	ctx, cancel := context.WithCancel(context.Background())
	client, err := kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(c.Addresses()...), kgo.WithContext(ctx),
		kgo.MetadataMinAge(100 * time.Millisecond), kgo.DisableClientMetrics(),
	}, options)...)
	c.t.Cleanup(func() {
		cancel()
		if client != nil {
			client.Close()
		}
	})
	Must(c.t, err)
	return client
}

// CreateTopic creates a topic with up to three replicas and settings written as
// "name=value", and waits until its leaders serve it.
func (c *Cluster) CreateTopic(topic string, partitions int, settings ...string) {
	c.t.Helper()
	configs := map[string]*string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		configs[name] = &value
	}
	_, err := c.Admin.CreateTopic(c.t.Context(), int32(partitions), -1, configs, topic)
	Must(c.t, err)
	// The producer may remember a deleted topic of the same name.
	c.Client.PurgeTopicsFromClient(topic)
	Eventually(c.t, "the leaders of "+topic, func() error {
		ends, err := c.Admin.ListEndOffsets(c.t.Context(), topic)
		if err != nil {
			return err
		}
		if len(ends[topic]) != partitions {
			return fmt.Errorf("%d of %d partitions", len(ends[topic]), partitions)
		}
		return ends.Error()
	})
}

// Produce appends small records to a partition.
func (c *Cluster) Produce(topic string, partition int32, count int) {
	c.t.Helper()
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Value: []byte("record")}
	}
	ctx, cancel := context.WithTimeout(c.t.Context(), Patience)
	defer cancel()
	Must(c.t, c.Client.ProduceSync(ctx, records...).FirstErr())
}

// Commit commits offsets[i] for partition i, from outside any generation, as a consumer with manual assignment does.
func (c *Cluster) Commit(group, topic string, offsets ...int64) {
	c.t.Helper()
	var commits kadm.Offsets
	for partition, offset := range offsets {
		commits.AddOffset(topic, int32(partition), offset, -1)
	}
	Eventually(c.t, "a commit by "+group, func() error {
		return c.Admin.CommitAllOffsets(c.t.Context(), group, commits)
	})
}

// AwaitInSync waits until every broker sees every partition with a leader and all replicas in sync.
func (c *Cluster) AwaitInSync() {
	c.t.Helper()
	for _, b := range c.Brokers {
		Eventually(c.t, "all replicas to be in sync", func() error {
			response, err := kmsg.NewPtrMetadataRequest().RequestWith(c.t.Context(), c.Client.Broker(int(b.ID)))
			if err != nil {
				return err
			}
			return inSync(response.Topics)
		})
	}
}

func inSync(topics []kmsg.MetadataResponseTopic) error {
	for _, topic := range topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
			return err
		}
		for _, p := range topic.Partitions {
			if p.Leader < 0 || len(p.ISR) < len(p.Replicas) {
				return fmt.Errorf("%s/%d has leader %d and %v of %v in sync", *topic.Topic, p.Partition, p.Leader, p.ISR, p.Replicas)
			}
		}
	}
	return nil
}

// Tool runs one of Kafka's command-line tools against the cluster and returns what it prints.
func (c *Cluster) Tool(class string, args ...string) string {
	c.t.Helper()
	return c.Java.Run(class, append([]string{"--bootstrap-server", c.Bootstrap()}, args...)...)
}
