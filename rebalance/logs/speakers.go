package logs

import (
	"maps"
	"time"

	"lagscope/rebalance/logs/parse"
)

const (
	maxSpeakers = 20_000
	// speakerExpiry is long because a stable consumer says nothing.
	speakerExpiry = 7 * 24 * time.Hour
	// echo is how soon a client or its framework repeats an event in other words.
	echo = time.Second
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
	held          *parse.Message
	heldIn        stream
	dump          *dump
	counted       counted

	// Of a consumer.
	standing standing
	epoch    int32
}

// standing is whether a consumer is in its group, by its own account.
type standing uint8

const (
	unheard standing = iota
	inside
	outside
)

// counted is the last line that raised a count.
type counted struct {
	kind      parse.Kind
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

// repeats reports whether this is Spring or a stack trace saying what the Java client has just said.
func (s *speaker) repeats(m *parse.Message) bool {
	return s.namesClients && m.Client == "" && (m.Partitions >= 0 || m.Why == parse.Evicted || m.Why == parse.Fenced)
}

// repeatsCount reports whether a failure has been counted already: one failed commit
// is logged in several wordings, and by franz-go once for each partition.
func (s *speaker) repeatsCount(m *parse.Message, at time.Time) bool {
	last := s.counted
	if m.Kind != parse.OutOfRange && m.Kind == last.kind && at.Sub(last.at).Abs() <= echo && (m.Wording != last.wording || m.Partition != last.partition) {
		return true
	}
	s.counted = counted{m.Kind, m.Wording, m.Partition, at}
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
