package rebalance

import (
	"cmp"
	"slices"
	"time"

	"lagscope/collector/snapshot"
)

// open reports whether the rebalance is still under way.
func (e *episode) open() bool {
	lead := e.lead()
	if !lead.logged() {
		return lead.open
	}
	var open, ended bool
	for _, a := range e.all() {
		switch {
		case a.described() && a.open && (a.paused != nil || hasEpochs(a.kind)), a.source == BrokerLog && a.open && a.last == e.last:
			return true
		case a.logged() && (a.last == e.last || !a.numbered()):
			open, ended = open || a.open, ended || a.joined && !a.open || !a.end.IsZero()
		}
	}
	return open && !ended
}

func (e *episode) all() []*account { return slices.Concat(e.accounts, e.shared) }

// bounds returns the first start and the last end that a source saw.
func (e *episode) bounds(source Source) (start, end time.Time) {
	for _, a := range e.all() {
		if a.source != source || a.doubtful && a != e.lead() {
			continue
		}
		start, end = earlier(start, a.start), later(end, a.end)
		if a.source == BrokerLog && a.first > e.first && a.start.Equal(start) {
			start = time.Time{} // the log begins with a later round
		}
	}
	if source == StateWatch && !start.IsZero() {
		start = later(start, e.after)
	}
	return start, end
}

// times returns when the rebalance began and ended, as far as was seen.
func (e *episode) times() (start, end time.Time) {
	if start, end = e.bounds(BrokerLog); !start.IsZero() && !end.IsZero() && e.lead().source == BrokerLog {
		return start, end
	}
	logged := start
	start, end = e.bounds(OffsetsTopic)
	lead := e.lead()
	if lead.source == OffsetsTopic && start.IsZero() {
		// A classic record gives only the end of the join phase.
		if from, to := e.bounds(BrokerLog); !from.IsZero() && !to.IsZero() && !end.IsZero() {
			return end.Add(-to.Sub(from)), end
		}
		seen, _ := e.bounds(StateWatch)
		unseen := !slices.ContainsFunc(e.all(), func(a *account) bool { return a.described() && a.watched })
		if !seen.IsZero() || lead.watched && unseen {
			return earlier(seen, lead.from), end
		}
	}
	for _, source := range []Source{StateWatch, ClientLog} {
		from, to := e.bounds(source)
		start, end = cmp.Or(start, logged, from), cmp.Or(end, to)
	}
	return start, end
}

// startOf returns the period in which the rebalance began.
func (e *episode) startOf(start time.Time) period {
	lead := e.lead()
	if start.IsZero() || lead.source == OffsetsTopic && !lead.watched && !hasEpochs(lead.kind) && start.Equal(lead.from) {
		// The others rejoin at their next heartbeat.
		return period{lead.from.Add(-3 * time.Second), lead.from}
	}
	return period{start, start}
}

func seconds(d, precision time.Duration) *float64 {
	return new(float64(d.Round(precision).Milliseconds()) / 1000)
}

func (g *group) summarize(e *episode) *Rebalance {
	r := &Rebalance{Group: g.name, Basis: Inferred, Generation: e.last, Rounds: 1, Type: g.kind}
	r.Start, r.End = e.times()
	start := e.startOf(r.Start)
	switch {
	case e.open():
		r.End = time.Time{}
	case !r.Start.IsZero() && !r.End.IsZero():
		r.Start = earlier(r.Start, r.End)
		r.Seconds = seconds(r.End.Sub(r.Start), time.Millisecond)
	case r.End.IsZero() && !e.lead().logged():
		r.End = e.to // it had ended by then
	}
	r.Start, r.End = r.Start.Round(time.Millisecond), r.End.Round(time.Millisecond)
	if r.Time().IsZero() {
		r.Start = e.from
	}
	verdict := g.blame(e, start)
	if r.Cause, r.Member = verdict.cause, verdict.member; verdict.source != "" {
		r.Basis, r.Evidence = Logged, []Evidence{verdict.line}
	}
	g.addParticulars(r, e)
	if a := e.witnessOfMembers(); a != nil {
		g.addChanges(r, a, start)
	} else {
		g.addLoggedChanges(r, e)
	}
	return r
}

func (g *group) addParticulars(r *Rebalance, e *episode) {
	var kind snapshot.GroupType
	numbered := false
	for _, a := range e.all() {
		if !slices.Contains(r.Sources, a.source) && (a.source != Poll || a == e.lead()) {
			r.Sources = append(r.Sources, a.source)
		}
		kind, r.Assignor, numbered = cmp.Or(kind, a.kind), cmp.Or(r.Assignor, a.assignor), numbered || a.numbered()
		for _, line := range a.lines {
			if len(r.Evidence) < MaxListed && !slices.Contains(r.Evidence, line) {
				r.Evidence = append(r.Evidence, line)
			}
		}
	}
	r.Type, r.Assignor = cmp.Or(kind, r.Type), cmp.Or(r.Assignor, g.assignor)
	r.Scope = scopeOf(r.Type, r.Assignor)
	if r.Rounds = max(e.lead().rounds, 1); e.lead().logged() {
		r.Rounds = int(e.last-e.first) + 1
	}
	if !numbered {
		r.Generation = 0 // only guessed
	}
}

func (g *group) addChanges(r *Rebalance, a *account, start period) {
	c := a.overall
	if a.open {
		c = a.opening
	}
	for i := range c.joined[:min(len(c.joined), MaxListed)] {
		r.Joined = append(r.Joined, identify(&c.joined[i]))
	}
	for i := range c.left[:min(len(c.left), MaxListed)] {
		r.Left = append(r.Left, identify(&c.left[i]))
	}
	if a.handover.known {
		r.Moved = new(a.handover.moved)
	}
	var uncommitted int64
	var evicted, measured int
	for _, d := range a.departures {
		cause := g.inferDeparture(d, start)
		if r.Cause.Departure() && r.mayBe(identify(&d.member)) {
			if cause = r.Cause; !d.activity.committed.IsZero() {
				r.Silence = seconds(max(start.latest.Sub(d.activity.committed), 0), tick)
			}
		}
		if !cause.Eviction() || d.kind == snapshot.Share {
			continue
		}
		g.ask(d)
		if evicted++; d.uncommitted != nil {
			uncommitted += *d.uncommitted
			measured++
		}
	}
	if evicted > 0 && measured == evicted && len(a.departures) < maxDepartures {
		r.Uncommitted = &uncommitted
	}
}

func (g *group) ask(d *departure) {
	if d.asked {
		return
	}
	d.asked = true
	wantsSession := d.kind == snapshot.Consumer && !d.activity.committed.IsZero()
	g.fold.questions = append(g.fold.questions, Question{g.name, d.positions, wantsSession, d})
}

func (g *group) addLoggedChanges(r *Rebalance, e *episode) {
	for _, a := range e.accounts {
		for _, c := range a.claims {
			list := &r.Left
			if c.cause == MemberJoined {
				list = &r.Joined
			}
			if c.member = g.complete(c.member); !c.membership() || a.doubtful || c.member == (Member{}) {
				continue
			}
			if i := slices.IndexFunc(*list, c.member.mayBe); i >= 0 {
				(*list)[i] = (*list)[i].completedBy(c.member)
			} else if len(*list) < MaxListed {
				*list = append(*list, c.member)
			}
		}
	}
}
