package rebalance

import (
	"slices"
	"sync"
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
			f.index.addMember(g.complete(m), g)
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

// loss is a member's going, as the cluster or a broker saw it.
type loss struct {
	at     time.Time
	member Member
	group  *group
}

// losses is ordered by time.
type losses []loss

func (f *Fold) losses() (all losses) {
	for g := range f.active {
		for _, a := range g.accounts {
			for _, d := range a.departures {
				all = append(all, loss{a.from, identify(&d.member), g})
			}
			for _, c := range a.claims {
				if a.source == BrokerLog && c.cause.Departure() {
					all = append(all, loss{c.at, g.complete(c.member), g})
				}
			}
		}
	}
	slices.SortFunc(all, func(a, b loss) int { return a.at.Compare(b.at) })
	return all
}

// groupOf places a departure whose client ID many groups share, such as a
// library's default, in the only group that lost such a member at that time.
func (all losses) groupOf(e *Event) (name string, found bool) {
	if e.Kind != Departed {
		return "", false
	}
	i, _ := slices.BinarySearchFunc(all, e.At.Add(-sameBreath), func(l loss, at time.Time) int { return l.at.Compare(at) })
	for _, l := range all[i:] {
		switch {
		case l.at.Sub(e.At) > placeDelay:
			return name, found
		case !l.member.mayBe(e.Member):
		case found && name != l.group.name:
			return "", false
		default:
			name, found = l.group.name, true
		}
	}
	return name, found
}

// rehouse places the lines that have waited, and gives up on those that have waited too long.
func (f *Fold) rehouse() {
	if len(f.homeless) == 0 {
		return
	}
	lost := sync.OnceValue(f.losses)
	f.homeless = slices.DeleteFunc(f.homeless, func(h homeless) bool {
		name, found := f.homeOf(&h.event)
		overdue := f.now.Sub(h.since) > placeDelay
		if !found && f.now.Sub(h.since) > placeDelay/2 {
			name, found = lost().groupOf(&h.event)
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

// remember keeps what a line says of a member, since a broker logs little more than its ID.
func (g *group) remember(m Member) {
	if g.names == nil || len(g.names) >= maxNames && !g.fold.offline {
		g.names = map[string]Member{}
	}
	if m.ID != "" {
		g.names[m.ID] = g.names[m.ID].completedBy(m)
	}
	if m.InstanceID != "" {
		g.names[m.InstanceID] = Member{InstanceID: m.InstanceID}
	}
	if g.fold.index != nil {
		g.fold.index.addMember(g.complete(m), g)
	}
}

// complete fills in a member from the logs' other lines, or from its ID. That of a
// classic member starts with its instance ID, or else its client ID.
func (g *group) complete(m Member) Member {
	m = m.completedBy(g.names[m.ID])
	cut := len(m.ID) - uuidLength
	if cut <= 0 || m.ID[cut] != '-' || m.ID[cut+9] != '-' || m.ID[cut+24] != '-' || m.InstanceID != "" {
		return m
	}
	if prefix := m.ID[:cut]; g.names[prefix].InstanceID == prefix {
		m.InstanceID = prefix
	} else if m.ClientID == "" {
		m.ClientID = prefix
	}
	return m
}
