package rebalance

import (
	"slices"
	"time"
)

const (
	// maxHomeless bounds the lines that wait for their member to turn up in a group, for at most placeDelay.
	maxHomeless = 4096
	placeDelay  = 5 * time.Second
	// maxNames bounds the member IDs that are remembered from a group's logs.
	maxNames = 4096
	// uuidLength is that of the suffix that makes a classic member ID of a client ID.
	uuidLength = len("-00000000-0000-0000-0000-000000000000")
)

// homeless is a line that names no group.
type homeless struct {
	event Event
	since time.Time
}

// memberKey is one of a member's identifiers, or a log.
type memberKey struct {
	field byte
	value string
}

func keysOf(m Member) []memberKey {
	keys := []memberKey{{'m', m.ID}, {'i', m.InstanceID}, {'c', m.ClientID}}
	return slices.DeleteFunc(keys, func(k memberKey) bool { return k.value == "" })
}

func logKey(file, process string) memberKey { return memberKey{'f', file + "\x00" + process} }

// memberIndex gives the group that has an identifier, or nil if several have.
type memberIndex map[memberKey]*group

func (index memberIndex) add(key memberKey, g *group) {
	if other, taken := index[key]; taken && other != g {
		g = nil
	}
	index[key] = g
}

func (index memberIndex) addMember(m Member, g *group) {
	for _, key := range keysOf(m) {
		index.add(key, g)
	}
}

// members builds the index when it is needed, which it never is unless lines lack a group.
func (f *Fold) members() memberIndex {
	if f.index != nil {
		return f.index
	}
	f.index = memberIndex{}
	for _, g := range f.groups {
		for _, r := range []*roster{&g.describes.settled, g.describes.previous, g.records.current} {
			for i := 0; r != nil && i < len(r.Members); i++ {
				f.index.addMember(identify(&r.Members[i]), g)
			}
		}
		for _, a := range g.accounts {
			for _, d := range a.departures {
				f.index.addMember(identify(&d.member), g)
			}
		}
		for _, m := range g.names {
			f.index.addMember(m, g)
		}
		for who := range g.logs {
			f.index.addMember(Member{ClientID: who.client}, g)
			f.index.add(logKey(who.file, who.process), g)
		}
	}
	return f.index
}

// GroupOf returns the one group that is known to have the member.
func (f *Fold) GroupOf(m Member) (string, bool) {
	for _, key := range keysOf(m) {
		if g := f.members()[key]; g != nil {
			return g.name, true
		}
	}
	return "", false
}

// homeOf finds a line's group by its member, or else as the only one that its log speaks of.
func (f *Fold) homeOf(e *Event) (string, bool) {
	if name, found := f.GroupOf(e.Member); found {
		return name, true
	}
	if g := f.members()[logKey(e.Evidence.File, e.Process)]; g != nil && e.Source == ClientLog {
		return g.name, true
	}
	return "", false
}

// loserOf finds the group of a client ID that many groups share, such as a
// library's default: the only one that lost such a member at that time.
func (f *Fold) loserOf(e *Event) (name string, found bool) {
	if e.Kind != Departed || e.Member.ClientID == "" {
		return "", false
	}
	for g := range f.active {
		lost := g.lost(e)
		if lost && found {
			return "", false
		}
		if lost {
			name, found = g.name, true
		}
	}
	return name, found
}

func (g *group) lost(e *Event) bool {
	return slices.ContainsFunc(g.accounts, func(a *account) bool {
		return within(sameBreath, a.to, e.At) && within(placeDelay, e.At, a.from) &&
			slices.ContainsFunc(a.departures, func(d *departure) bool { return d.member.ClientID == e.Member.ClientID })
	})
}

// rehouse places the lines that have waited, and gives up on those that have waited too long.
func (f *Fold) rehouse() {
	f.homeless = slices.DeleteFunc(f.homeless, func(h homeless) bool {
		name, found := f.homeOf(&h.event)
		overdue := f.now.Sub(h.since) > placeDelay
		if !found && f.now.Sub(h.since) > placeDelay/2 {
			name, found = f.loserOf(&h.event)
		}
		if found {
			h.event.Group = name
			f.addLogged(&h.event)
		} else if overdue {
			f.unplaced++
		}
		return found || overdue
	})
}

// remember keeps what a line says of a member ID. A KIP-848 broker logs nothing else of a member.
func (g *group) remember(m Member) {
	if m.ID == "" {
		return
	}
	if g.names == nil || len(g.names) >= maxNames && !g.fold.offline {
		g.names = map[string]Member{}
	}
	g.names[m.ID] = g.names[m.ID].completedBy(m)
	if g.fold.index != nil {
		g.fold.index.addMember(m, g)
	}
}

// complete fills in a member from the logs' other lines, or from its ID.
func (g *group) complete(m Member) Member {
	m = m.completedBy(g.names[m.ID])
	cut := len(m.ID) - uuidLength
	// A static member's ID starts with its instance ID instead.
	if m.ClientID == "" && m.InstanceID == "" && cut > 0 && m.ID[cut] == '-' && m.ID[cut+9] == '-' && m.ID[cut+24] == '-' {
		m.ClientID = m.ID[:cut]
	}
	return m
}
