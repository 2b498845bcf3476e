//go:build unix

package clients

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagscope/test/lab"
)

// Feed writes a record to each of some partitions at a steady pace. Most libraries commit only when their
// position has moved, so a consumer commits regularly only on a topic that is fed.
type Feed struct {
	mu         sync.Mutex
	partitions map[string]int
}

// NewFeed starts a feed that runs until the test ends.
func NewFeed(t lab.T, cluster *lab.Cluster, every time.Duration) *Feed {
	f := &Feed{partitions: map[string]int{}}
	client := cluster.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableIdempotentWrite(),
		kgo.RequiredAcks(kgo.LeaderAck()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MetadataMaxAge(time.Second))
	go func() {
		for ticks := time.Tick(every); t.Context().Err() == nil; <-ticks {
			f.write(t.Context(), client)
		}
	}()
	return f
}

// Set feeds the first partitions of a topic; 0 stops feeding it.
func (f *Feed) Set(topic string, partitions int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.partitions[topic] = partitions
}

func (f *Feed) write(ctx context.Context, client *kgo.Client) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for topic, partitions := range f.partitions {
		for partition := range int32(partitions) {
			// A record for a partition that the client has not yet seen is dropped, which does no harm.
			client.TryProduce(ctx, &kgo.Record{Topic: topic, Partition: partition, Value: []byte("record")}, nil)
		}
	}
}
