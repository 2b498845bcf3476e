package logs

import (
	"maps"
	"slices"
	"time"

	"lagscope/rebalance"
	"lagscope/rebalance/logs/parse"
)

const (
	maxSpeakers = 20_000
	// speakerExpiry is long because a stable consumer says nothing.
	speakerExpiry = 7 * 24 * time.Hour
	// echo is how soon a client or its framework repeats an event in other words.
	echo = time.Second
	// closely is how many lines may lie between two about the same thing.
	closely = 50
)

// speakerKey names a process or, with consumer set, one of its consumers.
type speakerKey struct{ stream, origin, consumer string }

// A speaker is what a process or a consumer has said so far.
type speaker struct {
	heard time.Time

	// Of a process.
	group         string
	severalGroups bool
	namesClients  bool
	// said has the subjects on which its clients have spoken, and latest is the last line that named one.
	said    subject
	latest  *parse.Message
	held    *parse.Message
	heldIn  stream
	dump    *dump
	counted [3]counted // other trouble, failed commits, lost partitions

	// Of a consumer, or of a broker about one group.
	last     parse.Kind
	standing standing
	// arrival waits for a sign that the consumer has reached its group.
	arrival []rebalance.Event
	// unsettled is true from the start of a round to its end.
	unsettled bool
	memberID  string
	hash      string
	// reconciles is true under KIP-848, where epoch is the member's and revoked says what this step has done.
	reconciles, revoked bool
	epoch               int32
}

// standing is whether a consumer is in its group, by its own account.
type standing uint8

const (
	unheard standing = iota
	inside
	outside
	fenced
	manual // it assigns its own partitions
)

// counted is the last line that raised a count.
type counted struct {
	set       bool
	wording   int
	partition string
	at        time.Time
}

func (s *speaker) hear(m *parse.Message) {
	if m.Group != "" {
		s.severalGroups = s.severalGroups || s.group != "" && s.group != m.Group
		s.group = m.Group
		s.namesClients = s.namesClients || m.Client != ""
	}
}

func (s *speaker) onlyGroup() string {
	if s.severalGroups {
		return ""
	}
	return s.group
}

// A subject is a set of things that a client may log or not, by its version and its logger's level.
type subject uint8

const (
	rounds subject = 1 << iota
	arrivals
	losses
	evictions
	fencings
)

func subjectOf(m *parse.Message) subject {
	switch {
	case m.Kind == parse.Lost:
		return losses
	case m.Why == parse.NewMember:
		return arrivals
	case m.Why == parse.Evicted, m.Why == parse.PollTimeout:
		return evictions
	case m.Why == parse.Fenced:
		return fencings
	case slices.Contains([]parse.Kind{parse.Rejoining, parse.Joined, parse.Transition, parse.Assigned, parse.Revoked, parse.Stopped}, m.Kind):
		return rounds
	}
	return 0
}

// repeats reports whether a line is an echo on a subject that the process's clients log themselves.
func (s *speaker) repeats(m *parse.Message) bool {
	if !m.Echo {
		s.said |= subjectOf(m)
	}
	return m.Echo && s.said&subjectOf(m) != 0
}

// attribute gives an echo that names no client to the one that spoke last, as a stack trace follows its line.
func (s *speaker) attribute(m *parse.Message) {
	switch latest := s.latest; {
	case m.Client != "" && m.Group != "":
		s.latest = m
	case m.Echo && m.Client == "" && latest != nil && (m.Group == "" || m.Group == latest.Group) && s.namesClients:
		m.Group, m.Client, m.Instance = latest.Group, latest.Client, latest.Instance
		if m.Stamp.Detail == parse.NoTime && m.Line-latest.Line <= closely {
			m.Stamp = latest.Stamp
		}
	}
}

// repeatsCount reports whether a failure has been counted already: one failed commit
// is logged in several wordings, and by franz-go once for each partition.
func (s *speaker) repeatsCount(m *parse.Message, at time.Time) bool {
	if m.Kind == parse.OutOfRange {
		return false
	}
	last := &s.counted[0]
	if i := slices.Index([]parse.Kind{parse.CommitFailed, parse.Lost}, m.Kind); i >= 0 {
		last = &s.counted[1+i]
	}
	if last.set && at.Sub(last.at).Abs() <= echo && (m.Wording != last.wording || m.Partition != last.partition) {
		return true
	}
	*last = counted{true, m.Wording, m.Partition, at}
	return false
}

// A dump is the settings of a consumer that is starting.
type dump struct {
	client Client
	kept   bool
}

// add lets the first value stand, since nothing marks the end of a dump.
func (d *dump) add(settings map[string]string) {
	for key, value := range settings {
		if d.client.Settings[key] == "" && value != "null" {
			d.client.Settings[key] = value
		}
	}
}

type speakers struct {
	// When recent is half the limit it replaces older, so a flood costs no search for the oldest.
	recent, older map[speakerKey]*speaker
	waiting       []*speaker
}

func newSpeakers() speakers { return speakers{recent: map[speakerKey]*speaker{}} }

func (all *speakers) get(key speakerKey, now time.Time) *speaker {
	s := all.recent[key]
	if s == nil {
		if s = all.older[key]; s == nil {
			s = &speaker{}
		}
		if len(all.recent) >= maxSpeakers/2 {
			all.older, all.recent = all.recent, map[speakerKey]*speaker{}
		}
		all.recent[key] = s
	}
	s.heard = now
	return s
}

func (all *speakers) expire(now time.Time) {
	silent := func(_ speakerKey, s *speaker) bool { return now.Sub(s.heard) > speakerExpiry }
	maps.DeleteFunc(all.recent, silent)
	maps.DeleteFunc(all.older, silent)
}
