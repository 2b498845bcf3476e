package rebalance

import (
	"cmp"
	"slices"
	"time"

	"lagscope/collector/snapshot"
)

const (
	// contestWindow is how long an instance ID's earlier holders are remembered.
	contestWindow = 5 * time.Minute
	// conflictEcho is for how long the sources go on reporting one conflict.
	conflictEcho = 10 * time.Second
	// overlap is too short for a process to stop and another to start.
	overlap = time.Second
	// leastSilence is the shortest silence for which a static member is called absent.
	leastSilence = 5 * time.Second
)

// statics follows a group's static members.
type statics struct {
	Static
	// holders has the recent holders of each instance ID, oldest first.
	holders map[string][]holder
}

type holder struct {
	Member
	since time.Time
}

func (g *group) makeStatic() *statics {
	if g.statics == nil {
		g.statics, g.stale = &statics{holders: map[string][]holder{}}, true
	}
	return g.statics
}

// countReplacements counts each new process once, whichever sources show it.
func (g *group) countReplacements(c change, at time.Time) {
	for _, r := range c.replaced {
		s, successor := g.makeStatic(), identify(&r.new)
		holders := s.holders[successor.InstanceID]
		if slices.ContainsFunc(holders, func(h holder) bool { return h.ID == successor.ID }) {
			continue
		}
		if len(holders) == 0 {
			holders = []holder{{identify(&r.old), at}}
		}
		if g.fights(holders, &r, at) {
			g.countConflict(successor.InstanceID, at)
		} else {
			s.Restarts++
		}
		s.holders[successor.InstanceID] = append(holders[max(len(holders)-MaxListed, 0):], holder{successor, at})
		g.stale = true
	}
}

// fights reports whether a process took the instance ID from one that is alive:
// another one that was committing a moment ago, or one that had taken it from this one.
func (g *group) fights(holders []holder, r *replacement, at time.Time) bool {
	isNew := func(h holder) bool { return h.ClientID == r.new.ClientID && h.Host == r.new.Host }
	if isNew(holders[len(holders)-1]) || r.old.Epoch == awayEpoch {
		return false
	}
	committed := g.activityOf(&r.old).committed
	return slices.ContainsFunc(holders, isNew) ||
		r.old.Host != r.new.Host && committed.Before(at) && at.Sub(committed) < overlap
}

func (g *group) countConflict(instance string, at time.Time) {
	s := g.makeStatic()
	same := instance == "" || s.Contested == "" || instance == s.Contested
	if s.Conflicts > 0 && same && at.Sub(s.ContestedAt).Abs() < conflictEcho {
		s.Contested = cmp.Or(s.Contested, instance)
	} else {
		s.Conflicts++
		s.Contested, s.ContestedAt = instance, at
	}
	g.stale = true
}

func (g *group) contested(instance string) bool {
	return g.statics != nil && g.statics.Contested == instance && g.fold.now.Sub(g.statics.ContestedAt) < contestWindow
}

// noteAway lists the members that told the coordinator that they were going, and drops those that are back.
func (g *group) noteAway(r *roster) {
	var absent []Absent
	for i := range r.Members {
		member := &r.Members[i]
		if member.InstanceID == "" {
			continue
		}
		known := g.makeStatic().absent(member.ID)
		if member.Epoch == awayEpoch && (known == nil || !known.Certain) {
			absent = append(absent, Absent{identify(member), r.At, member.Assignment, true})
		} else if known != nil && known.Certain == (member.Epoch == awayEpoch) {
			absent = append(absent, *known)
		}
	}
	g.setAbsent(absent)
}

func (s *statics) absent(id string) *Absent {
	if i := slices.IndexFunc(s.Absent, func(a Absent) bool { return a.Member.ID == id }); i >= 0 {
		return &s.Absent[i]
	}
	return nil
}

func (g *group) setAbsent(absent []Absent) {
	same := func(a, b Absent) bool { return a.Member == b.Member && a.Certain == b.Certain }
	if g.statics != nil && !slices.EqualFunc(g.statics.Absent, absent, same) {
		g.statics.Absent, g.stale = absent, true
	}
}

// noteSilent lists the static members that have broken their rhythm of commits.
func (g *group) noteSilent(polled *snapshot.Group) {
	s := g.statics
	for instance, holders := range s.holders {
		if g.fold.now.Sub(holders[len(holders)-1].since) > contestWindow {
			delete(s.holders, instance)
		}
	}
	if polled.Described != snapshot.Fresh || polled.Commits != snapshot.Fresh {
		return
	}
	if !g.fold.isLive(OffsetsTopic) {
		g.markPolled(polled)
	}
	absent := slices.DeleteFunc(slices.Clone(s.Absent), func(a Absent) bool { return !a.Certain })
	for i := range polled.Members {
		member := &polled.Members[i]
		if member.InstanceID == "" || member.Epoch == awayEpoch || polled.State != snapshot.Stable {
			continue
		}
		a, since := g.activityOf(member), g.describes.since
		// An owner that has just come in has had no time to commit.
		silence := polled.CommitsAt.Sub(a.committed)
		if a.rhythm > 0 && silence > max(leastSilence, 2*a.rhythm+lateBy) && !g.justArrived(member, since, a) && (a.steady() || waits(polled, i)) {
			absent = append(absent, Absent{identify(member), a.committed, member.Assignment, false})
		}
	}
	g.setAbsent(absent)
}

// justArrived reports whether a member got its partitions after their last commit, and too lately to judge.
func (g *group) justArrived(member *snapshot.Member, since time.Time, a activity) bool {
	previous := g.describes.previous
	if previous == nil || g.describes.at.Sub(since) > max(leastSilence, 2*a.rhythm+lateBy) {
		return false
	}
	return !slices.ContainsFunc(previous.Members, func(old snapshot.Member) bool {
		return old.ID == member.ID && slices.EqualFunc(old.Assignment, member.Assignment, samePartitions)
	})
}

// waits reports whether records wait on a member's partitions. A lag of 1 may be only a transaction marker.
func waits(polled *snapshot.Group, member int) bool {
	for _, topic := range polled.Topics {
		for _, p := range topic.Positions {
			if int(p.Owner) == member && p.Reading == snapshot.Fresh && p.Distance > 1 {
				return true
			}
		}
	}
	return false
}

// markPolled stands in for the offsets topic, at the pace of the polls.
func (g *group) markPolled(polled *snapshot.Group) {
	at := g.fold.toTicks(polled.CommitsAt.UnixMilli())
	for _, topic := range polled.Topics {
		name := topic.Topic.Name
		for _, p := range topic.Positions {
			if m := g.markOf(name, p.Partition); !p.Committed || m.at > 0 && m.offset == p.Commit {
				continue
			}
			if g.commits[name] == nil {
				g.addMarks(name)
			}
			g.commits[name].commit(p.Partition, p.Commit, at)
		}
	}
}
