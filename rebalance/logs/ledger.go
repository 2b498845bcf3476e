package logs

import (
	"maps"
	"slices"
	"strings"
	"time"

	"lagscope/collector/snapshot"
	"lagscope/rebalance/logs/parse"
)

const (
	// maxStrangers bounds the groups that only logs have named; ten times as many in logs of the past.
	maxStrangers = 1000
	// The settings of so many clients are kept.
	maxClients, maxClientsOfGroup = 5000, 100
	// forgetAfter is how long a group or a client outlives its absence from the cluster.
	forgetAfter = 10 * time.Minute
)

// A ledger keeps each group's counts and settings.
type ledger struct {
	groups  map[string]*account
	cluster *snapshot.Cluster
	// room is how many more groups that the cluster lacks may be kept.
	room    int
	clients int
	// built is the last report; nil after a change.
	built []GroupReport
}

type account struct {
	GroupReport
	seen time.Time
	// clients is oldest first. Their settings may still grow, so the report has copies.
	clients []keptClient
	stale   bool
}

type keptClient struct {
	Client
	seen time.Time
}

func newLedger(offline bool) ledger {
	l := ledger{groups: map[string]*account{}, cluster: &snapshot.Cluster{}, room: maxStrangers}
	if offline {
		l.room *= 10
	}
	return l
}

// open returns a group's account, or nil if there is no room for it.
func (l *ledger) open(group string, now time.Time) *account {
	if l.groups[group] == nil {
		if l.cluster.Group(group) == nil {
			if l.room <= 0 {
				return nil
			}
			l.room--
		}
		l.groups[group] = &account{GroupReport: GroupReport{Name: group}, seen: now}
	}
	l.built = nil
	return l.groups[group]
}

// tallyOf returns what a client's message adds to, or nil.
func tallyOf(group *GroupReport, m *parse.Message) *Tally {
	switch {
	case m.Kind == parse.CommitFailed:
		return &group.FailedCommits
	case m.Kind == parse.Lost:
		return &group.LostPartitions
	case m.Kind == parse.OutOfRange:
		return &group.OutOfRangeResets
	case m.Why == parse.Fenced:
		return &group.Fencings
	case m.Why == parse.Coordinator, m.Why == parse.Silence:
		return &group.CoordinatorLosses
	}
	return nil
}

func (l *ledger) count(group string, m *parse.Message, at time.Time) bool {
	a := l.open(group, at)
	if a == nil {
		return false
	}
	tally, more := tallyOf(&a.GroupReport, m), 1
	if m.Kind == parse.Lost {
		more = m.Partitions
	}
	if more > 0 {
		*tally = Tally{tally.Count + uint64(more), at}
	}
	return true
}

// keep puts a client's settings in place of its last ones or, at a limit, of the group's oldest.
func (l *ledger) keep(group string, client Client, now time.Time) bool {
	a := l.open(group, now)
	if a == nil {
		return false
	}
	replaced := slices.IndexFunc(a.clients, func(c keptClient) bool { return c.ID == client.ID })
	switch {
	case replaced >= 0 && client.At.Before(a.clients[replaced].At) && !client.At.IsZero():
		return true // files are not read in the order of time
	case replaced >= 0:
		a.clients = slices.Delete(a.clients, replaced, replaced+1)
	case len(a.clients) < maxClientsOfGroup && l.clients < maxClients:
		l.clients++
	case len(a.clients) > 0:
		a.clients = slices.Delete(a.clients, 0, 1)
	default:
		return false
	}
	a.clients = append(a.clients, keptClient{client, now})
	return true
}

// touch says that some settings of a group have changed.
func (l *ledger) touch(group string) {
	if a := l.groups[group]; a != nil {
		a.stale, l.built = true, nil
	}
}

func (l *ledger) observe(cluster *snapshot.Cluster) {
	l.cluster, l.room, l.clients = cluster, maxStrangers, 0
	for name, a := range l.groups {
		switch group := cluster.Group(name); {
		case group != nil:
			if a.seen = cluster.At; a.forgetClients(group, cluster.At) {
				l.touch(name)
			}
		case cluster.Up && cluster.At.Sub(a.seen) > forgetAfter:
			delete(l.groups, name)
			l.built = nil
			continue
		default:
			l.room--
		}
		l.clients += len(a.clients)
	}
}

// forgetClients drops the settings of clients that others have replaced. An empty
// group keeps them, since they say what its next start will do.
func (a *account) forgetClients(group *snapshot.Group, now time.Time) (changed bool) {
	before := len(a.clients)
	for i, client := range a.clients {
		if len(group.Members) == 0 || client.ID == "" || slices.ContainsFunc(group.Members, func(m snapshot.Member) bool { return m.ClientID == client.ID }) {
			a.clients[i].seen = now
		}
	}
	a.clients = slices.DeleteFunc(a.clients, func(c keptClient) bool { return now.Sub(c.seen) > forgetAfter })
	return len(a.clients) != before
}

func (l *ledger) report() []GroupReport {
	if l.built != nil {
		return l.built
	}
	l.built = make([]GroupReport, 0, len(l.groups))
	for _, name := range slices.Sorted(maps.Keys(l.groups)) {
		a := l.groups[name]
		if a.stale {
			a.stale, a.Clients = false, nil
			for _, kept := range a.clients {
				a.Clients = append(a.Clients, Client{kept.ID, kept.At, maps.Clone(kept.Settings)})
			}
			slices.SortFunc(a.Clients, func(a, b Client) int { return strings.Compare(a.ID, b.ID) })
		}
		l.built = append(l.built, a.GroupReport)
	}
	return l.built
}
