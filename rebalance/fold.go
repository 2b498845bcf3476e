// Package rebalance folds evidence from the cluster and from logs into
// rebalances. It does no I/O and reads no clock.
//
// Each witness of a group turns its own events, which come in order, into
// accounts: the offsets topic in recorded.go, the state watch and the polls in
// described.go, each log in logged.go. merge.go sorts all recent accounts into
// episodes, afresh whenever one changes, so that the order between witnesses
// does not matter. cause.go and summary.go make a Rebalance of an episode, and
// count.go counts each once.
package rebalance

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"lagscope/collector/snapshot"
)

// What the fold remembers is bounded by these.
const (
	// MaxHistory is the most rebalances kept in all, MaxGroupHistory for one group, and HistoryAge for how long.
	MaxHistory      = 5000
	MaxGroupHistory = 250
	HistoryAge      = 7 * 24 * time.Hour
	trimmedHistory  = MaxHistory * 19 / 20
	// MaxLogGroups is the most groups that may be known from logs alone. Each is dropped after logGroupAge of silence.
	MaxLogGroups = 500
	logGroupAge  = time.Hour
	maxNameBytes = 1024
	// Log events are refused beyond these.
	maxAccounts    = 4096
	maxAllAccounts = 32768
	maxSpeakers    = 2048
)

// Fold turns events into rebalances. It is not safe for concurrent use.
type Fold struct {
	offline    bool
	start, now time.Time
	cluster    *snapshot.Cluster
	// live has, for each source that delivers, since when.
	live map[Source]time.Time
	// unwatched has the brokers whose groups can rebalance for long without being listed.
	unwatched map[int32]bool
	// deleted has the topics that have lately gone from the polls, and since when.
	deleted map[string]time.Time
	// lostAt is when a group last went that a failure may only have hidden.
	lostAt time.Time
	groups map[string]*group
	// active has the groups with accounts or news, so that Advance need not visit the others.
	active   map[*group]struct{}
	homeless []homeless
	index    memberIndex

	// originMillis lies before every commit; committer and committed are where the last one went.
	originMillis int64
	committer    *group
	committed    *topicMarks

	logGroups, accounts, remembered int
	unplaced, refused, skipped      uint64

	changed, counted, polledSinceReport bool
	sorted                              []*group // nil after groups came or went
	settled                             []*Rebalance
	questions                           []Question
}

// New returns a fold for a running exporter. What began before start does not count.
func New(start time.Time) *Fold {
	return &Fold{
		start: start, now: start, originMillis: start.Add(-time.Hour).UnixMilli(), cluster: &snapshot.Cluster{},
		live: map[Source]time.Time{}, unwatched: map[int32]bool{}, deleted: map[string]time.Time{},
		groups: map[string]*group{}, active: map[*group]struct{}{},
	}
}

// SetLive says whether a source delivers. While the offsets topic does, it alone decides what counts.
func (f *Fold) SetLive(source Source, live bool, at time.Time) {
	if live == f.isLive(source) {
		return
	}
	f.changed = true
	if live {
		f.live[source] = at
	} else {
		delete(f.live, source)
	}
	if source != OffsetsTopic {
		return
	}
	f.committer = nil
	for _, g := range f.groups {
		g.commits, g.dirty = nil, true
		if live {
			continue
		}
		// Records may be missed, so the replay starts again from a description.
		if g.records.open != nil {
			g.records.open.void = true
		}
		g.records = records{interrupted: true}
	}
}

// SetWatched says whether the state watch looks at a broker at least every MaxBlindness.
func (f *Fold) SetWatched(broker int32, watched bool) {
	if watched {
		delete(f.unwatched, broker)
	} else {
		f.unwatched[broker] = true
	}
}

func (f *Fold) isLive(source Source) bool {
	_, live := f.live[source]
	return live
}

// recordsCover reports whether the offsets topic has been read without a break since a moment.
func (f *Fold) recordsCover(from time.Time) bool {
	return f.isLive(OffsetsTopic) && !from.Before(f.live[OffsetsTopic])
}

// Paused returns a coordinator's groups that wait for a follow-up round. That
// may be too short to be listed, so they must be described until it has come.
func (f *Fold) Paused(broker int32) (names []string) {
	for g := range f.active {
		if a := g.describes.open; a != nil && a.paused != nil && g.coordinator == broker {
			names = append(names, g.name)
		}
	}
	return names
}

// Skipped counts a record of the offsets topic that was not understood.
func (f *Fold) Skipped() { f.skipped++ }

// Add takes one piece of evidence.
func (f *Fold) Add(e Event) {
	if e.Source == BrokerLog || e.Source == ClientLog {
		f.addLine(&e)
		return
	}
	g := f.clusterGroup(e.Group)
	switch e.Kind {
	case Listed:
		g.listed(&e)
	case Described:
		g.described(&e)
	default:
		g.recorded(&e)
	}
	g.heard = f.now
	if g.stale {
		f.active[g] = struct{}{}
	}
}

func (f *Fold) addLine(e *Event) {
	switch {
	case f.offline:
	case e.At.IsZero():
		e.At = cmp.Or(e.Received, f.now)
	case e.NoZone:
		e.At = e.At.Add(cmp.Or(e.Received, f.now).Sub(e.At).Round(zoneStep))
	}
	if !f.offline && e.At.Before(f.start) {
		return
	}
	if e.Group == "" && !f.offline && len(f.homeless) == 0 {
		e.Group, _ = f.homeOf(e)
	}
	switch {
	case e.Group != "":
		f.addLogged(e)
	case f.offline || len(f.homeless) < maxHomeless:
		f.homeless = append(f.homeless, homeless{*e, f.now})
	default:
		f.unplaced++
	}
}

func (f *Fold) addLogged(e *Event) {
	g := f.groups[e.Group]
	if g == nil {
		if !f.offline && (f.logGroups >= MaxLogGroups || len(e.Group) > maxNameBytes) {
			f.refused++
			return
		}
		g = f.newGroup(e.Group)
		f.logGroups++
	}
	if !g.inCluster {
		g.heard = f.now
	}
	if f.index != nil {
		f.index.add(logKey(e.Evidence.File, e.Process), g)
	}
	g.logged(e)
	f.active[g] = struct{}{}
}

func (f *Fold) newGroup(name string) *group {
	g := &group{fold: f, name: name, coordinator: noCoordinator, stale: true, unbornAt: f.cluster.LastComplete}
	g.born = g.unbornAt.After(f.lostAt)
	f.groups[name], f.sorted, f.committer, f.changed = g, nil, nil, true
	return g
}

func (f *Fold) clusterGroup(name string) *group {
	g := f.groups[name]
	if g == nil {
		g = f.newGroup(name)
	} else if !g.inCluster {
		f.logGroups--
	}
	g.stale, g.inCluster = g.stale || !g.inCluster, true
	return g
}

// Observe takes a poll: its descriptions as events, and which groups there are.
func (f *Fold) Observe(cluster *snapshot.Cluster) {
	began := cluster.At.Add(-cluster.Duration)
	f.noteDeleted(cluster)
	for _, polled := range cluster.Groups {
		g := f.clusterGroup(polled.Name)
		if polled.Described == snapshot.Fresh {
			g.described(&Event{Source: Poll, Kind: Described, At: polled.At, After: began, Description: &polled.Description})
		}
		if g.statics != nil {
			g.noteSilent(polled)
		}
	}
	f.cluster, f.index, f.committer, f.polledSinceReport = cluster, nil, nil, true
	for _, g := range f.groups {
		g.expire()
		f.changed = f.changed || g.stale
		if cluster.Group(g.name) == nil {
			f.dropIfGone(g, began)
		}
	}
}

// dropIfGone takes a group that a poll did not find.
func (f *Fold) dropIfGone(g *group, pollBegan time.Time) {
	if !g.inCluster {
		if f.now.Sub(g.heard) > logGroupAge && len(g.accounts) == 0 {
			f.logGroups--
			f.drop(g)
		}
		return
	}
	if !g.heard.Before(pollBegan.Add(-recordsDelay)) || !f.cluster.Up {
		return
	}
	if open := g.describes.open; open != nil {
		g.closeDescribed(&roster{Type: open.kind, At: f.cluster.At})
		g.dirty = true
	}
	g.describes, g.floor, g.generation = describes{}, 0, 0
	g.born, g.unbornAt = !f.cluster.LastComplete.Before(pollBegan), pollBegan
	if !g.born {
		f.lostAt = pollBegan
	}
	if len(g.accounts) == 0 {
		f.drop(g)
	}
}

func (f *Fold) drop(g *group) {
	delete(f.groups, g.name)
	delete(f.active, g)
	f.remembered -= len(g.history)
	f.sorted, f.changed = nil, true
}

// expire forgets what has aged since the last poll.
func (g *group) expire() {
	now := g.fold.now
	g.expireCommits()
	maps.DeleteFunc(g.logs, func(_ speaker, w *log) bool { return now.Sub(w.heard) > logGroupAge })
	if len(g.logs) == 0 {
		g.names = nil
	}
	for len(g.history) > 0 && now.Sub(g.history[0].at) > HistoryAge {
		g.forgetOldest()
	}
}

func (g *group) forgetOldest() {
	if t := g.history[0]; !t.settled {
		t.at, t.awaiting = time.Time{}, false
		g.settle(t)
	}
	g.history, g.stale = slices.Delete(g.history, 0, 1), true
	g.fold.remembered--
}

// Progress is what one Advance brought.
type Progress struct {
	// Changed is true if a Report would differ from the last in more than commit times and the fold's own counts.
	Changed bool
	// Counted is true if it would have a further rebalance.
	Counted bool
	// Settled has each rebalance once, when its cause is counted.
	Settled   []*Rebalance
	Questions []Question
}

// Advance moves the clock. It is to be called several times a second, and visits only groups with news.
func (f *Fold) Advance(now time.Time) Progress {
	f.now = later(f.now, now)
	f.rehouse()
	for g := range f.active {
		g.advance()
		for len(g.history) > MaxGroupHistory {
			g.forgetOldest()
		}
		f.changed = f.changed || g.stale
		if len(g.accounts) == 0 {
			delete(f.active, g)
		}
	}
	if f.remembered > MaxHistory {
		f.trimHistory()
	}
	progress := Progress{f.changed, f.counted, f.settled, f.questions}
	slices.SortStableFunc(progress.Settled, func(a, b *Rebalance) int { return a.Time().Compare(b.Time()) })
	f.settled, f.questions = nil, nil
	return progress
}

// trimHistory takes from the noisiest groups first. It visits every group, so it makes room for many more.
func (f *Fold) trimHistory() {
	for limit := MaxGroupHistory - 1; f.remembered > trimmedHistory; limit = limit * 7 / 8 {
		for _, g := range f.groups {
			for len(g.history) > limit && f.remembered > trimmedHistory {
				g.forgetOldest()
			}
		}
	}
}

// Report returns the present state.
func (f *Fold) Report() *Report {
	if f.sorted == nil {
		f.sorted = slices.SortedFunc(maps.Values(f.groups), func(a, b *group) int { return cmp.Compare(a.name, b.name) })
	}
	report := &Report{
		Groups: make([]*Group, len(f.sorted)), Live: slices.Sorted(maps.Keys(f.live)),
		Unplaced: f.unplaced, Refused: f.refused, SkippedRecords: f.skipped,
	}
	for i, g := range f.sorted {
		report.Groups[i] = g.snapshot()
	}
	f.changed, f.counted, f.polledSinceReport = false, false, false
	return report
}
