//go:build lab

package lateness_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagscope/test/lab"
)

// sample is a topic of one partition that holds one kind of data.
type sample struct {
	name     string
	settings []string
	codec    kgo.CompressionCodec
	// before fills the topic before the exporter starts; during is called ten times a second after.
	before, during func(*writer)
	// gaps marks data in which a search cannot tell whether the commit is at a record.
	gaps bool
}

func samples() []sample {
	return []sample{
		{name: "plain", before: writeMonth},
		{name: "gzip", codec: kgo.GzipCompression(), before: writeMonth},
		{name: "snappy", codec: kgo.SnappyCompression(), before: writeMonth},
		{name: "lz4", codec: kgo.Lz4Compression(), before: writeMonth},
		{name: "zstd", codec: kgo.ZstdCompression(), before: writeMonth},
		{name: "large-batches", before: func(w *writer) { w.size = 10_000; writeMonth(w) }},
		{name: "log-append-time", settings: []string{"message.timestamp.type=LogAppendTime"}, before: writeReplay, during: writeReplay},
		{name: "compacted", gaps: true, before: writeCompacted, settings: []string{
			"cleanup.policy=compact", "min.cleanable.dirty.ratio=0", "segment.ms=1",
		}},
		{name: "transactions", gaps: true, before: writeTransactions},
		{name: "steady", before: writeMonth, during: func(w *writer) { w.write(0) }},
		{name: "bursts", during: func(w *writer) {
			if w.IntN(30) == 0 || w.end == 0 {
				w.write(make([]time.Duration, 500)...)
			}
		}},
		{name: "replay", during: writeReplay},
		{name: "fast-clock", during: func(w *writer) { w.write(-30 * time.Minute) }},
	}
}

// window is the time within which a record arrived, in Unix milliseconds.
type window struct{ from, to int64 }

type writer struct {
	*rand.Rand
	t        *testing.T
	cluster  *lab.Cluster
	producer *kgo.Client
	topic    string
	size     int
	end      int64
	// arrivals is by offset.
	arrivals map[int64]window
}

func newWriter(t *testing.T, cluster *lab.Cluster, s sample) *writer {
	cluster.CreateTopic(s.name, 1, append(s.settings, "retention.ms=-1")...)
	return &writer{
		Rand: rand.New(rand.NewPCG(1, 0)), t: t, cluster: cluster, topic: s.name, size: 50, arrivals: map[int64]window{},
		producer: cluster.NewClient(kgo.ProducerBatchCompression(s.codec)),
	}
}

// write sends records together that are stamped as being so old.
func (w *writer) write(ages ...time.Duration) {
	began := time.Now()
	records := make([]*kgo.Record, len(ages))
	for i, age := range ages {
		records[i] = &kgo.Record{Topic: w.topic, Key: fmt.Append(nil, w.IntN(600)), Value: make([]byte, w.size), Timestamp: began.Add(-age)}
	}
	lab.Must(w.t, w.producer.ProduceSync(w.t.Context(), records...).FirstErr())
	for _, record := range records {
		w.arrivals[record.Offset], w.end = window{began.UnixMilli(), time.Now().UnixMilli()}, record.Offset+1
	}
}

// writeMonth covers 30 days, more densely towards the present. Some records share a timestamp.
func writeMonth(w *writer) {
	for age := 30 * 24 * time.Hour; age > time.Second; {
		ages := make([]time.Duration, 1+w.IntN(60))
		for i := range ages {
			age -= time.Duration(float64(age) * 0.04 * w.Float64() * float64(w.IntN(2)))
			ages[i] = age
		}
		w.write(ages...)
	}
}

func writeReplay(w *writer) { w.write(365*24*time.Hour, 364*24*time.Hour) }

// writeCompacted waits until every closed segment is clean, so that the log changes no more.
func writeCompacted(w *writer) {
	writeMonth(w)
	time.Sleep(2 * time.Millisecond) // a later timestamp rolls the segment
	w.write(0)
	lab.Eventually(w.t, "compaction", func() error {
		records, seen := readAll(w), map[string]bool{}
		for _, record := range records[:len(records)-1] {
			if seen[string(record.Key)] {
				return errors.New("a key is there twice")
			}
			seen[string(record.Key)] = true
		}
		return nil
	})
}

func writeTransactions(w *writer) {
	producer := w.cluster.NewClient(kgo.TransactionalID(w.topic))
	for i := range 8 {
		transact(w.t, producer, w.topic, 3)
		lab.Must(w.t, producer.EndTransaction(w.t.Context(), i%3 == 0))
		// The marker is written after the reply, and must not be stamped later than the next record.
		lab.Eventually(w.t, "the marker", func() error {
			ends, err := w.cluster.Admin.ListCommittedOffsets(w.t.Context(), w.topic)
			if end, _ := ends.Lookup(w.topic, 0); err == nil && end.Offset < 4*int64(i+1) {
				return errors.New("not written yet")
			}
			return err
		})
		time.Sleep(300 * time.Millisecond) // spreads the timestamps
	}
	w.write(0)
}

// readAll returns what a read-committed consumer gets. The topic must end with such a record.
func readAll(w *writer) []*kgo.Record {
	consumer := w.cluster.NewClient(kgo.ConsumeTopics(w.topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(w.t.Context(), lab.Patience)
	defer cancel()
	var records []*kgo.Record
	for len(records) == 0 || records[len(records)-1].Offset < w.end-1 {
		fetches := consumer.PollFetches(ctx)
		lab.Must(w.t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}
