package filter_test

import (
	"fmt"
	"strings"
	"testing"

	"lagscope/internal/filter"
)

func TestPartitionOfIsJavasHash(t *testing.T) {
	// "polygenelubricants" hashes to the lowest int32, and the emoji is two UTF-16 units.
	for name, want := range map[string]int{"": 0, "hello": 99162322 % 50, "polygenelubricants": 0, "😀": 1772899 % 50, "orders": 1008770331 % 50} {
		if got := filter.PartitionOf(name, 50); got != want {
			t.Errorf("%q is on partition %d, want %d", name, got, want)
		}
	}
}

func TestEachGroupHasOneShardWhichReadsItsPartition(t *testing.T) {
	for _, total := range []int{1, 2, 3, 7, 50} {
		shards := make([]*filter.Filter, total)
		for i := range shards {
			config := filter.Defaults()
			config.Shard, config.TotalShards = i, total
			shards[i], _ = filter.New(config)
		}
		for i := range 300 {
			name, owners := fmt.Sprint("group-", i), 0
			for _, shard := range shards {
				if !shard.Group(name) {
					continue
				}
				owners++
				for _, count := range []int{1, 12, 50, 64, 100} {
					if !shard.OffsetsPartition(filter.PartitionOf(name, count), count) {
						t.Fatalf("of %d shards, the owner of %s skips its partition of %d", total, name, count)
					}
				}
			}
			if owners != 1 {
				t.Fatalf("%s has %d owners among %d shards", name, owners, total)
			}
		}
	}
}

func TestPatterns(t *testing.T) {
	config := filter.Defaults()
	config.Groups, config.ExcludeGroups, config.ExcludeTopics = "app", "test$", ""
	f, err := filter.New(config)
	if err != nil || !f.Group("my-app-1") || f.Group("app-test") || f.Group("other") || !f.Topic("any") {
		t.Errorf("the patterns do not hold (error %v)", err)
	}
	config.Topics = "("
	if _, err := filter.New(config); err == nil || !strings.Contains(err.Error(), "topic.filter") {
		t.Errorf("a bad pattern gave %v", err)
	}
}
