package rebalance

import (
	"cmp"
	"slices"
	"time"
)

const (
	// clockSlack is how far two sources may disagree about a moment.
	clockSlack = 750 * time.Millisecond
	// noticeDelay is how long a group's other members may take to notice that one has gone.
	noticeDelay = 10 * time.Second
	// neighbours is how many episodes on each side are searched for a departed member.
	neighbours = 8
	// maxSpan is how many of an account's generations are indexed.
	maxSpan = 256
)

// episode is the accounts of one rebalance. The first, from the best witness, leads.
type episode struct {
	accounts []*account
	// shared has accounts of the describes that began in an earlier episode and reach into this one.
	shared      []*account
	first, last int32
	from, to    time.Time
	// after is the end of the episode before.
	after time.Time
	// afterLog is true if only clients saw that one, so that this may yet turn out to finish it.
	afterLog bool
	tally    *tally
}

func (e *episode) lead() *account { return e.accounts[0] }

// rank orders the witnesses by how surely they tell one rebalance from the next.
func rank(a *account) int {
	switch {
	case a.source == OffsetsTopic:
		return 0
	case a.source == BrokerLog && a.numbered():
		return 1
	case a.described() && (a.watched || a.inherited):
		return 2
	case a.source == ClientLog && a.numbered():
		return 3
	case a.described():
		return 4
	case a.doubtful:
		return 7
	case a.parting, a.source == BrokerLog:
		return 6
	}
	return 5
}

// merger sorts a group's accounts into episodes. It starts afresh each time, so
// the result does not depend on the order in which the evidence arrived.
type merger struct {
	// timed is ordered by from.
	timed, timeless []*episode
	byGeneration    map[int32][]*episode
	// lastWord is the end of what logs of the past say of rounds, be it of none that counts.
	lastWord time.Time
}

// merge returns the episodes, oldest first. An account that fits none starts one if mayLead allows.
func (g *group) merge() []*episode {
	m := merger{byGeneration: map[int32][]*episode{}}
	for _, a := range g.accounts {
		if g.fold.offline && !a.doubtful {
			m.lastWord = later(m.lastWord, a.to)
		}
	}
	accounts := slices.DeleteFunc(slices.Clone(g.accounts), func(a *account) bool { return a.void })
	slices.SortStableFunc(accounts, func(a, b *account) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(width(a), width(b)), a.from.Compare(b.from))
	})
	for _, a := range accounts {
		if !m.place(a) && g.mayLead(a) && m.distinct(a) {
			m.found(a)
		}
	}
	slices.SortStableFunc(m.timeless, func(a, b *episode) int { return cmp.Compare(a.first, b.first) })
	return g.chain(append(m.timed, m.timeless...))
}

// width puts a client that missed a sync after the others, or it would tie two rebalances together.
func width(a *account) int32 {
	if a.source == ClientLog {
		return a.last - a.first
	}
	return 0
}

// distinct reports whether an account that was not placed is surely of a rebalance of its own.
func (m *merger) distinct(a *account) bool {
	if a.doubtful {
		return len(m.timed)+len(m.timeless) == 0 || m.endsWith(a)
	}
	// There is no room for a rebalance between two generations that follow each other.
	if at := m.firstAfter(a.from); a.logged() && !a.numbered() && at > 0 && at < len(m.timed) {
		before, after := m.timed[at-1], m.timed[at]
		if before.lead().numbered() && after.lead().numbered() && before.last+1 == after.first && (!a.parting || after.knowsMembers()) {
			return false
		}
	}
	// With neither a time nor a number it could be any of those that a broker logged.
	return a.numbered() || !a.from.IsZero() || len(m.timed) == 0 || m.timed[0].lead().source != BrokerLog
}

// endsWith reports whether clients' logs break off at a member's trouble, and so cannot show what came of it.
func (m *merger) endsWith(a *account) bool {
	if len(m.timed) == 0 || m.lastWord.IsZero() || a.source != ClientLog {
		return false
	}
	last := m.timed[len(m.timed)-1]
	own := slices.DeleteFunc(slices.Clone(last.accounts), func(other *account) bool { return other.speaker != a.speaker })
	return last.lead().source == ClientLog && a.from.After(last.to) && within(sameBreath, last.to, m.lastWord) &&
		len(own) > 0 && !slices.ContainsFunc(own, func(other *account) bool { return other.parting || other.doubtful })
}

func (m *merger) found(a *account) {
	e := &episode{accounts: []*account{a}, from: a.from, to: a.to}
	if a.numbered() {
		m.index(e, a.first, a.last)
	} else if a.guess > 0 {
		m.index(e, a.guess, a.guess)
	}
	if a.from.IsZero() {
		m.timeless = append(m.timeless, e)
	} else {
		m.timed = slices.Insert(m.timed, m.firstAfter(a.from), e)
	}
}

func (m *merger) index(e *episode, first, last int32) {
	e.first, e.last = min(cmp.Or(e.first, first), first), max(e.last, last)
	for step := range min(last-first+1, maxSpan) {
		if known := m.byGeneration[last-step]; !slices.Contains(known, e) {
			m.byGeneration[last-step] = append(known[max(len(known)-maxSpan, 0):], e)
		}
	}
}

// firstAfter returns the place of the first episode that begins after a moment.
func (m *merger) firstAfter(at time.Time) int {
	i, _ := slices.BinarySearchFunc(m.timed, at, func(e *episode, at time.Time) int { return cmp.Or(e.from.Compare(at), -1) })
	return i
}

// during returns the episodes that overlap a period.
func (m *merger) during(from, to time.Time) []*episode {
	end := m.firstAfter(to)
	start := end
	for start > 0 && !m.timed[start-1].to.Before(from) {
		start--
	}
	return m.timed[start:end]
}

// gap is the time between an account and an episode; zero if they overlap or either has no time.
func gap(a *account, e *episode) time.Duration {
	if a.from.IsZero() || e.from.IsZero() {
		return 0
	}
	return max(a.from.Sub(e.to), e.from.Sub(a.to), 0)
}

func nearest(a *account, episodes []*episode, fits func(*episode) bool) (best *episode) {
	for _, e := range episodes {
		if (best == nil || gap(a, e) < gap(a, best)) && fits(e) {
			best = e
		}
	}
	return best
}

// place adds an account to the episode that it speaks of, if there is one.
func (m *merger) place(a *account) bool {
	var e *episode
	switch {
	case a.source == OffsetsTopic:
	case a.described():
		return m.spread(a)
	case a.parting, a.source == BrokerLog && !a.numbered() && !a.doubtful:
		e = m.ofDeparture(a)
	default:
		e = m.ofRound(a)
	}
	if e == nil {
		return false
	}
	// A static member that restarts logs joining a generation that is long settled.
	if a.parting || !a.numbered() || within(trailing, e.to, a.from) || e.lead().end.IsZero() {
		e.accounts = append(e.accounts, a)
	}
	if lead := e.lead(); !lead.numbered() && a.numbered() {
		m.index(e, a.first, a.last)
	} else if lead.source == ClientLog && !a.parting && !e.from.IsZero() && within(trailing, e.to, a.from) {
		e.to = later(e.to, a.to)
	}
	return true
}

// spread adds an account of the describes to every episode that it reaches,
// since rebalances in quick succession look like one from outside.
func (m *merger) spread(a *account) bool {
	var reached []*episode
	if a.numbered() {
		for step := min(a.last-a.first, maxSpan); step >= 0; step-- {
			if e := m.ofGeneration(a, a.last-step); e != nil && !slices.Contains(reached, e) {
				reached = append(reached, e)
			}
		}
	}
	to := a.to
	if a.open { // the watch may have lost touch, and nothing says that it ended
		to = to.Add(maxRound)
	}
	for _, slack := range []time.Duration{0, clockSlack} {
		if len(reached) == 0 {
			reached = slices.DeleteFunc(slices.Clone(m.during(a.from.Add(-slack), to.Add(slack))), func(e *episode) bool {
				return e.lead().described() || a.numbered() && e.lead().numbered()
			})
		}
	}
	for i, e := range reached {
		if i == 0 {
			e.accounts = append(e.accounts, a)
		} else {
			e.shared = append(e.shared, a)
		}
	}
	return len(reached) > 0
}

// ofGeneration also looks at the time, since a group that is deleted counts from 1 again.
func (m *merger) ofGeneration(a *account, generation int32) *episode {
	return nearest(a, m.byGeneration[generation], func(e *episode) bool {
		lead := e.lead()
		if lead.source == a.source && a.source != ClientLog && !lead.open && a.numbered() {
			return a.logged() && gap(a, e) < sameBreath/2 // only if the lines were repeated
		}
		return gap(a, e) <= maxRound || a.parting && a.from.After(e.to)
	})
}

func (m *merger) ofRound(a *account) *episode {
	if next := m.ofGeneration(a, a.last+1); a.trails && a.numbered() && next != nil && !a.from.IsZero() && !next.from.After(a.from) {
		return next
	}
	for _, generation := range []int32{a.first, a.last, a.guess} {
		if e := m.ofGeneration(a, generation); e != nil && (generation != a.guess || !a.numbered() || generation == a.first) {
			return e
		}
	}
	if a.from.IsZero() {
		return nil
	}
	return nearest(a, m.during(a.from.Add(-clockSlack), a.to.Add(clockSlack)), func(e *episode) bool {
		if a.numbered() && e.lead().numbered() {
			return false
		}
		// One client's two rounds are two, unless a better witness says otherwise.
		return e.lead().source != ClientLog || a.doubtful || !slices.ContainsFunc(e.accounts, func(other *account) bool {
			return other.speaker == a.speaker && !other.from.Equal(a.from)
		})
	})
}

// ofDeparture finds the rebalance that a member's going caused. A member that
// leaves says so before it; one that is evicted finds out afterwards.
func (m *merger) ofDeparture(a *account) *episode {
	if len(a.claims) == 0 {
		return m.ofRound(a)
	}
	said := a.claims[0]
	late := a.source == ClientLog && (said.cause == MemberRemoved || said.cause == SessionTimeout)
	inOrder := func(e *episode) bool { return late || within(sameBreath, e.to, a.from) }
	at := m.firstAfter(a.from)
	near := m.timed[max(at-neighbours, 0):min(at+neighbours, len(m.timed))]
	if a.from.IsZero() {
		near = nil
	}
	if e := nearest(a, near, func(e *episode) bool { return inOrder(e) && gap(a, e) <= maxRound && e.names(said) }); e != nil {
		return e
	}
	if e := m.ofGeneration(a, a.guess); e != nil && (!e.knowsMembers() || e.names(said)) {
		return e
	}
	// A KIP-848 member may have passed some epochs in silence.
	for later := int32(1); later <= neighbours && a.guess > 0 && a.from.IsZero(); later++ {
		if e := m.ofGeneration(a, a.guess+later); e != nil && e.names(said) {
			return e
		}
	}
	if e := firstMissed(a, m.timed[max(at-neighbours, 0):at]); late && a.guess == 0 && e != nil {
		return e
	}
	return nearest(a, near, func(e *episode) bool {
		if e.knowsMembers() || a.guess > 0 && e.first > 0 || !inOrder(e) || gap(a, e) > noticeDelay {
			return false
		}
		// The member's own return is the next rebalance, unless the others were still in this one.
		return slices.ContainsFunc(e.accounts, func(other *account) bool {
			if other.parting || other.source == BrokerLog && !other.numbered() {
				return gap(a, e) <= sameBreath && (other.speaker != a.speaker || other.from.Equal(a.from))
			}
			return other.speaker != a.speaker
		}) && !e.returnOf(a)
	})
}

// firstMissed returns the episode after the last that a client took part in, if nothing else explains it.
func firstMissed(a *account, earlier []*episode) *episode {
	for i := len(earlier) - 1; i >= 0; i-- {
		if !slices.ContainsFunc(earlier[i].accounts, func(other *account) bool { return other.speaker == a.speaker }) {
			continue
		}
		if missed := earlier[i+1:]; len(missed) > 0 && missed[0].first == 0 && gap(a, missed[0]) <= maxRound && !missed[0].knowsMembers() &&
			!slices.ContainsFunc(missed[0].accounts, func(other *account) bool { return len(other.claims) > 0 }) {
			return missed[0]
		}
		break
	}
	return nil
}

// names reports whether a better witness says that the claim's member came or went here.
func (e *episode) names(said claim) bool {
	for _, a := range e.accounts {
		named := slices.ContainsFunc(a.departures, func(d *departure) bool { return said.member.mayBe(identify(&d.member)) })
		// The records know every name of those who went. A broker's line has too few to rule anybody out.
		if said.cause.Departure() && (named || said.source == ClientLog && a.source == OffsetsTopic && len(a.departures) > 0) {
			return named
		}
		if a.source == BrokerLog && a.numbered() && slices.ContainsFunc(a.claims, func(c claim) bool {
			return c.cause.Departure() == said.cause.Departure() && c.member != Member{} && c.member.mayBe(said.member)
		}) {
			return true
		}
	}
	return false
}

// knowsMembers reports whether the episode would name a member that had gone.
func (e *episode) knowsMembers() bool {
	lead := e.lead()
	return lead.handover.known || lead.source == BrokerLog && lead.numbered() && len(lead.claims) > 0
}

// returnOf reports whether the episode began only when the departed member came back.
func (e *episode) returnOf(parting *account) bool {
	earliest := slices.MinFunc(e.accounts, func(a, b *account) int { return a.from.Compare(b.from) })
	return earliest.speaker == parting.speaker && earliest.from.After(parting.from)
}
