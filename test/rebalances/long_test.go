//go:build lab && long

package rebalances

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"lagscope/test/clients"
)

var seedFlag = flag.Uint64("seed", 1, "decides the order of the actions, the members picked and the pauses")

const enoughRebalances = 200

func TestSeededScripts(t *testing.T) {
	result := play(t, 2, *seedFlag, longPlans(rand.New(rand.NewPCG(*seedFlag, 0))))

	var facts []fact
	for _, truth := range result.truths {
		facts = append(facts, truth.Facts...)
		if truth.Doubt != "" {
			t.Logf("%s left its script, and is scored only up to: %s", truth.Group, truth.Doubt)
		}
	}
	if len(facts) < enoughRebalances && *groupsFlag == "" {
		t.Errorf("the brokers confirm only %d rebalances, want %d", len(facts), enoughRebalances)
	}
	var scores []*score
	for _, w := range result.watchers {
		s := newScore(w, result.truths)
		scores = append(scores, s)
		t.Logf("mismatches of the %s exporter:\n%s", w.kind, strings.Join(s.mismatches, "\n"))
	}
	t.Logf("seed %d, %d groups\n%s\n%s", *seedFlag, len(result.truths), actionTable(facts), scoreTable(scores))
	for _, s := range scores {
		for _, shortfall := range s.shortfalls() {
			t.Errorf("%s exporter: %s", s.kind, shortfall)
		}
	}
}

func longPlans(random *rand.Rand) []plan {
	shuffled := func(actions ...action) []action {
		random.Shuffle(len(actions), func(i, j int) { actions[i], actions[j] = actions[j], actions[i] })
		return actions
	}
	plans := slices.Concat(mixedPlans(shuffled), staticPlans(shuffled), quietPlans(shuffled))
	return append(plans, stormPlan(clients.Range), stormPlan(clients.Cooperative))
}

type shuffler func(...action) []action

// mixedPlans take every library under every protocol through every action. The range groups end by migrating.
func mixedPlans(shuffled shuffler) []plan {
	var plans []plan
	for i, library := range []clients.Library{clients.Java, clients.FranzGo, clients.Librdkafka} {
		for j, protocol := range []clients.Protocol{clients.Range, clients.Cooperative, clients.KIP848} {
			actions := []action{
				(*group).join, (*group).join, (*group).close, (*group).close, (*group).kill, (*group).kill,
				(*group).addPartitions, (*group).resubscribe, (*group).stick, (*group).deploy, (*group).moveCoordinator,
			}
			if library != clients.FranzGo { // it has no poll time-out
				actions = append(actions, (*group).block, (*group).block)
			}
			p := newPlan("mixed", library, protocol, shuffled(actions...)...)
			switch {
			case i == j:
				p.early = 0
			case (i+j)%2 == 0:
				p.config.MaxPollInterval = 15 * time.Second
			}
			if protocol == clients.Range && *kafkaFlag >= "4" {
				p.actions = append(p.actions, (*group).migrate, (*group).kill)
			} else {
				p.actions = append(p.actions, (*group).empty)
			}
			plans = append(plans, p)
		}
	}
	return plans
}

func staticPlans(shuffled shuffler) []plan {
	static := func(library clients.Library, protocol clients.Protocol, more ...action) plan {
		actions := append([]action{(*group).restart, (*group).restart, (*group).join, (*group).kill, (*group).moveCoordinator}, more...)
		p := newPlan("static", library, protocol, shuffled(actions...)...)
		p.config.InstanceID = "pod"
		return p
	}
	return []plan{
		static(clients.Java, clients.Range, (*group).fence),
		static(clients.Librdkafka, clients.Cooperative, (*group).fence),
		static(clients.FranzGo, clients.Range),
		static(clients.Java, clients.KIP848),
		static(clients.Librdkafka, clients.KIP848),
	}
}

// quietPlans have members whose commits say little, or mislead, about how they went.
func quietPlans(shuffled shuffler) []plan {
	quiet := func(name string, library clients.Library, protocol clients.Protocol, commits time.Duration, more action) plan {
		p := newPlan(name, library, protocol, shuffled((*group).close, (*group).kill, more, more)...)
		p.config.CommitEvery = commits
		return p
	}
	return []plan{
		quiet("rare", clients.Java, clients.Cooperative, 5*time.Second, (*group).block),
		quiet("never", clients.Librdkafka, clients.Range, clients.Never, (*group).block),
		quiet("idle", clients.Librdkafka, clients.KIP848, commitEvery, (*group).closeIdle),
		quiet("idle", clients.FranzGo, clients.Range, commitEvery, (*group).closeIdle),
	}
}
