package demo

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"lagscope/internal/kafka"
)

// What the exporter makes of the scripts is checked in test/prometheus.
func TestScriptsStartAndEnd(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cluster, err := Start(ctx, &Loopback{})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	for _, group := range []string{"checkout", "sales-report", "session-store", "search-indexer"} {
		if _, err := cluster.fake.WaitGroupInfo(ctx, group, func(g *kfake.GroupInfo) bool { return g != nil && len(g.Commits) > 0 }); err != nil {
			t.Fatalf("%s did not commit: %v", group, err)
		}
	}
	for _, topic := range []string{LogTopic, kafka.OffsetsTopic} {
		if cluster.fake.PartitionInfo(topic, 0).HighWatermark == 0 {
			t.Errorf("nothing was written to %s", topic)
		}
	}
}
