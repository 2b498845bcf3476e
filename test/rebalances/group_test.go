//go:build lab

package rebalances

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagscope/test/clients"
	"lagscope/test/lab"
)

const (
	firstPartitions = 6
	extraPartitions = 2
	settleLimit     = 45 * time.Second
)

// stage is what the groups of one run share.
type stage struct {
	t       *testing.T
	cluster *lab.Cluster
	fleet   *clients.Fleet
	feed    *clients.Feed
}

// step is one thing that a script did, and the rebalance that it should cause.
type step struct {
	action  string
	cause   string // empty if no rebalance should follow
	client  string
	regular bool // the commits are frequent enough to tell how a member went

	at        time.Time
	unsettled time.Time // when the broker was last seen not to have finished with it
}

type member struct {
	*clients.Consumer
	joined time.Time
}

// group drives one consumer group through a script. Each step waits for the one before to settle, so every
// line of the broker's log belongs to one step. After an error the group does nothing more.
type group struct {
	*stage
	config     clients.Config // for new members
	random     *rand.Rand
	partitions map[string]int
	converted  bool // to KIP-848

	members  []member
	everyone []*clients.Consumer
	clientOf map[string]string // by member ID
	steps    []step
	err      error
}

func (s *stage) newGroup(config clients.Config, random *rand.Rand) *group {
	g := &group{stage: s, config: config, random: random, clientOf: map[string]string{}}
	g.config.Topics = []string{g.topic()}
	g.partitions = map[string]int{g.topic(): firstPartitions, g.extraTopic(): extraPartitions}
	for topic, partitions := range g.partitions {
		s.cluster.CreateTopic(topic, partitions)
		s.feed.Set(topic, partitions)
	}
	return g
}

func (g *group) name() string       { return g.config.Group }
func (g *group) topic() string      { return g.name() + ".orders" }
func (g *group) extraTopic() string { return g.name() + ".returns" }

// do performs a step and waits until the broker has settled on g.members.
func (g *group) do(s step, perform func() error) {
	if g.err != nil {
		return
	}
	s.at = time.Now().Truncate(time.Millisecond)
	err := perform()
	if err == nil {
		s.unsettled, err = g.settle()
	}
	g.steps = append(g.steps, s)
	if err != nil {
		g.err = fmt.Errorf("%s: %w", s.action, err)
	}
}

func (g *group) settle() (unsettled time.Time, err error) {
	for deadline := time.Now().Add(settleLimit); time.Now().Before(deadline); time.Sleep(g.config.Heartbeat / 5) {
		asked := time.Now()
		var described map[string][]string
		if described, err = g.describe(); err == nil {
			err = g.checkBroker(described)
		}
		if err != nil {
			unsettled = asked
		} else if err = g.checkMembers(described); err == nil {
			break
		}
	}
	return unsettled, err
}

// checkBroker requires the expected members, owning between them all that they subscribe to.
func (g *group) checkBroker(described map[string][]string) error {
	var names, wanted []string
	for _, m := range g.members {
		names = append(names, m.Config.MemberClientID())
		for _, topic := range m.Config.Topics {
			for partition := range g.partitions[topic] {
				wanted = append(wanted, fmt.Sprint(topic, ":", partition))
			}
		}
	}
	slices.Sort(names)
	if got := slices.Sorted(maps.Keys(described)); !slices.Equal(got, names) {
		return fmt.Errorf("the members are %v, want %v", got, names)
	}
	owned := slices.Concat(slices.Collect(maps.Values(described))...)
	slices.Sort(owned)
	slices.Sort(wanted)
	if !slices.Equal(owned, slices.Compact(wanted)) {
		return fmt.Errorf("the members own %v", owned)
	}
	return nil
}

func (g *group) checkMembers(described map[string][]string) error {
	for _, m := range g.members {
		if owned, told := m.Assignment(), described[m.Config.MemberClientID()]; m.Config.Library.ReportsAssignment() && !slices.Equal(owned, told) {
			return fmt.Errorf("%s owns %v but was given %v", m.Config.ClientID, owned, told)
		}
	}
	return nil
}

// describe returns each client's partitions, sorted, or an error unless the group is stable or empty.
func (g *group) describe() (map[string][]string, error) {
	described := map[string][]string{}
	add := func(memberID, client, topic string, partitions []int32) {
		g.clientOf[memberID] = client
		owned := described[client]
		for _, partition := range partitions {
			owned = append(owned, fmt.Sprint(topic, ":", partition))
		}
		slices.Sort(owned)
		described[client] = owned
	}
	describe := g.describeClassic
	if g.converted {
		describe = g.describeKIP848
	}
	state, err := describe(add)
	if err == nil && state != "Stable" && state != "Empty" {
		err = fmt.Errorf("the state is %s", state)
	}
	return described, err
}

type addPartitionsFunc func(memberID, client, topic string, partitions []int32)

func (g *group) describeClassic(add addPartitionsFunc) (state string, err error) {
	groups, err := g.cluster.Admin.DescribeGroups(g.t.Context(), g.name())
	if err != nil {
		return "", err
	}
	for _, m := range groups[g.name()].Members {
		add(m.MemberID, m.ClientID, "", nil)
		if assigned, ok := m.Assigned.AsConsumer(); ok {
			for _, topic := range assigned.Topics {
				add(m.MemberID, m.ClientID, topic.Topic, topic.Partitions)
			}
		}
	}
	return groups[g.name()].State, groups.Error()
}

func (g *group) describeKIP848(add addPartitionsFunc) (state string, err error) {
	groups, err := g.cluster.Admin.DescribeConsumerGroups(g.t.Context(), g.name())
	if err != nil {
		return "", err
	}
	for _, m := range groups[g.name()].Members {
		add(m.MemberID, m.ClientID, "", nil)
		for _, topic := range m.Assignment.Sorted() {
			add(m.MemberID, m.ClientID, topic.Topic, topic.Partitions)
		}
	}
	return groups[g.name()].State, groups.Error()
}
