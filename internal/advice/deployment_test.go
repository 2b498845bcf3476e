package advice_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lagscope/collector/snapshot"
	"lagscope/internal/view/viewtest"
	"lagscope/rebalance"
)

// deploy replaces each member in turn, and calls check after every change.
func deploy(s *scene, g *group, departure rebalance.Cause, check func()) {
	for range len(g.Members) {
		all := g.Members
		g.Members = all[1:]
		s.Rebalance(g, departure, all[0].ClientID).Uncommitted = new(int64(40))
		check()
		g.Members = all
		s.Rebalance(g, rebalance.MemberJoined, all[0].ClientID)
		check()
	}
}

func TestOneDeploymentIsHealthyAndTheNextIsNot(t *testing.T) {
	for name, kind := range map[string]struct {
		protocol  snapshot.GroupType
		assignor  string
		departure rebalance.Cause
		again     string
	}{
		"Java":                 {snapshot.Classic, "range", rebalance.MemberLeft, "eager_rebalances restarts_rebalance"},
		"Java, leaving unseen": {snapshot.Classic, "range", rebalance.MemberRemoved, "eager_rebalances restarts_rebalance"},
		"franz-go":             {snapshot.Classic, "cooperative-sticky", rebalance.MemberRemoved, "restarts_rebalance"},
		"KIP-848":              {snapshot.Consumer, "uniform", rebalance.MemberLeft, "restarts_rebalance"},
		"share":                {snapshot.Share, "simple", rebalance.MemberRemoved, ""},
		"Streams":              {snapshot.Classic, "stream", rebalance.SessionTimeout, "session_timeouts reprocessing restarts_rebalance ambiguous_client_id"},
	} {
		t.Run(name, func(t *testing.T) {
			s := viewtest.New()
			s.AddTopic("orders", 6)
			g := s.AddGroup("shop", 3, "orders")
			g.Type, g.Assignor = kind.protocol, kind.assignor
			for _, member := range g.Members {
				s.Rebalance(g, rebalance.MemberJoined, member.ClientID)
			}
			deploy(s, g, kind.departure, func() { expect(t, s.Poll(), "") })
			expect(t, s.Run(5*time.Minute), "")
			deploy(s, g, kind.departure, func() { s.Poll() })
			expect(t, s.Poll(), kind.again)
		})
	}
}

func TestScalingDownIsHealthy(t *testing.T) {
	s, g := running()
	for range 6 {
		s.Rebalance(g, rebalance.MemberLeft, "spare")
	}
	expect(t, s.Run(5*time.Minute), "")
}

func TestOnlySettingsThatTheClientTakesAreAdvised(t *testing.T) {
	for kind, test := range map[snapshot.GroupType]struct{ refused, advised []string }{
		snapshot.Share:   {[]string{"auto.offset.reset", "enable.auto.commit"}, []string{"retention.ms"}},
		snapshot.Streams: {[]string{"enable.auto.commit", "transactional.id"}, []string{"commit.interval.ms", "exactly_once_v2", "1 min by default"}},
	} {
		s, g := running()
		g.Type, g.Pace = kind, viewtest.Steady(0)
		s.Rebalance(g, rebalance.SessionTimeout, "shop-1").Uncommitted = new(int64(10))
		s.Run(time.Minute)
		s.Topics["orders"].Start[0] = g.Commits["orders"][0] + 250
		findings := fmt.Sprint(s.Run(time.Minute).Advice.Findings("shop"))
		for _, text := range test.refused {
			if strings.Contains(findings, text) {
				t.Errorf("%s: %s is in %s", kind, text, findings)
			}
		}
		for _, text := range test.advised {
			if !strings.Contains(findings, text) {
				t.Errorf("%s: %s is not in %s", kind, text, findings)
			}
		}
	}
}
