//go:build lab

package rebalances

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"lagscope/test/clients"
)

const (
	memberJoined        = "member_joined"
	memberLeft          = "member_left"
	maxPollInterval     = "max_poll_interval"
	sessionTimeout      = "session_timeout"
	memberRemoved       = "member_removed"
	subscriptionChanged = "subscription_changed"
	metadataChanged     = "metadata_changed"

	commitEvery = 500 * time.Millisecond
	// A member that has been there this long has a rhythm of commits.
	established = 5 * commitEvery
	maxMembers  = 4
)

// action is one entry of a script. It makes room for itself: one that needs a second member adds it first.
type action func(*group)

func (g *group) wait(d time.Duration) {
	if g.err == nil {
		time.Sleep(d)
	}
}

// rest lets the members commit a few times.
func (g *group) rest() {
	g.wait(3*time.Second + time.Duration(g.random.Int64N(int64(time.Second))))
}

// prepare starts a process that has not yet joined.
func (g *group) prepare(config clients.Config) *clients.Consumer {
	if g.err != nil {
		return &clients.Consumer{}
	}
	c, err := g.fleet.Prepare(config)
	if err != nil {
		g.err = err
		return &clients.Consumer{}
	}
	g.everyone = append(g.everyone, c)
	return c
}

func (g *group) recruit() *clients.Consumer {
	config := g.config
	config.ClientID = fmt.Sprintf("%s-%02d", g.name(), len(g.everyone)+1)
	if config.InstanceID != "" {
		config.InstanceID = fmt.Sprintf("%s-%02d", config.InstanceID, len(g.everyone)+1)
	}
	return g.prepare(config)
}

func (g *group) admit(action string, c *clients.Consumer, perform func() error) {
	g.members = append(g.members, member{c, time.Now()})
	g.converted = g.converted || c.Config.Protocol == clients.KIP848
	g.do(step{action: action, cause: memberJoined, client: c.Config.MemberClientID(), regular: true}, perform)
}

func (g *group) remove(action, cause string, m member, perform func() error) {
	g.members = slices.DeleteFunc(g.members, func(other member) bool { return other == m })
	regular := m.Config.CommitEvery == commitEvery && time.Since(m.joined) >= established
	g.do(step{action: action, cause: cause, client: m.Config.MemberClientID(), regular: regular}, perform)
}

// pick chooses one of at least two members.
func (g *group) pick() member {
	for len(g.members) < 2 {
		g.join()
		g.rest()
	}
	return g.members[g.random.IntN(len(g.members))]
}

func (g *group) makeRoom() {
	if len(g.members) >= maxMembers {
		g.close()
		g.rest()
	}
}

func (g *group) join() {
	g.makeRoom()
	c := g.recruit()
	g.admit("join", c, c.Join)
}

func (g *group) close() {
	m := g.pick()
	g.remove("close", memberLeft, m, m.Close)
}

func (g *group) kill() {
	m := g.pick()
	g.remove("kill", sessionTimeout, m, func() error {
		m.Kill()
		return nil
	})
}

// block holds a member in processing until it is out of the group, and then lets it come back.
func (g *group) block() {
	m := g.pick()
	g.remove("block", maxPollInterval, m, m.Block)
	g.rest()
	g.admit("resume", m.Consumer, func() error { return errors.Join(m.Commit(), m.Resume()) })
}

// closeIdle closes a member that has had nothing to commit for a session time-out, so that it looks dead.
func (g *group) closeIdle() {
	m := g.pick()
	g.feed.Set(g.topic(), 0)
	g.wait(g.config.SessionTimeout)
	g.remove("idle close", memberLeft, m, m.Close)
	if g.err == nil {
		g.steps[len(g.steps)-1].regular = false
	}
	g.feed.Set(g.topic(), g.partitions[g.topic()])
}

func (g *group) addPartitions() {
	g.pick()
	g.partitions[g.topic()]++
	g.do(step{action: "add partitions", cause: metadataChanged, regular: true}, func() error {
		responses, err := g.cluster.Admin.CreatePartitions(g.t.Context(), 1, g.topic())
		return errors.Join(err, responses.Error())
	})
	g.feed.Set(g.topic(), g.partitions[g.topic()])
}

// resubscribe has a member add a topic, and drop it again.
func (g *group) resubscribe() {
	m := g.pick()
	s := step{action: "subscribe", cause: subscriptionChanged, client: m.Config.MemberClientID(), regular: true}
	g.do(s, func() error { return m.Subscribe(g.topic(), g.extraTopic()) })
	g.rest()
	g.do(s, func() error { return m.Subscribe(g.topic()) })
}

// stick has a member join while the others are busy, though not for long enough to be evicted.
func (g *group) stick() {
	g.makeRoom()
	g.pick()
	busy, c := slices.Clone(g.members), g.recruit()
	g.admit("stuck", c, func() (err error) {
		for _, m := range busy {
			err = errors.Join(err, m.Block())
		}
		err = errors.Join(err, c.Join())
		time.Sleep(g.config.MaxPollInterval / 2)
		for _, m := range busy {
			err = errors.Join(err, m.Resume())
		}
		return err
	})
}

// deploy replaces each member in turn, starting the new one before it stops the old.
func (g *group) deploy() { g.replaceAll("deploy") }

func (g *group) migrate() {
	g.config.Protocol = clients.KIP848
	g.replaceAll("migrate")
}

func (g *group) replaceAll(action string) {
	g.pick()
	for _, old := range slices.Clone(g.members) {
		c := g.recruit()
		g.admit(action, c, c.Join)
		g.wait(time.Second)
		g.remove(action, memberLeft, old, old.Close)
		g.wait(time.Second)
	}
}

// storm has members come and go as fast as the group can settle.
func (g *group) storm() {
	var visitors []*clients.Consumer
	for range 8 {
		visitors = append(visitors, g.recruit())
	}
	for _, c := range visitors {
		g.admit("storm", c, c.Join)
		g.remove("storm", memberLeft, g.members[len(g.members)-1], c.Close)
	}
}

// restart closes a static member and brings it back within its session time-out.
func (g *group) restart() {
	g.supplant("static restart", func(old, successor *clients.Consumer) error { return errors.Join(old.Close(), successor.Join()) })
}

// fence starts a second process with the instance ID of a classic member, which then has to stop.
func (g *group) fence() {
	g.supplant("fence", func(old, successor *clients.Consumer) error { return errors.Join(successor.Join(), old.WaitExit()) })
}

func (g *group) supplant(action string, perform func(old, successor *clients.Consumer) error) {
	old := g.pick()
	c := g.prepare(old.Config)
	g.members[slices.Index(g.members, old)] = member{c, time.Now()}
	g.do(step{action: action, client: c.Config.MemberClientID()}, func() error { return perform(old.Consumer, c) })
}

// empty closes every member.
func (g *group) empty() {
	for _, m := range slices.Clone(g.members) {
		g.remove("close", memberLeft, m, m.Close)
		g.rest()
	}
}

// moveCoordinator hands the group's partition of the offsets topic to the other of two brokers.
func (g *group) moveCoordinator() {
	g.do(step{action: "move coordinator"}, func() error {
		ctx, admin, partition := g.t.Context(), g.cluster.Admin, offsetsPartition(g.name())
		coordinator := func() kadm.FindCoordinatorResponse { return admin.FindGroupCoordinators(ctx, g.name())[g.name()] }
		from := coordinator()
		var order kadm.AlterPartitionAssignmentsReq
		order.Assign(offsetsTopic, partition, []int32{1 - from.NodeID, from.NodeID})
		if _, err := admin.AlterPartitionAssignments(ctx, order); err != nil {
			return err
		}
		for deadline := time.Now().Add(settleLimit); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
			if _, err := admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, kadm.TopicsSet{offsetsTopic: {partition: {}}}); err != nil {
				return err
			}
			if to := coordinator(); to.Err == nil && to.NodeID != from.NodeID {
				return nil
			}
		}
		return errors.New("the coordinator stayed")
	})
}

const (
	offsetsTopic      = "__consumer_offsets"
	offsetsPartitions = 32
)

// offsetsPartition is Kafka's placement of a group with an ASCII name.
func offsetsPartition(group string) int32 {
	var hash int32
	for _, c := range group {
		hash = 31*hash + c
	}
	return max(hash, -hash, 0) % offsetsPartitions
}
