//go:build lab

package security

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagscope/test/lab"
)

const (
	logTopic = "logs"
	// One denial at every poll would exceed maxDenials; those of finding out what is denied stay well below it.
	observedPolls, maxDenials = 40, 30
)

func describeGroups() *kadm.ACLBuilder { return acl(kadm.OpDescribe).Groups("*") }
func describeTopics() *kadm.ACLBuilder { return acl(kadm.OpDescribe).Topics("*") }

func acl(operation kadm.ACLOperation) *kadm.ACLBuilder {
	return kadm.NewACLs().Operations(operation).ResourcePatternType(kadm.ACLPatternLiteral)
}

// allRights maps the name under which `lagscope check` reports a right to its ACL.
func allRights() map[string]*kadm.ACLBuilder {
	return map[string]*kadm.ACLBuilder{
		"Describe on groups":             describeGroups(),
		"Describe on topics":             describeTopics(),
		"Describe on the cluster":        acl(kadm.OpDescribe).Clusters(),
		"Read on __consumer_offsets":     acl(kadm.OpRead).Topics("__consumer_offsets"),
		"Read on topics":                 acl(kadm.OpRead).Topics(topic),
		"Read on the log topic":          acl(kadm.OpRead).Topics(logTopic),
		"DescribeConfigs on topics":      acl(kadm.OpDescribeConfigs).Topics("*"),
		"DescribeConfigs on groups":      acl(kadm.OpDescribeConfigs).Groups("*"),
		"DescribeConfigs on the cluster": acl(kadm.OpDescribeConfigs).Clusters(),
	}
}

func (w *world) createACL(t *testing.T, acl *kadm.ACLBuilder) {
	t.Helper()
	results, err := w.cluster.Admin.CreateACLs(t.Context(), acl)
	lab.Must(t, err)
	lab.Must(t, results[0].Err)
}

func (w *world) allow(t *testing.T, user string, acls ...*kadm.ACLBuilder) {
	t.Helper()
	for _, acl := range acls {
		w.createACL(t, acl.Allow("User:"+user))
	}
}

// user is an exporter that runs without one right, or without all but some.
type user struct {
	name, lacks string
	// midway is set if it had the right at the start.
	midway   bool
	flags    []string
	exporter *lab.Exporter
}

func (w *world) flagsOf(t *testing.T, name string) []string {
	t.Helper()
	return w.on("MUTUAL", w.trust, certificateFlag(t, w.ca.Issue(name)), "--logs.topic="+logTopic, "--topic.exclude=^"+logTopic+"$")
}

// takeAway denies the right, since removing its ACL would not do for Describe, which Read implies.
func (w *world) takeAway(t *testing.T, u *user) {
	t.Helper()
	w.createACL(t, allRights()[u.lacks].Deny("User:CN="+u.name))
}

func (w *world) addUsers(t *testing.T) []*user {
	t.Helper()
	var users []*user
	for right := range allRights() {
		for _, midway := range []bool{false, true} {
			u := &user{name: fmt.Sprintf("user%d", len(users)), lacks: right, midway: midway}
			for _, acl := range allRights() {
				w.allow(t, "CN="+u.name, acl)
			}
			if !midway {
				w.takeAway(t, u)
			}
			users = append(users, u)
		}
	}
	// One of the groups has also committed on a topic that the tenant may not see.
	w.cluster.For(t).Commit(group, logTopic, 0)
	w.allow(t, "CN=tenant", describeGroups(), acl(kadm.OpDescribe).Topics(topic))
	// ACLs take effect in order, so once these have, all have.
	w.allow(t, "CN=minimal", describeGroups(), describeTopics())
	w.awaitCheck(t, w.flagsOf(t, "minimal"), true)
	return append(users, &user{name: "tenant", lacks: "all but Describe on its own topic"}, &user{name: "minimal", lacks: "all but Describe"})
}

// join adds a member to a classic group and to a KIP-848 group.
func (w *world) join(t *testing.T, members int) {
	t.Helper()
	cluster := w.cluster.For(t)
	cluster.NewClient(kgo.ConsumerGroup("classic"), kgo.ConsumeTopics(topic), kgo.HeartbeatInterval(500*time.Millisecond))
	cluster.NewClient(kgo.ConsumerGroup("modern"), kgo.ConsumeTopics(topic), kgo.ServerSideBalancer())
	lab.Eventually(t, "both groups to settle", func() error {
		classic, classicErr := cluster.Admin.DescribeGroups(t.Context(), "classic")
		modern, err := cluster.Admin.DescribeConsumerGroups(t.Context(), "modern")
		if c, m := classic["classic"], modern["modern"]; c.State != "Stable" || m.State != "Stable" || len(c.Members) != members || len(m.Members) != members {
			err = errors.Join(classicErr, err, fmt.Errorf("they are %s with %d members and %s with %d", c.State, len(c.Members), m.State, len(m.Members)))
		}
		return err
	})
}

func (w *world) testPermissions(t *testing.T) {
	w.cluster.For(t).CreateTopic(logTopic, 1)
	w.join(t, 1)
	t.Run("printed commands", w.testPrintedCommands)
	users := w.addUsers(t)
	for _, u := range users {
		u.flags = w.flagsOf(t, u.name)
		u.exporter = startExporter(t, nil, u.flags...)
	}
	for _, u := range users {
		if u.midway {
			awaitLag(u.exporter)
			w.takeAway(t, u)
		}
		u.exporter.AwaitPage("a first poll", func(page lab.Page) error { return page.Expect(1, "lagscope_up") })
	}
	last := users[len(users)-1].exporter
	enough := polls(last.Scrape()) + observedPolls
	w.join(t, 2)
	last.AwaitPage("enough polls", func(page lab.Page) error {
		if polls(page) < enough {
			return fmt.Errorf("%v of %v", polls(page), enough)
		}
		return nil
	})
	for _, u := range users {
		t.Run(fmt.Sprintf("without %s, midway %t", u.lacks, u.midway), func(t *testing.T) { w.checkUser(t, u) })
	}
}

func polls(page lab.Page) float64 {
	return page.Sum("lagscope_kafka_requests_total", "request", "OffsetFetch")
}

func (w *world) checkUser(t *testing.T, u *user) {
	u.exporter.For(t).AwaitPage("the rest to work", u.working)
	denials := w.denials(u.name)
	t.Logf("%d denials", len(denials))
	if len(denials) > maxDenials {
		t.Errorf("the broker logged:\n%s", strings.Join(denials, ""))
	}
	if allRights()[u.lacks] == nil {
		return
	}
	required := u.lacks == "Describe on groups" || u.lacks == "Describe on topics"
	report := w.awaitCheck(t, u.flags, !required, u.lacks+": denied")
	if !required && strings.Count(report, "kafka-acls.sh") != 1 {
		t.Errorf("want only %s to be missing:\n%s", u.lacks, report)
	}
}

func (w *world) denials(name string) []string {
	return slices.DeleteFunc(slices.Collect(strings.Lines(w.cluster.Brokers[0].Log())), func(line string) bool {
		return !strings.Contains(line, "User:CN="+name+" is Denied")
	})
}

// working says what is wrong with the page, given the right that is missing.
func (u *user) working(page lab.Page) error {
	const groupLabel = "consumergroup"
	topics := page.Expect(10, "kafka_topic_partition_current_offset", "topic", topic)
	members := page.Expect(2, "kafka_consumergroup_members", groupLabel, "classic")
	problems := []error{page.Expect(1, "lagscope_up")}
	switch u.lacks {
	case "Describe on groups":
		return errors.Join(append(problems, topics)...)
	case "Describe on topics":
		return errors.Join(append(problems, members, page.Absent("kafka_consumergroup_lag"))...)
	}
	for _, name := range []string{"classic", "modern"} {
		if page.Sum("kafka_consumergroup_rebalances_total", groupLabel, name) == 0 {
			problems = append(problems, fmt.Errorf("no rebalance of %s", name))
		}
	}
	if page.Sum("kafka_consumergroup_lag_seconds", groupLabel, group) == 0 {
		problems = append(problems, errors.New("no lag in seconds"))
	}
	return errors.Join(append(problems, topics, members,
		page.Expect(lag, "kafka_consumergroup_lag", groupLabel, group),
		page.Expect(1, "lagscope_rebalance_source_up", "source", "state_watch"),
		page.Expect(u.has("Read on __consumer_offsets"), "lagscope_rebalance_source_up", "source", "offsets_topic"),
		page.Expect(u.has("Read on the log topic"), "lagscope_log_source_up"))...)
}

func (u *user) has(optional string) float64 {
	if u.lacks == optional || strings.HasPrefix(u.lacks, "all but") {
		return 0
	}
	return 1
}

// testPrintedCommands pastes what the check prints into a shell, with Kafka's own tool behind it.
func (w *world) testPrintedCommands(t *testing.T) {
	const name, principal = "O'Brien, Pat", `CN=O'Brien\, Pat`
	cluster := w.cluster.For(t)
	cluster.Commit("-it's a\t$group", topic, 10)
	w.allow(t, principal, acl(kadm.OpDescribe).Clusters(), acl(kadm.OpDescribe).Groups(group, "classic", "modern"), describeTopics(),
		acl(kadm.OpRead).Topics(topic, logTopic), acl(kadm.OpDescribeConfigs).Topics("*").Groups("*"))
	flags := w.flagsOf(t, name)
	report := w.awaitCheck(t, flags, false, "Describe on groups: denied for 1 of 4", "ok    DescribeConfigs on groups")

	// The administrator comes in by the lab's own listener.
	script := `tool=("$@"); kafka-acls.sh() { shift 4; "${tool[@]}" "$@"; }`
	for line := range strings.Lines(report) {
		if strings.Contains(line, "kafka-acls.sh") {
			script += "\n" + line
		}
	}
	tool := cluster.Java.Command("org.apache.kafka.tools.AclCommand", "--bootstrap-server", cluster.Bootstrap())
	lab.Output(t, exec.Command("bash", append([]string{"-ec", script, "bash"}, tool.Args...)...))
	w.awaitCheck(t, flags, true, "has everything it needs")
}
