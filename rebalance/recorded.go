package rebalance

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"lagscope/collector/snapshot"
)

// records is the witness that replays the offsets topic. It sees every rebalance.
type records struct {
	// next is the lowest offset that has not been replayed.
	next int64
	// current follows the records, and settled is what it was before the open or
	// next rebalance. They start from a description, and are nil if there was none.
	current, settled *roster
	// seed is the description to start from, where later ones have already replaced it.
	seed *roster
	// exact is true if current.Epoch is the coordinator's, not an estimate.
	exact bool
	// interrupted is true if earlier records may have been missed.
	interrupted bool
	// revoking has the members that are not done with their epoch's assignment.
	revoking map[string]bool
	// heard is when they last told of a round.
	heard time.Time
	// newcomers joined in the last rebalance, which ended at settledAt.
	newcomers []snapshot.Member
	settledAt time.Time
	open      *account
}

func (g *group) recorded(e *Event) {
	w := &g.records
	if e.Offset < w.next {
		return
	}
	w.next = e.Offset + 1
	if w.current == nil {
		g.seedRecords(e)
	}
	if w.open != nil {
		w.open.cover(e.At)
		w.open.heard, g.dirty = g.fold.now, true
	}
	for _, timeouts := range e.Timeouts {
		g.learnTimeouts(timeouts)
	}
	switch e.Kind {
	case GenerationWritten:
		g.generationWritten(e)
	case GroupDeleted:
		g.groupDeleted()
	case EpochBumped:
		g.epochWritten(e)
	case TargetWritten:
		w.current.AssignmentEpoch = e.Generation
		g.closeIfReconciled(e.At)
	case MemberWritten:
		member := w.member(e.Record.ID)
		epoch, assignment := member.Epoch, member.Assignment
		*member = *e.Record
		member.Epoch, member.Assignment = epoch, assignment
	case AssignmentWritten:
		g.assignmentWritten(e)
	case MemberDeleted:
		w.current.Members = slices.DeleteFunc(w.current.Members, func(m snapshot.Member) bool { return m.ID == e.Member.ID })
		delete(w.revoking, e.Member.ID)
	}
}

func (g *group) seedRecords(e *Event) {
	w := &g.records
	w.current, w.revoking = &roster{Type: e.Type, AssignmentKnown: true}, map[string]bool{}
	seed := g.describes.rosterBefore(e.At)
	if open := g.describes.open; open != nil && open.before != nil && open.from.Before(e.At) {
		seed = open.before
	}
	seed, w.seed = cmp.Or(w.seed, seed), nil
	switch {
	case seed != nil:
		w.current, w.settled, w.exact = frozen(seed), frozen(seed), hasEpochs(seed.Type)
		w.current.Coordinator = noCoordinator
	case g.born && !w.interrupted:
		w.settled, w.exact = frozen(w.current), true
	}
}

// assumeBirth takes a group that was never described for new if this is its first generation.
func (w *records) assumeBirth(generation, first int32) {
	if w.settled == nil && w.open == nil && generation <= first {
		w.settled = &roster{AssignmentKnown: true}
	}
}

// member returns a member of the current roster, adding it if need be.
func (w *records) member(id string) *snapshot.Member {
	i, found := slices.BinarySearchFunc(w.current.Members, id, func(m snapshot.Member, id string) int { return strings.Compare(m.ID, id) })
	if !found {
		w.current.Members = slices.Insert(w.current.Members, i, snapshot.Member{ID: id})
	}
	return &w.current.Members[i]
}

func (g *group) openRecorded(at time.Time) *account {
	w := &g.records
	if w.open == nil {
		w.open = g.newAccount(OffsetsTopic)
		w.open.before, w.open.kind = w.settled, w.current.Type
		w.open.watched = g.fold.isLive(StateWatch) && !g.fold.unwatched[g.coordinator]
	}
	w.open.cover(at)
	w.heard = g.fold.now
	return w.open
}

func (g *group) closeRecorded() {
	w := &g.records
	w.open.conclude(w.current)
	w.newcomers, w.settledAt = w.open.overall.joined, w.open.to
	w.open = nil
	g.settleRecorded()
}

// settleRecorded takes the current roster for the one that the next rebalance starts from.
func (g *group) settleRecorded() {
	g.records.settled = frozen(g.records.current)
	g.forgetTimeouts(g.records.current)
}

// generationWritten takes a classic group's record, which the coordinator writes when a round ends.
func (g *group) generationWritten(e *Event) {
	w, r := &g.records, e.Description
	last, wasExact := w.current, w.exact
	c := compare(last, r)
	g.countReplacements(c, e.At)
	w.current, w.exact = frozen(r), true
	g.see(r)
	switch {
	case hasEpochs(last.Type) && len(r.Members) > 0 && w.settled != nil && len(w.settled.Members) > 0:
		// A downgrade keeps the epoch. If a member's leaving caused it, a round follows.
		return
	case r.Epoch == 0, wasExact && r.Epoch == last.Epoch, !wasExact && tookPlace(c, e, last):
		if w.open == nil {
			g.settleRecorded()
		}
		return
	}
	w.assumeBirth(r.Epoch, 1)
	a := g.openRecorded(earlier(e.After, e.At))
	if wasExact && r.Epoch > last.Epoch {
		a.number(last.Epoch + 1) // rounds that were cut short are never written
	}
	a.number(r.Epoch)
	a.cover(e.At)
	a.end = e.At
	g.note(a, r, e.At)
	if g.fold.withholds(a.before, r) {
		a.pause(w.current, e.At)
		return
	}
	g.closeRecorded()
}

// tookPlace recognises the record of a static restart where the last generation is
// not known: the group's state is older than the roster that has the old member.
func tookPlace(c change, e *Event, last *roster) bool {
	if c.membership() || c.replaced == nil {
		return false
	}
	return e.After.Before(last.At) || e.At.Sub(e.After) > MaxBlindness || e.Description.Epoch == last.Epoch
}

// groupDeleted forgets an empty group. One with members is only changing protocol.
func (g *group) groupDeleted() {
	if w := &g.records; w.open == nil && (w.settled == nil || len(w.settled.Members) == 0) {
		w.current = &roster{AssignmentKnown: true}
		w.settled, w.exact = frozen(w.current), true
		g.floor, g.generation = 0, 0
	}
}

func (g *group) epochWritten(e *Event) {
	w := &g.records
	last, wasExact := w.current.Epoch, w.exact
	w.assumeBirth(e.Generation, firstEpoch)
	upgraded := w.current.Type == snapshot.Classic && w.settled != nil && len(w.settled.Members) > 0
	w.current.Type, w.current.Epoch, w.exact = e.Type, e.Generation, true
	w.current.AssignmentKnown = e.Type != snapshot.Streams && w.settled != nil
	w.current.At = e.At
	g.see(w.current)
	deserted := len(w.current.Members) == 0 && w.open == nil && w.settled != nil && len(w.settled.Members) == 0
	if upgraded || deserted || wasExact && e.Generation == last {
		return
	}
	a := g.openRecorded(e.At)
	a.start = earlier(a.start, e.At)
	a.number(e.Generation)
	g.note(a, w.current, e.At)
	if w.settled != nil {
		g.closeIfReconciled(e.At)
	}
}

func (g *group) assignmentWritten(e *Event) {
	w := &g.records
	member := w.member(e.Record.ID)
	arrived, wasAway := member.Epoch <= 0 && e.Record.Epoch > 0, member.Epoch == awayEpoch
	member.Epoch, member.Assignment = e.Record.Epoch, e.Record.Assignment
	delete(w.revoking, member.ID)
	if !e.Reconciled {
		w.revoking[member.ID] = true
	}
	if member.InstanceID != "" && (arrived || wasAway || member.Epoch == awayEpoch) {
		w.current.At = e.At
		g.see(w.current)
		g.countReplacements(compare(w.settled, w.current), e.At)
		if w.open == nil && w.settled != nil {
			g.settleRecorded()
		}
	}
	g.closeIfReconciled(e.At)
}

// closeIfReconciled applies the coordinator's own rule for Stable and Empty.
func (g *group) closeIfReconciled(at time.Time) {
	w := &g.records
	if w.open == nil || !hasEpochs(w.current.Type) {
		return
	}
	r := w.current
	behind := slices.ContainsFunc(r.Members, func(m snapshot.Member) bool { return m.Epoch != r.Epoch })
	if len(r.Members) > 0 && (behind || len(w.revoking) > 0 || r.AssignmentEpoch < r.Epoch) {
		return
	}
	w.open.end = at
	// Without a seed, members that write nothing are not known.
	if w.settled == nil {
		w.open.end = time.Time{}
		return
	}
	g.closeRecorded()
}

// reseedRecords replaces a replayed roster with a description of the same
// epoch, once the records have had time to say the same. That mends a roster
// whose seed was missing or out of date.
func (g *group) reseedRecords() {
	w, seen := &g.records, &g.describes.settled
	if w.current == nil || !hasEpochs(seen.Type) || seen.Type != w.current.Type || seen.Epoch != w.current.Epoch || unsettled(seen) {
		return
	}
	if w.open != nil && g.describes.open == nil && g.fold.now.Sub(later(g.describes.since, w.open.heard)) > recordsDelay {
		w.current, g.dirty = frozen(seen), true
		w.current.Coordinator = noCoordinator
		clear(w.revoking)
		g.closeRecorded()
	}
}
