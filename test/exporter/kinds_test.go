//go:build lab

// Package exporter proves the exporter's lag and group metrics on real Kafka.
package exporter

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagscope/test/clients"
	"lagscope/test/lab"
)

const (
	prefix    = "kafka_consumergroup_"
	lag       = prefix + "lag"
	fastPolls = "--poll.interval=500ms"
)

// absent, as a wanted value, stands for no sample.
const absent = -1

// want is what the page must say of a group whose lag stands still.
type want struct {
	state, groupType, protocolType, assignor string
	members, idle, unowned, uncommitted      float64
	// lags is indexed by the partitions of the topic that has the group's name.
	lags       []float64
	memberLags map[string]float64
}

func (w want) check(page lab.Page, group string) error {
	page = page.Select("", "consumergroup", group)
	expect := func(value float64, name string, labels ...string) error {
		if value == absent {
			return page.Absent(prefix+name, labels...)
		}
		return page.Expect(value, prefix+name, labels...)
	}
	errs := []error{
		expect(1, "state"), expect(1, "state", "state", w.state), expect(1, "info"),
		expect(w.members, "members"), expect(w.idle, "idle_members"),
		expect(w.unowned, "unowned_partitions"), expect(w.uncommitted, "uncommitted_partitions"),
	}
	if err := expect(1, "info", "group_type", w.groupType, "protocol_type", w.protocolType, "assignor", w.assignor); err != nil {
		errs = append(errs, fmt.Errorf("%w, but %v", err, page.Select(prefix+"info")))
	}
	sum := float64(absent)
	for partition, value := range w.lags {
		errs = append(errs, expect(value, "lag", "topic", group, "partition", fmt.Sprint(partition)))
		if value != absent {
			sum = max(sum, 0) + value
		}
	}
	errs = append(errs, expect(sum, "lag_sum", "topic", group))
	for client, value := range w.memberLags {
		errs = append(errs, expect(value, "member_lag", "client_id", client))
	}
	if got := page.Select(prefix + "member_lag"); len(got) != len(w.memberLags) {
		errs = append(errs, fmt.Errorf("want the member lags %v, got %v", w.memberLags, got))
	}
	return errors.Join(errs...)
}

// stage sets up one group, and a topic of the same name. What it starts lasts as long as the cluster.
type stage struct {
	*lab.Cluster
	t     *testing.T
	fleet *clients.Fleet
	name  string
}

// kind starts a group's members, and returns a function that waits for them and says what to expect.
// All kinds are started before any is waited for, so that their JVMs start together.
type kind func(stage) func() want

// topic creates the topic with these numbers of records.
func (s stage) topic(records ...int) {
	s.CreateTopic(s.name, len(records))
	s.produce(records...)
}

func (s stage) produce(records ...int) {
	for partition, count := range records {
		s.Produce(s.name, int32(partition), count)
	}
}

// member starts a Java consumer that never commits.
func (s stage) member(clientID string, protocol clients.Protocol) *clients.Consumer {
	return s.fleet.Start(s.t, clients.Config{
		Protocol: protocol, Group: s.name, Topics: []string{s.name}, ClientID: clientID, CommitEvery: clients.Never,
	})
}

func (s stage) javaMember(kind string, records int) *lab.Process {
	return lab.NewJava(s.t, lab.Kafka4).Compile("testdata/Member.java").Start("Member", kind, s.Bootstrap(), s.name, fmt.Sprint(records), s.t.TempDir())
}

func classic(s stage) func() want {
	s.topic(10, 20, 30, 40)
	s.Commit(s.name, s.name, 4, 5, 6)
	a, b := s.member("a", clients.Range), s.member("b", clients.Range)
	return func() want {
		lab.Must(s.t, errors.Join(a.WaitAssigned(2), b.WaitAssigned(2)))
		return want{
			state: "Stable", groupType: "classic", protocolType: "consumer", assignor: "range", members: 2, uncommitted: 1,
			lags: []float64{6, 15, 24, absent}, memberLags: map[string]float64{"a": 21, "b": 24},
		}
	}
}

// overstaffed has a member too many, and commits on a topic that it has given up.
func overstaffed(s stage) func() want {
	s.topic(10)
	s.CreateTopic("given-up", 2)
	s.Commit(s.name, s.name, 1)
	s.Commit(s.name, "given-up", 0, 0)
	s.member("twin", clients.Cooperative)
	s.member("twin", clients.Cooperative)
	return func() want {
		return want{
			state: "Stable", groupType: "classic", protocolType: "consumer", assignor: "cooperative-sticky",
			members: 2, idle: 1, lags: []float64{9}, memberLags: map[string]float64{"twin": 9},
		}
	}
}

func kip848(s stage) func() want {
	s.topic(10, 20)
	s.Commit(s.name, s.name, 3, 4)
	members := []*clients.Consumer{s.member("c", clients.KIP848), s.member("d", clients.KIP848)}
	return func() want {
		w := want{
			state: "Stable", groupType: "consumer", protocolType: "consumer", assignor: "uniform", members: 2,
			lags: []float64{7, 16}, memberLags: map[string]float64{},
		}
		lab.Must(s.t, errors.Join(members[0].WaitAssigned(1), members[1].WaitAssigned(1)))
		for _, member := range members {
			w.memberLags[member.Config.ClientID] = map[string]float64{s.name + ":0": 7, s.name + ":1": 16}[member.Assignment()[0]]
		}
		return w
	}
}

func emptied(s stage) func() want {
	s.topic(10, 20)
	s.Commit(s.name, s.name, 10, 12)
	member := s.member("gone", clients.Range)
	return func() want {
		lab.Must(s.t, errors.Join(member.WaitAssigned(2), member.Close()))
		return want{state: "Empty", groupType: "classic", protocolType: "consumer", unowned: 2, lags: []float64{0, 8}}
	}
}

func manual(s stage) func() want {
	s.topic(10, 20)
	member := s.javaMember("manual", 10)
	return func() want {
		member.AwaitLog("resting")
		s.produce(5, 5)
		return want{state: "Empty", groupType: "classic", idle: absent, unowned: absent, uncommitted: 1, lags: []float64{5, absent}}
	}
}

func share(s stage) func() want {
	s.topic(10, 20)
	earliest := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: "share.auto.offset.reset", Value: new("earliest")}
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: s.name,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{earliest},
	}}
	_, err := request.RequestWith(s.t.Context(), s.Client)
	lab.Must(s.t, err)
	member := s.javaMember("share", 30)
	return func() want {
		member.AwaitLog("resting")
		s.produce(3, 4)
		return want{
			state: "Stable", groupType: "share", protocolType: "share", assignor: "simple", members: 1,
			lags: []float64{3, 4}, memberLags: map[string]float64{s.name: 7},
		}
	}
}

func streams(s stage) func() want {
	s.topic(10, 20)
	member := s.javaMember("streams", 30)
	return func() want {
		member.AwaitLog("resting")
		s.produce(6, 7)
		return want{
			state: "Stable", groupType: "streams", protocolType: "streams", assignor: "sticky", members: 1,
			lags: []float64{6, 7}, memberLags: map[string]float64{s.name + "-StreamThread-1-consumer": 13},
		}
	}
}

func connect(s stage) func() want {
	const converter = "org.apache.kafka.connect.json.JsonConverter"
	config := lab.WriteFile(s.t, "worker.properties", lab.Properties(map[string]string{
		"bootstrap.servers": s.Bootstrap(), "group.id": s.name, "listeners": "http://" + lab.FreeAddress(s.t),
		"key.converter": converter, "value.converter": converter, "plugin.discovery": "service_load",
		"config.storage.topic": "connect-configs", "config.storage.replication.factor": "1",
		"offset.storage.topic": "connect-offsets", "offset.storage.replication.factor": "1", "offset.storage.partitions": "1",
		"status.storage.topic": "connect-status", "status.storage.replication.factor": "1", "status.storage.partitions": "1",
	}))
	lab.NewJava(s.t, lab.Kafka4).Start("org.apache.kafka.connect.cli.ConnectDistributed", config)
	return func() want {
		return want{
			state: "Stable", groupType: "classic", protocolType: "connect", assignor: "sessioned",
			members: 1, idle: absent, unowned: absent,
		}
	}
}

// odd has commits that Kafka accepts and no consumer would make.
func odd(s stage) func() want {
	s.topic(10, 10, 10)
	s.Commit(s.name, s.name, 25, -7, 4)
	var commits kadm.Offsets
	commits.AddOffset(s.name, 0, 1, -1)
	lab.Must(s.t, s.Admin.CommitAllOffsets(s.t.Context(), oddName, commits))
	return func() want {
		return want{state: "Empty", groupType: "classic", idle: absent, unowned: absent, uncommitted: 1, lags: []float64{0, absent, 6}}
	}
}

const oddName = "a \"group\"\\ with\na {line}, é and 群"

// setUp makes a group of each kind, and returns a check for the whole page.
func setUp(t *testing.T, cluster *lab.Cluster, kinds map[string]kind) func(lab.Page) error {
	fleet := clients.NewFleet(t, t.TempDir(), cluster.Addresses()...)
	waits := map[string]func() want{}
	for name, start := range kinds {
		waits[name] = start(stage{cluster, t, fleet, name})
	}
	wants := map[string]want{}
	for name, wait := range waits {
		wants[name] = wait()
	}
	return func(page lab.Page) error {
		errs := []error{page.Expect(1, "lagscope_up"), page.Expect(0, "lagscope_stale_partitions")}
		for name, w := range wants {
			if err := w.check(page, name); err != nil {
				errs = append(errs, fmt.Errorf("group %s: %s", name, strings.ReplaceAll(err.Error(), "\n", "\n  ")))
			}
		}
		return errors.Join(append(errs,
			page.Expect(1, prefix+"partitions_past_end", "consumergroup", "odd"),
			page.Expect(9, lag, "consumergroup", oddName))...)
	}
}
