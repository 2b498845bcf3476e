//go:build lab

package exporter

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"testing"

	"lagscope/test/lab"
)

func TestSeveralClustersFromAFile(t *testing.T) {
	east, west := lab.Start(t, lab.Options{}), lab.Start(t, lab.Options{})
	for cluster, records := range map[*lab.Cluster]int{east: 4, west: 6} {
		cluster.CreateTopic("orders", 1)
		cluster.Produce("orders", 0, records)
		cluster.Commit("billing", "orders", 1)
	}
	entry := func(name string, cluster *lab.Cluster) string {
		return fmt.Sprintf("- {name: %s, servers: [%q]}\n", name, cluster.Bootstrap())
	}
	lag := func(page lab.Page, cluster string, want float64) error {
		return page.Expect(want, "kafka_consumergroup_lag_sum", "kafka_cluster", cluster, "consumergroup", "billing")
	}
	file := lab.WriteFile(t, "lagscope.yml", "clusters:\n"+entry("east", east))
	exporter := lab.StartExporter(t, "--config.file="+file, "--poll.interval=500ms", "--metrics.detail=topic")
	reload := func(text string) {
		lab.Must(t, os.WriteFile(file, []byte(text), 0o600))
		exporter.Signal(syscall.SIGHUP)
	}
	exporter.AwaitPage("the first cluster, without partitions", func(page lab.Page) error {
		return errors.Join(lag(page, "east", 3), page.Absent("kafka_consumergroup_lag"))
	})

	reload("clusters:\n" + entry("east", east) + entry("west", west))
	exporter.AwaitPage("groups of one name to stay apart", func(page lab.Page) error {
		return errors.Join(lag(page, "east", 3), lag(page, "west", 5))
	})

	// Only memory holds east's lag once its broker is dead, so it shows that the history was kept.
	east.Brokers[0].Kill()
	reload("clusters: [{nmae: x}]")
	west.Produce("orders", 0, 2)
	exporter.AwaitPage("west to go on beside a dead cluster and a bad file", func(page lab.Page) error {
		return errors.Join(lag(page, "east", 3), lag(page, "west", 7),
			page.Expect(0, "lagscope_up", "kafka_cluster", "east"), page.Expect(0, "lagscope_config_last_reload_successful"))
	})
}
