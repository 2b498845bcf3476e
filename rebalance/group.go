package rebalance

import (
	"maps"
	"slices"
	"strings"
	"time"

	"lagscope/collector/snapshot"
)

// group is all that the fold holds on one group.
type group struct {
	fold *Fold
	name string
	// inCluster is true once the cluster has shown the group, and born if a whole poll, at unbornAt, lacked it before.
	inCluster, born bool
	unbornAt        time.Time
	heard           time.Time

	describes describes
	records   records
	logs      map[speaker]*log
	accounts  []*account
	// What lies up to the floor and before the horizon is counted and forgotten.
	floor   int32
	horizon time.Time
	// unrecordedUntil is the end of the last such rebalance that was counted without its record.
	unrecordedUntil time.Time

	kind        snapshot.GroupType
	assignor    string
	generation  int32
	coordinator int32
	occupied    bool
	seenAt      time.Time
	emptiedAt   time.Time
	// statesFollowUps is true if its members say when a round is one.
	statesFollowUps bool
	moves           []claim
	names           map[string]Member // what logs have said of each member ID
	timeouts        map[string]Timeouts
	usual           Timeouts
	session         time.Duration
	commits         map[string]*topicMarks
	lastCommit      int64
	statics         *statics

	counters counters
	history  []*tally
	open     *Rebalance
	// dirty is true if the accounts changed, and stale if the report did. due is when to look again anyway.
	dirty, stale bool
	due          time.Time
	report       *Group
}

type counters struct {
	total, moved uint64
	causes       [causeCount]uint64
	durations    Histogram
}

func (g *group) newAccount(source Source) *account {
	a := &account{source: source, open: true, heard: g.fold.now}
	g.accounts, g.dirty = append(g.accounts, a), true
	g.fold.accounts++
	g.fold.active[g] = struct{}{}
	return a
}

// see takes the plain facts from a roster, unless a later one was seen.
func (g *group) see(r *roster) {
	if r.At.Before(g.seenAt) {
		// A record comes after the watch's description, and only the record has a classic generation.
		g.generation, g.stale = max(g.generation, r.Epoch), g.stale || r.Epoch > g.generation
		return
	}
	if r.State != "" && r.Coordinator != noCoordinator {
		if g.coordinator != noCoordinator && r.Coordinator != g.coordinator {
			g.coordinatorLost(claim{cause: CoordinatorChanged, at: r.At})
		}
		g.coordinator = r.Coordinator
	}
	generation := r.Epoch
	if r.Type == snapshot.Classic && r.Coordinator != noCoordinator {
		generation = max(generation, g.generation) // a description only estimates it
	}
	occupied := len(r.Members) > 0
	if generation != g.generation && generation > 0 || occupied != g.occupied {
		g.generation, g.stale = max(generation, 0), true
		g.fold.index = nil
	}
	if occupied {
		g.emptiedAt = time.Time{}
	} else if g.occupied {
		g.emptiedAt = r.At
	}
	if r.Assignor != "" {
		g.assignor = r.Assignor
	}
	g.kind, g.occupied, g.seenAt = r.Type, occupied, r.At
	g.noteAway(r)
}

// snapshot returns the group's part of a report.
func (g *group) snapshot() *Group {
	lastCommit := time.Time{}
	if g.lastCommit > 0 {
		lastCommit = time.UnixMilli(g.lastCommit)
	}
	if g.report != nil && !g.stale {
		if !g.fold.polledSinceReport || lastCommit.Equal(g.report.LastCommit) {
			return g.report
		}
		g.report = new(*g.report)
		g.report.LastCommit = lastCommit
		return g.report
	}
	r := &Group{
		Name: g.name, InCluster: g.inCluster, Total: g.counters.total, Causes: g.counters.causes, Durations: g.counters.durations,
		Moved: g.counters.moved, Generation: g.generation, Open: g.open, EmptiedAt: g.emptiedAt, LastCommit: lastCommit,
	}
	for _, t := range g.history {
		r.Recent = append(r.Recent, t.rebalance)
	}
	slices.SortStableFunc(r.Recent, func(a, b *Rebalance) int { return a.Time().Compare(b.Time()) })
	r.Timeouts = slices.SortedFunc(maps.Values(g.timeouts), func(a, b Timeouts) int { return strings.Compare(a.Member.ID, b.Member.ID) })
	for i := range r.Timeouts {
		if r.Timeouts[i].Session == 0 {
			r.Timeouts[i].Session = g.session
		}
	}
	if g.statics != nil {
		r.Static = new(g.statics.Static)
	}
	g.report, g.stale = r, false
	return r
}
