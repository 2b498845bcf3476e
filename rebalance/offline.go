package rebalance

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// zoneStep divides every difference between time zones, and zoneReach is the largest.
	zoneStep  = 15 * time.Minute
	zoneReach = 26 * time.Hour
	// coincidence is how close two logs' accounts must be to suggest that they are of one rebalance.
	coincidence = 10 * time.Second
	// zoneSample is how many of a log's accounts vote on its zone.
	zoneSample = 64
)

// NewOffline returns a fold for logs of the past: Add every event, then Flush.
func NewOffline() *Fold {
	f := New(time.Time{})
	f.offline = true
	return f
}

// Flush returns every rebalance of an offline fold, oldest first, finished or
// not. Lines whose group cannot be told make rebalances with an empty Group.
func (f *Fold) Flush() []*Rebalance {
	lost := f.losses()
	for i := range f.homeless {
		e := &f.homeless[i].event
		if e.Group, _ = f.homeOf(e); e.Group == "" {
			e.Group, _ = lost.groupOf(e)
		}
	}
	named := len(f.groups) > 0
	for i := range f.homeless {
		// A broker names no group when it fences, which is worth a rebalance only in an excerpt with nothing else.
		if e := &f.homeless[i].event; e.Group != "" || e.Source != BrokerLog || !named {
			f.addLogged(e)
		}
	}
	f.homeless = nil
	groups := slices.SortedFunc(maps.Values(f.groups), func(a, b *group) int { return cmp.Compare(a.name, b.name) })
	alignZones(groups)
	all := []*Rebalance{}
	for _, g := range groups {
		slices.SortStableFunc(g.moves, func(a, b claim) int { return a.at.Compare(b.at) })
		for _, e := range g.merge() {
			all = append(all, g.summarize(e))
		}
	}
	slices.SortStableFunc(all, func(a, b *Rebalance) int { return a.Time().Compare(b.Time()) })
	return all
}

// sighting is an account with its group.
type sighting struct {
	*account
	group *group
}

// landmarks has the times of the accounts whose zone is settled.
type landmarks struct {
	generations map[landmark]time.Time
	moments     map[landmark]bool
}

type landmark struct {
	group *group
	value int64
}

func moment(s sighting, shift time.Duration) landmark {
	return landmark{s.group, s.to.Add(shift).Unix() / int64(coincidence/time.Second)}
}

func (l landmarks) add(s sighting) {
	if s.numbered() {
		l.generations[landmark{s.group, int64(s.last)}] = s.to
	}
	for _, shift := range []time.Duration{-coincidence / 2, coincidence / 2, s.from.Sub(s.to)} {
		l.moments[moment(s, shift)] = true
	}
}

// alignZones shifts each log that gives no zone so that its rebalances fall on those of the others.
func alignZones(groups []*group) {
	known := landmarks{map[landmark]time.Time{}, map[landmark]bool{}}
	zoneless := map[memberKey][]sighting{}
	for _, g := range groups {
		for _, a := range g.accounts {
			if key := logKey(a.speaker.file, a.speaker.process); a.noZone && !a.to.IsZero() {
				zoneless[key] = append(zoneless[key], sighting{a, g})
			} else if !a.to.IsZero() {
				known.add(sighting{a, g})
			}
		}
	}
	// Brokers go first: their logs have the most to align the others with.
	for _, key := range slices.SortedFunc(maps.Keys(zoneless), func(a, b memberKey) int {
		return cmp.Or(cmp.Compare(zoneless[a][0].source, zoneless[b][0].source), cmp.Compare(a.value, b.value))
	}) {
		shift := known.shiftOf(zoneless[key])
		for _, s := range zoneless[key] {
			s.shift(shift)
			known.add(s)
		}
	}
}

func (l landmarks) shiftOf(log []sighting) time.Duration {
	votes := map[time.Duration]int{}
	for _, s := range log {
		if at, shared := l.generations[landmark{s.group, int64(cmp.Or(s.last, s.guess))}]; shared {
			if shift := at.Sub(s.to).Round(zoneStep); (at.Sub(s.to) - shift).Abs() < time.Minute {
				votes[shift]++
			}
		}
	}
	// Without generations only a coincidence of most of the log counts.
	if sample := log[:min(len(log), zoneSample)]; len(votes) == 0 {
		for shift := -zoneReach; shift <= zoneReach; shift += zoneStep {
			var hits int
			for _, s := range sample {
				if l.moments[moment(s, shift)] {
					hits++
				}
			}
			if 2*hits >= len(sample) || shift == 0 {
				votes[shift] = hits
			}
		}
	}
	return slices.MaxFunc(slices.Collect(maps.Keys(votes)), func(a, b time.Duration) int {
		return cmp.Or(cmp.Compare(votes[a], votes[b]), cmp.Compare(b.Abs(), a.Abs()), cmp.Compare(a, b))
	})
}

func (a *account) shift(by time.Duration) {
	times := []*time.Time{&a.start, &a.end, &a.from, &a.to}
	for i := range a.claims {
		times = append(times, &a.claims[i].at)
	}
	for _, at := range times {
		if !at.IsZero() {
			*at = at.Add(by)
		}
	}
}
