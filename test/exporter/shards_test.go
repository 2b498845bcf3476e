//go:build lab

package exporter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lagscope/test/clients"
	"lagscope/test/lab"
)

// checkShards checks that three shards together give the series of one process, each once.
func checkShards(t *testing.T, cluster *lab.Cluster, everyKind func(lab.Page) error) {
	const total = 3
	whole := cluster.Exporter(fastPolls)
	var shards []*lab.Exporter
	for i := range total {
		shards = append(shards, cluster.Exporter(fastPolls, fmt.Sprint("--shard=", i), fmt.Sprint("--total-shards=", total)))
	}
	whole.AwaitPage("every kind of group", everyKind)
	together := func() lab.Page {
		var page lab.Page
		for _, shard := range shards {
			page = append(page, shard.Scrape()...)
		}
		return page
	}
	lab.Eventually(t, "the shards to add up", func() error {
		if diff := cmp.Diff(steadySamples(whole.Scrape()), steadySamples(together())); diff != "" {
			return errors.New("(-one process +shards)\n" + diff)
		}
		return nil
	})

	// Three names in a row fall to three shards, and each of those must see its group's rebalance.
	// Only the counts are compared: the details depend on when each process looked.
	awaitCount := func(group string, count float64) {
		lab.Eventually(t, "the rebalances of "+group, func() error {
			return errors.Join(together().Expect(count, rebalances, "consumergroup", group),
				whole.Scrape().Expect(count, rebalances, "consumergroup", group))
		})
	}
	fleet := clients.NewFleet(t, t.TempDir(), cluster.Addresses()...)
	for i := range total {
		group := fmt.Sprint("sharded-", i)
		cluster.Commit(group, "classic", 0)
		awaitCount(group, 0)
		fleet.Start(t, clients.Config{Library: clients.FranzGo, Group: group, Topics: []string{"classic"}, CommitEvery: clients.Never})
		awaitCount(group, 1)
	}
	for i, shard := range shards {
		if len(shard.Scrape().Select(lag)) == 0 {
			t.Errorf("shard %d has no lags", i)
		}
	}
}

// steadySamples returns the samples about Kafka, without the values that depend on the moment of a reading.
func steadySamples(page lab.Page) []string {
	var lines []string
	for _, sample := range page {
		if !strings.HasPrefix(sample.Name, "kafka_") || strings.HasSuffix(sample.Name, "_build_info") {
			continue
		}
		if strings.Contains(sample.Name, "_seconds") || strings.HasPrefix(sample.Labels["topic"], "__") {
			sample.Value = 0
		}
		lines = append(lines, sample.String())
	}
	slices.Sort(lines)
	return lines
}
