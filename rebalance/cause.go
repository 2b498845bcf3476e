package rebalance

import (
	"cmp"
	"slices"
	"time"

	"lagscope/collector/snapshot"
)

// coordinatorEcho is for how long a change of coordinator can explain a rebalance.
const coordinatorEcho = time.Minute

// witnessOfMembers returns the best account that compares rosters, or nil.
func (e *episode) witnessOfMembers() *account {
	for _, a := range e.accounts {
		// An account of the describes that spans several episodes mixes them up.
		if a.source == OffsetsTopic || a.described() && (e.lead() == a || a.to.Sub(e.to) < clockSlack) {
			return a
		}
	}
	return nil
}

// blame settles on a cause and a culprit. The best witness says what came
// first; then the most specific word on that member wins.
func (g *group) blame(e *episode, start period) claim {
	inferred := g.infer(e, start)
	var claims []claim
	for _, a := range e.accounts {
		for _, c := range a.claims {
			if !a.doubtful || a == e.lead() || c.cause == Fenced && !inferred.membership() {
				c.member = e.identity(g.complete(c.member))
				claims = append(claims, c)
			}
		}
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Or(cmp.Compare(a.source, b.source), a.at.Compare(b.at)) })
	verdict := trigger(claims, inferred)
	for _, c := range append(claims, inferred) {
		if !refines(c, verdict) {
			continue
		}
		if weight(c) > weight(verdict) {
			c, verdict = verdict, c
		}
		if verdict.membership() || verdict.cause == c.cause {
			verdict.member = verdict.member.completedBy(c.member)
		}
	}
	if verdict.cause == "" {
		return g.lastResort(e)
	}
	return verdict
}

// identity prefers what the cluster knows of a member to what could be read from its ID.
func (e *episode) identity(m Member) Member {
	a := e.witnessOfMembers()
	if a == nil || m.ID == "" {
		return m
	}
	for _, members := range [...][]snapshot.Member{a.overall.joined, a.overall.left, a.overall.resubscribed} {
		if i := slices.IndexFunc(members, func(known snapshot.Member) bool { return known.ID == m.ID }); i >= 0 {
			return identify(&members[i])
		}
	}
	return m
}

func (c claim) membership() bool { return c.cause == MemberJoined || c.cause.Departure() }

// trigger takes the claims with the brokers' first, each in order of time.
func trigger(claims []claim, inferred claim) claim {
	if len(claims) > 0 && claims[0].source == BrokerLog {
		return claims[0]
	}
	agrees := slices.ContainsFunc(claims, func(c claim) bool { return c.cause == inferred.cause })
	if len(claims) == 0 || inferred.membership() || agrees {
		return inferred
	}
	return claims[0]
}

// refines reports whether two claims are about the same thing.
func refines(c, verdict claim) bool {
	switch {
	case c.cause == "":
		return false
	case verdict.cause == SessionTimeout && verdict.source == BrokerLog && c.cause == MemberLeft:
		return false // the leave never arrived
	case c.cause.Departure() && verdict.cause.Departure(), c.cause == verdict.cause:
		return c.member.mayBe(verdict.member)
	}
	return verdict.vague && !verdict.membership() && !c.membership()
}

// weight is how specific a claim is. A blocked member reaches the coordinator as
// a plain leave or an expired session, so even an inferred poll time-out beats those.
func weight(c claim) int {
	logged := c.source != ""
	switch {
	case c.cause == MemberRemoved && !logged:
		return 0
	case c.cause == MemberRemoved:
		return 1
	case c.cause == MaxPollInterval && logged:
		return 8
	case c.cause == MaxPollInterval:
		return 6
	case c.cause == SubscriptionChanged && !logged:
		return 4
	case !logged:
		return 2
	case c.vague:
		return 3
	case c.cause == SessionTimeout:
		return 5
	}
	return 7
}

// infer reads the cause from how the group changed. It returns no cause if it cannot.
func (g *group) infer(e *episode, start period) claim {
	a := e.witnessOfMembers()
	if a == nil {
		return claim{}
	}
	c := e.openingOf(a)
	by := func(cause Cause, member *snapshot.Member) claim { return claim{cause: cause, member: identify(member)} }
	switch {
	case c.joined != nil && c.left != nil && a.described():
		return claim{} // one of the two may belong to a rebalance that was missed
	case c.left != nil:
		return g.firstToGo(a, c.left, start)
	case c.joined != nil:
		return by(MemberJoined, &c.joined[0])
	case c.resubscribed != nil:
		return by(SubscriptionChanged, &c.resubscribed[0])
	case a.overall.resubscribed != nil && a.described():
		return by(SubscriptionChanged, &a.overall.resubscribed[0])
	case c.replaced != nil && g.contested(c.replaced[0].new.InstanceID):
		return by(Fenced, &c.replaced[0].new)
	case c.replaced != nil && !hasEpochs(a.kind):
		return by(MemberJoined, &c.replaced[0].new)
	case a.handover.resized && !a.overall.membership():
		return claim{cause: MetadataChanged}
	}
	return claim{}
}

// openingOf returns the first change of members. A classic record sums up a
// whole join phase, so the watch may have seen which change came first.
func (e *episode) openingOf(a *account) change {
	if a.source != OffsetsTopic || hasEpochs(a.kind) {
		return a.opening
	}
	for _, seen := range e.accounts {
		if !seen.described() || !seen.watched || !seen.openedAt.After(e.after) || !seen.openedAt.Before(a.openedAt) {
			continue
		}
		early := change{joined: common(a.opening.joined, seen.opening.joined), left: common(a.opening.left, seen.opening.left)}
		if early.membership() {
			return early
		}
	}
	return a.opening
}

func common(members, others []snapshot.Member) (both []snapshot.Member) {
	ids := idsOf(others)
	for _, member := range members {
		if ids[member.ID] {
			both = append(both, member)
		}
	}
	return both
}

// firstToGo prefers, of members that went together, one whose going is explained.
func (g *group) firstToGo(a *account, left []snapshot.Member, start period) claim {
	first := claim{cause: MemberRemoved, member: identify(&left[0])}
	for _, d := range a.departures {
		if holds(left, d.member.ID) {
			if c := (claim{cause: g.inferDeparture(d, start), member: identify(&d.member)}); weight(c) > weight(first) {
				first = c
			}
		}
	}
	return first
}

func (g *group) coordinatorLost(c claim) {
	if !g.fold.offline && len(g.moves) >= MaxListed {
		g.moves = slices.Delete(g.moves, 0, 1)
	}
	g.moves = append(g.moves, c)
}

// lastResort explains a rebalance in which nothing was seen to change.
func (g *group) lastResort(e *episode) claim {
	i, _ := slices.BinarySearchFunc(g.moves, e.to, func(c claim, at time.Time) int { return cmp.Or(c.at.Compare(at), -1) })
	if i > 0 && !e.from.IsZero() && within(coordinatorEcho, g.moves[i-1].at, e.from) && g.moves[i-1].at.After(e.after) {
		return g.moves[i-1]
	}
	return claim{cause: Unknown, member: e.identity(g.complete(e.lead().rejoiner))}
}
