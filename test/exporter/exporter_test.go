//go:build lab

package exporter

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lagscope/test/clients"
	"lagscope/test/lab"
)

const (
	consumerGroupCommand = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
	shareGroupCommand    = "org.apache.kafka.tools.consumer.group.ShareGroupCommand"
	rebalances           = prefix + "rebalances_total"
)

func TestThreeBrokers(t *testing.T) {
	// A busy machine must not cost a KIP-848 member its session.
	cluster := lab.Start(t, lab.Options{Brokers: 3, Properties: map[string]string{"group.consumer.session.timeout.ms": "45000"}})
	// One bootstrap address: the exporter must find the other brokers itself.
	exporter := lab.StartExporter(t, "--kafka.server="+cluster.Brokers[1].Address, fastPolls)
	prometheus := lab.StartPrometheus(t, exporter.Address)
	everyKind := setUp(t, cluster, map[string]kind{
		"classic": classic, "overstaffed": overstaffed, "kip848": kip848, "emptied": emptied, "manual": manual,
		"share": share, "streams": streams, "connect": connect, "odd": odd,
	})
	page := exporter.AwaitPage("every kind of group", everyKind)

	t.Run("topics", func(t *testing.T) { checkTopics(t, cluster.For(t), exporter.For(t)) })
	t.Run("kafka-consumer-groups agrees", func(t *testing.T) {
		compareWithTool(t, cluster.For(t), page, consumerGroupCommand, "classic", "overstaffed", "kip848", "emptied", "manual")
	})
	t.Run("kafka-share-groups agrees", func(t *testing.T) {
		compareWithTool(t, cluster.For(t), page, shareGroupCommand, "share")
	})
	t.Run("shards", func(t *testing.T) { checkShards(t, cluster.For(t), everyKind) })
	t.Run("Prometheus", func(t *testing.T) { checkPrometheus(t, cluster.For(t), exporter.For(t), prometheus.For(t)) })
	t.Run("deleted and recreated", func(t *testing.T) { checkRecreation(t, cluster.For(t), exporter.For(t)) })
	t.Run("SIGTERM", func(t *testing.T) {
		if err := exporter.For(t).Stop(); err != nil {
			t.Errorf("the exporter ended with %v", err)
		}
	})
}

func TestKafka3(t *testing.T) { testOldRelease(t, lab.Kafka3, 1, consumerGroupCommand) }

func testOldRelease(t *testing.T, version string, brokers int, tool string) {
	cluster := lab.Start(t, lab.Options{Version: version, Brokers: brokers})
	exporter := cluster.Exporter(fastPolls)
	page := exporter.AwaitPage("every kind of group", setUp(t, cluster, map[string]kind{
		"classic": classic, "overstaffed": overstaffed, "emptied": emptied, "manual": manual, "connect": connect, "odd": odd,
	}))
	checkTopics(t, cluster, exporter)
	compareWithTool(t, cluster, page, tool, "classic", "overstaffed", "emptied", "manual")
	checkPrometheus(t, cluster, exporter, lab.StartPrometheus(t, exporter.Address))
	checkRecreation(t, cluster, exporter)
}

// checkTopics compares the brokers and a topic with what an admin client is told.
func checkTopics(t *testing.T, cluster *lab.Cluster, exporter *lab.Exporter) {
	const topic = "classic"
	exporter.AwaitPage("the topic's metrics", func(page lab.Page) error {
		topics, err := cluster.Admin.ListTopics(t.Context(), topic)
		errs := []error{err, page.Expect(float64(len(cluster.Brokers)), "kafka_brokers"), page.Expect(4, "kafka_topic_partitions", "topic", topic)}
		for _, broker := range cluster.Brokers {
			errs = append(errs, page.Expect(1, "kafka_broker_info", "id", fmt.Sprint(broker.ID), "address", broker.Address))
		}
		for number, partition := range topics[topic].Partitions {
			preferred := 0
			if partition.Leader == partition.Replicas[0] {
				preferred = 1
			}
			for name, value := range map[string]int{
				"current_offset": 10 * int(number+1), "oldest_offset": 0, "leader": int(partition.Leader), "leader_is_preferred": preferred,
				"replicas": len(cluster.Brokers), "in_sync_replica": len(cluster.Brokers), "under_replicated_partition": 0,
			} {
				errs = append(errs, page.Expect(float64(value), "kafka_topic_partition_"+name, "topic", topic, "partition", fmt.Sprint(number)))
			}
		}
		return errors.Join(errs...)
	})
}

// compareWithTool checks that the page has exactly the lags that one of Kafka's tools prints.
func compareWithTool(t *testing.T, cluster *lab.Cluster, page lab.Page, tool string, groups ...string) {
	args, ours := []string{"--describe", "--timeout", "60000"}, map[string]float64{}
	for _, group := range groups {
		args = append(args, "--group", group)
		for _, sample := range page.Select(lag, "consumergroup", group) {
			ours[group+" "+sample.Labels["topic"]+" "+sample.Labels["partition"]] = sample.Value
		}
	}
	table := cluster.Tool(tool, args...)
	theirs, column := map[string]float64{}, 0
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if at := slices.Index(fields, "LAG"); at >= 0 {
			column = at
		} else if len(fields) > column && slices.Contains(groups, fields[0]) {
			if value, err := strconv.ParseFloat(fields[column], 64); err == nil {
				theirs[strings.Join(fields[:3], " ")] = value
			}
		}
	}
	if diff := cmp.Diff(theirs, ours); diff != "" || len(ours) == 0 {
		t.Errorf("lag differs (-tool +lagscope):\n%s\n%s", diff, table)
	}
}

// checkPrometheus follows a group's lag and its rebalances in a real Prometheus.
func checkPrometheus(t *testing.T, cluster *lab.Cluster, exporter *lab.Exporter, prometheus *lab.Prometheus) {
	s := stage{cluster, t, clients.NewFleet(t, t.TempDir(), cluster.Addresses()...), "scraped"}
	await := func(value float64, expression string) {
		t.Helper()
		lab.Eventually(t, expression, func() error { return prometheus.Query(expression).Expect(value, "") })
	}
	const count = rebalances + `{consumergroup="scraped"}`
	s.topic(10, 20)
	s.Commit(s.name, s.name, 1, 2)
	await(27, `sum(kafka_consumergroup_lag{consumergroup="scraped"})`)
	await(0, count)

	first := s.member("first", clients.Range)
	lab.Must(t, first.WaitAssigned(2))
	await(1, count)
	second := s.member("second", clients.Range)
	lab.Must(t, errors.Join(second.WaitAssigned(1), first.WaitAssigned(1)))
	await(2, count)
	lab.Must(t, errors.Join(second.Close(), first.WaitAssigned(2)))
	s.produce(100)
	await(127, `kafka_consumergroup_member_lag{consumergroup="scraped",client_id="first"}`)
	await(3, count)
	lab.Must(t, exporter.Scrape().Expect(3, rebalances, "consumergroup", s.name))
}

func checkRecreation(t *testing.T, cluster *lab.Cluster, exporter *lab.Exporter) {
	s := stage{Cluster: cluster, t: t, name: "phoenix"}
	s.topic(50, 50, 50)
	s.Commit(s.name, s.name, 40, 40, 40)
	exporter.AwaitPage("the first life", func(page lab.Page) error {
		return page.Expect(30, prefix+"lag_sum", "consumergroup", s.name)
	})

	_, err := cluster.Admin.DeleteTopic(t.Context(), s.name)
	lab.Must(t, err)
	exporter.AwaitPage("the topic to go", func(page lab.Page) error { return page.Absent("", "topic", s.name) })
	s.topic(5, 5)
	s.Commit(s.name, s.name, 2)
	exporter.AwaitPage("the topic's second life", func(page lab.Page) error {
		return errors.Join(page.Expect(2, "kafka_topic_partitions", "topic", s.name), page.Expect(3, lag, "topic", s.name),
			page.Expect(0, prefix+"partitions_past_end", "consumergroup", s.name))
	})

	_, err = cluster.Admin.DeleteGroup(t.Context(), s.name)
	lab.Must(t, err)
	exporter.AwaitPage("the group to go", func(page lab.Page) error { return page.Absent("", "consumergroup", s.name) })
	s.Commit(s.name, s.name, 1, 1)
	exporter.AwaitPage("the group's second life", func(page lab.Page) error {
		return errors.Join(page.Expect(8, prefix+"lag_sum", "consumergroup", s.name), page.Expect(0, rebalances, "consumergroup", s.name))
	})
}
