package rebalance

import (
	"slices"
	"time"

	"lagscope/collector/snapshot"
)

const (
	// sameBreath is the most time between lines that a process writes about one step.
	sameBreath = 2 * time.Second
	// trailing is how long after its round a client may still log taking up partitions.
	trailing = 10 * time.Second
	// maxRound is the longest silence within one round of a log.
	maxRound = 10 * time.Minute
)

// speaker is a process that logs, or one client in it.
type speaker struct{ file, process, client string }

// log is the witness that follows one speaker's lines about one group.
type log struct {
	speaker speaker
	// last is its latest account of a round, and parting that of its departure, until it is back.
	last, parting *account
	// generation is the last that it named; member is false once it has left that behind.
	generation int32
	member     bool
	// classic is true once it has logged a join phase. A KIP-848 member skips epochs in silence.
	classic bool
	// hint is a cause that waits for something to explain.
	hint  claim
	heard time.Time
}

func claimOf(e *Event) claim {
	return claim{cause: e.Cause, member: e.Member, at: e.At, source: e.Source, vague: e.Vague, line: e.Evidence}
}

func (g *group) logged(e *Event) {
	who := speaker{file: e.Evidence.File, process: e.Process}
	if e.Source == ClientLog {
		who.client = e.Member.ClientID
	}
	w := g.logs[who]
	if !g.fold.offline && (len(g.accounts) >= maxAccounts || g.fold.accounts >= maxAllAccounts || w == nil && len(g.logs) >= maxSpeakers) {
		g.fold.refused++
		return
	}
	if w == nil {
		if g.logs == nil {
			g.logs = map[speaker]*log{}
		}
		w = &log{speaker: who}
		g.logs[who] = w
	}
	w.heard, g.dirty = g.fold.now, true
	g.statesFollowUps = g.statesFollowUps || e.FollowUp == IsFollowUp
	if e.Assignor != "" {
		g.assignor = e.Assignor
	}
	switch {
	case e.Kind == CoordinatorLost:
		g.lostTouch(w, e)
	case e.Kind == InstanceFenced:
		// A process that is refused on its way in has changed nothing.
		if a := w.last; e.Source == ClientLog && a != nil && a.open && a.arrival() && !a.joined {
			a.void, a.open = true, false
		}
		e.Cause = Fenced
		g.countConflict(e.Member.InstanceID, e.At)
		g.doubt(w, e)
	case e.Source == BrokerLog:
		g.brokerSaid(w, e)
	default:
		g.clientSaid(w, e)
	}
	g.remember(e.Member)
}

// lostTouch keeps a lost coordinator as the cause of last resort for the next rebalance.
func (g *group) lostTouch(w *log, e *Event) {
	lost := claim{cause: CoordinatorChanged, at: e.At, source: e.Source, line: e.Evidence}
	if e.Cause != "" {
		w.hint = claimOf(e)
		g.doubt(w, e)
	}
	// A client gives up its coordinator when its session runs out. Only the cluster could say that it was not evicted.
	if g.fold.offline && w.hint.cause == SessionTimeout && within(sameBreath, w.hint.at, e.At) {
		lost = w.hint
	}
	// With no time, only the next round of the same log can be its result.
	if e.At.IsZero() {
		w.hint = lost
	}
	g.coordinatorLost(lost)
}

func (g *group) newLogged(w *log, e *Event) *account {
	a := g.newAccount(e.Source)
	a.speaker, a.noZone = w.speaker, e.NoZone
	return a
}

// hear adds what a line says beside its kind.
func (g *group) hear(a *account, e *Event) {
	a.cover(e.At)
	a.heard = g.fold.now
	if e.Assignor != "" {
		a.assignor = e.Assignor
	}
	if len(a.lines) < MaxListed && !slices.Contains(a.lines, e.Evidence) {
		a.lines = append(a.lines, e.Evidence)
	}
	if e.Cause != "" {
		a.add(claimOf(e))
	}
}

func (a *account) add(c claim) {
	repeated := slices.ContainsFunc(a.claims, func(old claim) bool {
		return old.cause == c.cause && old.member == c.member && old.vague == c.vague
	})
	if !repeated && len(a.claims) < 2*MaxListed {
		a.claims = append(a.claims, c)
	}
}

// doubt files a line that reports trouble, which may have passed without a rebalance.
func (g *group) doubt(w *log, e *Event) {
	a := g.newLogged(w, e)
	a.open, a.doubtful, a.start = false, true, e.At
	g.hear(a, e)
}

// within reports whether a line comes no later than a limit after another. Lines with no time always do.
func within(limit time.Duration, earlier, later time.Time) bool {
	return earlier.IsZero() || later.IsZero() || later.Sub(earlier) <= limit
}

// brokerSaid follows a coordinator. It names a member just before the round that this causes.
func (g *group) brokerSaid(w *log, e *Event) {
	if e.Kind == Arrived {
		e.Cause = MemberJoined
	}
	a := w.last
	if !continuesBroker(a, e) {
		if a != nil {
			a.open = false
		}
		a = g.newLogged(w, e)
		a.open, w.last = false, a
	}
	opening := !a.numbered()
	a.number(e.Generation)
	g.hear(a, e)
	// In a KIP-848 group, a classic member "joins" each time it is to change partitions.
	a.doubtful = !a.numbered() && !slices.ContainsFunc(a.claims, func(c claim) bool { return c.cause.Departure() })
	switch e.Kind {
	case Started:
		if a.open = true; opening {
			a.start, a.followUp, a.rejoiner = e.At, e.FollowUp, e.Member
		}
		// A leader's rejoining is logged in the same words whatever made it.
		if opening && e.Vague && e.Cause == MetadataChanged {
			a.followUp = max(a.followUp, MaybeFollowUp)
		}
	case Joined:
		a.open, a.joined = true, true
	case Synced:
		a.open, a.end = false, e.At
	case EpochBumped:
		a.start, a.kind = e.At, snapshot.Consumer
	default:
		a.start = earlier(a.start, e.At)
	}
}

func continuesBroker(a *account, e *Event) bool {
	switch {
	case a == nil:
		return false
	case a.doubtful && a.arrival() && (e.Kind == Arrived || e.Kind == Departed):
		return false
	case !a.numbered():
		return within(sameBreath/2, a.to, e.At) || (e.Kind == Joined || e.Kind == Synced) && within(maxRound, a.to, e.At)
	case !a.open || e.Kind == EpochBumped:
		return false
	case e.Generation <= 0:
		return within(maxRound, a.to, e.At)
	}
	// A new round before the last was synced cuts that one short.
	return e.Generation == a.last || e.Generation == a.last+1 && a.joined
}

func (g *group) clientSaid(w *log, e *Event) {
	switch e.Kind {
	case Stated:
		if w.hint = claimOf(e); w.last != nil && w.last.open {
			w.last.add(w.hint)
		}
	case Departed:
		g.clientDeparted(w, e)
	case Arrived:
		if a := w.last; a != nil && a.open && !a.arrival() && !within(trailing, a.to, e.At) {
			a.open = false // of a process that died
		}
		e.Cause, w.member = MemberJoined, false
		g.clientRound(w, e).guess = 0
	case Started:
		// A member that is out still gives up its partitions.
		if w.parting == nil || w.last != nil && w.last.open {
			a := g.clientRound(w, e)
			if !a.joined {
				a.followUp = max(a.followUp, e.FollowUp)
			}
			if e.Generation > 0 && !a.numbered() {
				a.guess = e.Generation
			}
		}
	case Joined, Synced, Assigned:
		g.clientProgressed(w, e)
	}
}

func (a *account) arrival() bool { return a.says(MemberJoined) }

func (a *account) says(cause Cause) bool {
	return slices.ContainsFunc(a.claims, func(c claim) bool { return c.cause == cause })
}

// clientRound adds a line to the client's open round, or to a new one.
func (g *group) clientRound(w *log, e *Event) *account {
	a := w.last
	if a == nil || !a.open || !within(maxRound, a.to, e.At) {
		if a != nil {
			a.open = false
		}
		a = g.newLogged(w, e)
		if w.last = a; w.member && w.generation > 0 && (w.classic || e.At.IsZero()) {
			a.guess = w.generation + 1
		}
		if e.Kind == Started || e.Kind == Arrived || e.Kind == Departed {
			a.start = e.At
		}
		if w.hint.cause != "" && (!w.hint.cause.Departure() || e.At.IsZero() && e.Kind == Started) && within(time.Minute, w.hint.at, e.At) {
			a.add(w.hint)
		}
	}
	g.hear(a, e)
	return a
}

func (g *group) clientDeparted(w *log, e *Event) {
	if e.Cause == "" {
		e.Cause = MemberRemoved
	}
	if a := w.parting; a != nil && (a.claims[0].member.mayBe(e.Member) || e.Cause.Eviction()) && within(maxRound, a.to, e.At) && !a.timesOutAgain(e) {
		// Closing after an eviction explains nothing.
		if e.Cause.Eviction() || within(sameBreath, a.to, e.At) {
			a.add(claimOf(e))
		}
		return
	}
	if a := w.last; a != nil && (a.joined || a.arrival()) {
		a.open = false
	}
	// A closing member gives up its partitions first, which looked like the start of a round.
	a := g.clientRound(w, e)
	if e.Cause == MemberRemoved && w.hint.cause.Departure() && within(maxRound, w.hint.at, e.At) {
		a.add(w.hint)
	}
	a.claims = slices.DeleteFunc(a.claims, func(c claim) bool { return !c.cause.Departure() })
	a.add(claimOf(e))
	a.open, a.parting, a.followUp = false, true, NoFollowUp
	w.parting, w.member, w.hint = a, false, claim{}
}

// timesOutAgain tells a second time-out from an echo of the first. Unless asked
// to, librdkafka logs neither the rejoining between the two nor its member ID.
func (a *account) timesOutAgain(e *Event) bool {
	if e.Cause != MaxPollInterval && e.Cause != SessionTimeout || !a.says(MaxPollInterval) && !a.says(SessionTimeout) {
		return false
	}
	if e.At.IsZero() {
		return e.Member.ID == ""
	}
	return !within(sameBreath, a.to, e.At)
}

func (g *group) clientProgressed(w *log, e *Event) {
	last := w.last
	w.classic = w.classic || e.Kind == Joined
	if last != nil && e.Kind == Synced && e.Generation > 0 && !last.numbered() && !last.end.IsZero() && within(sameBreath, last.to, e.At) {
		last.open = true // a KIP-848 member takes up its partitions before it names the epoch
	}
	idle := last == nil || !last.open
	switch {
	case e.Generation > 0 && e.Generation == w.generation && (idle || !last.numbered()) && (w.member || e.Member.InstanceID != ""):
		// The same generation again: a static member is back, or this is a further step.
		if !idle && last.followUp == NoFollowUp {
			last.void, last.open = true, false
		}
		w.member, w.parting = true, nil
		return
	case e.Generation <= 0 && e.Kind != Joined && idle && last != nil && (w.parting != nil || within(trailing, last.to, e.At)):
		return
	case e.Kind == Assigned && w.generation > 0 && (idle || !last.joined):
		// A cooperative member asks for the next round before it takes up this one's partitions.
		return
	}
	if !idle && last.numbered() && e.Generation > 0 && (e.Generation < last.last || e.Generation > last.last+1) {
		last.open = false
	}
	a := g.clientRound(w, e)
	if _, familiar := g.names[e.Member.ID]; w.parting != nil && !familiar {
		a.add(claim{cause: MemberJoined, member: e.Member, at: a.from, source: ClientLog, line: e.Evidence})
	}
	for i := range a.claims {
		a.claims[i].member = e.Member.completedBy(a.claims[i].member)
	}
	a.number(e.Generation)
	a.trails = !w.classic && !a.arrival()
	a.joined, w.member, w.parting, w.hint = true, true, nil, claim{}
	if e.Generation > 0 {
		w.generation = e.Generation
	}
	if e.Kind != Joined {
		a.open, a.end = false, e.At
	}
}
