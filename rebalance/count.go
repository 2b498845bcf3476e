package rebalance

import (
	"reflect"
	"slices"
	"time"

	"lagscope/collector/snapshot"
)

const (
	// recordsDelay is how long a lesser witness waits for a better one before it counts alone.
	recordsDelay = 2 * time.Second
	// silentRecords is how long the offsets topic may say nothing of a proven rebalance.
	silentRecords = 10 * time.Second
	// unfinishedDelay is how long a round that only logs show may lack its end before it counts.
	unfinishedDelay = 15 * time.Second
	// A cause settles after settleDelay, after logsDelay if logs are read, and
	// after maxSettleDelay at the latest if something is still awaited.
	settleDelay    = time.Second
	logsDelay      = 5 * time.Second
	maxSettleDelay = 30 * time.Second
	// keepFor is how long, and keepEpisodes for how many rebalances, late evidence is still taken.
	keepFor      = 2 * time.Minute
	keepEpisodes = 32
)

// tally is a rebalance that has been counted.
type tally struct {
	rebalance *Rebalance
	at        time.Time
	// awaiting is true while something that is on its way could change the cause.
	awaiting       bool
	timed, settled bool
}

// mayLead reports whether an account that fits no other is evidence enough of a rebalance.
func (g *group) mayLead(a *account) bool {
	switch {
	case g.fold.offline, a.tally != nil, a.described() && a.open:
		return true
	case a.source == OffsetsTopic:
		return a.to.After(g.unrecordedUntil) // a reader that was held up brings what was counted long ago
	case later(a.start, a.from).Before(g.horizon), a.logged() && a.numbered() && a.last <= g.floor:
		return false
	case !g.inCluster:
		return true
	case g.fold.recordsCover(a.from):
		return g.unrecorded(a) // otherwise the records will show it, if it is one
	}
	// A static member also logs a join when it only takes its place again.
	return a.described() || a.numbered() && (a.source == BrokerLog || g.statics == nil)
}

// unrecorded reports whether the describes proved a change on which the records have long been
// silent, as they are if their version is unknown, or the broker only imitates the topic.
func (g *group) unrecorded(a *account) bool {
	proved := a.overall.membership() || a.handover.moved > 0 || a.handover.resized
	return proved && g.records.heard.Before(a.from) && g.fold.now.Sub(a.heard) > silentRecords
}

// advance counts what has ended, settles what has waited long enough, and forgets what is old.
func (g *group) advance() {
	now := g.fold.now
	if !g.dirty && now.Before(g.due) {
		return
	}
	g.expireOpen()
	g.reseedRecords()
	episodes := g.merge()
	if len(episodes) > 0 && g.horizon.Before(episodes[0].to) {
		episodes[0].after = g.horizon
	}
	claimTallies(episodes)
	pending := g.records.open != nil || g.describes.open != nil
	for _, e := range episodes {
		if e.tally == nil && g.countable(e) {
			g.count(e)
		}
		if e.tally != nil {
			g.revise(e)
		}
		pending = pending || e.tally == nil && now.Sub(e.heard()) < 2*unfinishedDelay
	}
	for _, t := range g.history {
		g.settle(t)
		pending = pending || !t.settled
	}
	if open := g.present(episodes); !reflect.DeepEqual(open, g.open) {
		g.open, g.stale = open, true
	}
	g.retire(episodes)
	g.dirty, g.due = false, now.Add(keepFor/8)
	if pending {
		g.due = now.Add(settleDelay / 2)
	}
}

// claimTallies finds the episodes that were counted before, perhaps under a lesser lead.
func claimTallies(episodes []*episode) {
	claimed := map[*tally]bool{}
	for _, leadsOnly := range []bool{true, false} {
		for _, e := range episodes {
			for i, a := range e.accounts {
				if e.tally == nil && a.tally != nil && !claimed[a.tally] && (i == 0 || !leadsOnly) {
					e.tally, e.lead().tally, claimed[a.tally] = a.tally, a.tally, true
				}
			}
		}
	}
}

func (e *episode) heard() (at time.Time) {
	for _, a := range e.accounts {
		at = later(at, a.heard)
	}
	return at
}

func (g *group) countable(e *episode) bool {
	f, lead := g.fold, e.lead()
	quiet := f.now.Sub(e.heard())
	switch {
	case slices.ContainsFunc(e.accounts, func(a *account) bool { return a.inherited }):
		return false
	case e.open():
		return !g.inCluster && quiet >= unfinishedDelay
	case lead.source == OffsetsTopic:
		return true
	case lead.described():
		return !f.isLive(OffsetsTopic) && !e.afterLog || quiet >= recordsDelay
	}
	confirmed := slices.ContainsFunc(e.all(), func(a *account) bool { return a.described() && !a.open })
	return quiet >= recordsDelay || confirmed && !f.isLive(OffsetsTopic)
}

func (g *group) count(e *episode) {
	e.tally = &tally{at: g.fold.now}
	e.lead().tally = e.tally
	g.history = append(g.history, e.tally)
	g.counters.total++
	g.fold.remembered++
	g.fold.counted = true
}

// revise brings a counted rebalance up to date with the evidence.
func (g *group) revise(e *episode) {
	t, r := e.tally, g.summarize(e)
	t.awaiting = e.open()
	if a := e.witnessOfMembers(); a != nil {
		unanswered := slices.ContainsFunc(a.departures, func(d *departure) bool { return d.asked && !d.answered })
		t.awaiting = t.awaiting || unanswered || r.Cause == MemberRemoved && g.awaitsTimeouts(a.departures)
	}
	if reflect.DeepEqual(r, t.rebalance) {
		return
	}
	if r.Seconds != nil && !t.timed {
		t.timed = true
		g.counters.durations.observe(*r.Seconds)
	}
	if r.Moved != nil && (t.rebalance == nil || t.rebalance.Moved == nil) {
		g.counters.moved += uint64(*r.Moved)
	}
	t.rebalance, g.stale = r, true
}

func (g *group) settle(t *tally) {
	delay := settleDelay
	switch {
	case t.awaiting:
		delay = maxSettleDelay
	case g.fold.isLive(ClientLog):
		delay = logsDelay
	}
	if t.settled || g.fold.now.Sub(t.at) < delay {
		return
	}
	causes := Causes()
	g.counters.causes[slices.Index(causes[:], t.rebalance.Cause)]++
	t.settled, g.stale = true, true
	g.fold.settled = append(g.fold.settled, t.rebalance)
}

// present returns the rebalance that is under way, or nil.
func (g *group) present(episodes []*episode) *Rebalance {
	var after time.Time
	if len(episodes) > 0 {
		e := episodes[len(episodes)-1]
		if e.open() && e.lead().source != ClientLog {
			r := g.summarize(e)
			if r.Start.IsZero() {
				r.Start = e.from
			}
			return r
		}
		after = e.to
	}
	// The watch may have seen no gap between the last one and this.
	if a := g.describes.open; a != nil && a.to.After(after.Add(clockSlack)) {
		return g.summarize(&episode{accounts: []*account{a}, from: later(a.from, after), to: a.to, after: after})
	}
	return nil
}

// expireOpen gives up on a follow-up round that never comes, and on a group that cannot be seen.
func (g *group) expireOpen() {
	now, patience := g.fold.now, max(g.usual.Rebalance, defaultPoll)
	overdue := func(a *account) bool {
		return a != nil && a.paused != nil && now.Sub(a.pauses[len(a.pauses)-1]) > patience
	}
	if overdue(g.records.open) && (g.describes.open == nil || g.describes.open.paused != nil) {
		g.closeRecorded()
	}
	if a := g.describes.open; overdue(a) {
		g.closeDescribed(a.paused)
	} else if a != nil && now.Sub(a.heard) > 2*snapshot.MaxStaleness {
		a.void, a.open, g.describes.open = true, false, nil
	}
	if a := g.records.open; a != nil && g.describes.open == nil && now.Sub(a.heard) > 2*patience {
		g.closeRecorded()
	}
}

// retire drops the accounts that can no longer change anything.
func (g *group) retire(episodes []*episode) {
	now := g.fold.now
	fate := map[*account]bool{} // true to keep
	var keep bool
	for i, e := range episodes {
		old := now.Sub(e.heard()) > keepFor || len(episodes)-i > keepEpisodes
		done := e.tally == nil && now.Sub(e.heard()) > keepFor || e.tally != nil && e.tally.settled
		// They go oldest first, since the floor and the horizon shut out all that is older.
		keep = keep || !old || !done || e.open() && now.Sub(e.heard()) < maxRound
		if !keep {
			g.floor, g.horizon = e.last, later(g.horizon, e.to)
			if e.tally != nil && e.lead().source != OffsetsTopic {
				g.unrecordedUntil = g.horizon.Add(clockSlack)
			}
		}
		for _, a := range e.all() {
			fate[a] = fate[a] || keep
		}
	}
	before := len(g.accounts)
	g.accounts = slices.DeleteFunc(g.accounts, func(a *account) bool {
		keep, placed := fate[a]
		if !placed { // a static member's time-out precedes its rebalance by a whole session
			keep = !a.void && (now.Sub(a.heard) < keepFor || a.parting && now.Sub(a.heard) < maxRound)
		}
		if keep || a == g.describes.open || a == g.records.open {
			return false
		}
		a.open = false
		return true
	})
	g.fold.accounts -= before - len(g.accounts)
}
