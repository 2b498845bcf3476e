package rebalance

import (
	"slices"
	"time"

	"lagscope/collector/snapshot"
)

// account is one witness's version of one rebalance, or of a part of it. The
// witnesses are the offsets topic, the describes, each broker's log and each client's.
type account struct {
	source  Source
	speaker speaker
	// first and last are the generations that it covers; zero if not known.
	first, last int32
	// guess is the generation after the last that a client was in.
	guess  int32
	rounds int
	// start and end are zero unless they were seen.
	start, end time.Time
	// from and to bound the time that it speaks of.
	from, to time.Time
	// heard is when the fold last added to it.
	heard time.Time
	open  bool
	// inherited was under way when the exporter started, and void turned out to be nothing.
	inherited, void bool
	kind            snapshot.GroupType
	assignor        string
	// tally is set once the account has led a rebalance that was counted.
	tally *tally

	clusterFacts
	logFacts
}

type clusterFacts struct {
	// watched is true if the state watch saw it, or for a record, would have had it lasted.
	watched bool
	// stretches has the periods for which the watch listed the group without a break.
	stretches   []stretch
	coordinator int32
	before      *roster
	// opening is what had changed when the members were first seen, at openedAt.
	opening  change
	openedAt time.Time
	// overall and handover are what had changed in the end.
	overall    change
	handover   handover
	departures []*departure
	// pauses has the moments at which partitions were seen withheld for a follow-up
	// round. paused is the roster while that round is awaited.
	pauses []time.Time
	paused *roster
}

// stretch lasts until listed. Its start is zero if the looks around it, in began, were too far apart.
type stretch struct {
	began         period
	start, listed time.Time
}

type logFacts struct {
	claims   []claim
	lines    []Evidence
	followUp FollowUp
	joined   bool
	// rejoiner is the member that a broker says began the round, with or without a cause.
	rejoiner Member
	// trails is true if its epoch may be the one before: a KIP-848 member keeps that while it gives up partitions.
	trails bool
	// parting is a member's word on its own departure, and doubtful one that need not have had any effect.
	parting, doubtful bool
	noZone            bool
}

// claim is a cause, with who says so.
type claim struct {
	cause  Cause
	member Member
	at     time.Time
	// source is empty for an inference.
	source Source
	vague  bool
	line   Evidence
}

func (a *account) numbered() bool { return a.last > 0 }
func (a *account) logged() bool   { return a.source == BrokerLog || a.source == ClientLog }
func (a *account) described() bool {
	return a.source == StateWatch || a.source == Poll
}

// cover widens the account to a moment.
func (a *account) cover(at time.Time) {
	a.from, a.to = earlier(a.from, at), later(a.to, at)
}

// number widens the account to a generation.
func (a *account) number(generation int32) {
	if generation <= a.last {
		return
	}
	if a.first == 0 {
		a.first = generation
	}
	a.last, a.rounds = generation, int(generation-a.first)+1
}

// note records the first change of members, and each departure while its commits can still be told.
func (g *group) note(a *account, r *roster, at time.Time) {
	c := compare(a.before, r)
	if a.openedAt.IsZero() || !a.opening.membership() && a.opening.resubscribed == nil && a.described() && a.rounds <= 1 {
		a.opening, a.openedAt = c, at
	}
	for _, member := range c.left {
		known := slices.ContainsFunc(a.departures, func(d *departure) bool { return d.member.ID == member.ID })
		if !known && len(a.departures) < maxDepartures {
			a.departures = append(a.departures, g.departureOf(a, member, r))
		}
	}
}

// conclude ends a cluster's account with the roster that the group settled on.
func (a *account) conclude(after *roster) {
	a.overall, a.handover = compare(a.before, after), handoverOf(a.before, after)
	if after.Assignor != "" {
		a.assignor = after.Assignor
	} else if a.before != nil {
		a.assignor = a.before.Assignor
	}
	a.kind, a.open, a.before, a.paused = after.Type, false, nil, nil
}

// pause keeps an account open for the follow-up round.
func (a *account) pause(r *roster, at time.Time) {
	a.paused = r
	if len(a.pauses) < MaxListed {
		a.pauses = append(a.pauses, at)
	}
}

// earlier and later ignore the zero time.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
