package logs

import (
	"cmp"
	"slices"
	"time"

	"lagscope/collector/snapshot"
	"lagscope/rebalance"
	"lagscope/rebalance/logs/parse"
)

// Options connects a Reader to the fold.
type Options struct {
	// Emit takes the events.
	Emit func(...rebalance.Event)
	// GroupOf returns the one group that is known to have a member.
	GroupOf func(rebalance.Member) (string, bool)
	// Watches reports whether a group is of interest.
	Watches func(group string) bool
	// Start is when a running exporter began: older lines do not count. It is zero for logs of the past.
	Start time.Time
}

// Reader turns lines into events, and keeps what else they tell. It does no I/O,
// reads no clock, and is not safe for concurrent use.
type Reader struct {
	options  Options
	table    *parse.Table
	sources  []*source
	speakers speakers
	ledger   ledger
	// now is when the lines being written were read; for logs of the past, a time close to theirs.
	now time.Time
}

type source struct {
	Source
	zone     *time.Location
	counts   parse.Counts
	noGroup  uint64
	refused  uint64
	files    int
	problems []string
}

// A stream is one file, or one partition of a topic.
type stream struct {
	source *source
	name   string
	// history is true for lines from before the start, of which only the settings count.
	history bool
}

// NewReader validates the sources.
func NewReader(sources []Source, options Options) (*Reader, error) {
	r := &Reader{options: options, table: parse.NewTable(), speakers: newSpeakers(), ledger: newLedger(options.Start.IsZero())}
	for _, settings := range sources {
		zone, err := ParseZone(settings.TimeZone)
		if err != nil {
			return nil, err
		}
		r.sources = append(r.sources, &source{Source: settings, zone: zone})
	}
	return r, nil
}

// SetTime says when the lines that follow were read or, for logs of the past, about when they were written.
func (r *Reader) SetTime(now time.Time) { r.now = now }

// Open returns the receiver for one file or partition of a source, given by its index.
func (r *Reader) Open(source int, name string, history bool) *parse.Scanner {
	s := stream{r.sources[source], name, history}
	counts := &s.source.counts
	if history {
		counts = new(parse.Counts)
	}
	return r.table.NewScanner(counts, func(m *parse.Message) { r.take(s, m) })
}

// SetStatus records how many files of a source are open, and what cannot be read.
func (r *Reader) SetStatus(source int, files int, problems []string) {
	r.sources[source].files, r.sources[source].problems = files, problems
}

// Flush passes on the messages that were waiting for the next line to name their group.
func (r *Reader) Flush() {
	for _, process := range r.speakers.waiting {
		r.release(process, nil)
	}
	r.speakers.waiting = nil
}

func (r *Reader) take(s stream, m *parse.Message) {
	if m.Kind == parse.Groupless {
		return
	}
	if m.Kind.FromBroker() {
		r.deliver(s, m, nil)
		return
	}
	process := r.speakers.get(speakerKey{s.name, m.Origin, ""}, r.now)
	if m.Kind >= parse.ConsumerDump {
		r.readDump(s, m, process)
		return
	}
	r.release(process, m)
	if process.repeats(m) {
		return
	}
	process.hear(m)
	if m.Group == "" && process.group != "" && !process.namesClients {
		m.Client = "" // KafkaJS names it on a few lines, which would pass for another consumer's
	}
	m.Group = cmp.Or(m.Group, s.source.Group)
	// Python's subscriptions and time-outs name no group, but the line that follows them does.
	if m.Group == "" && (m.Kind == parse.Subscribed || m.Kind == parse.Trouble && (m.Why == parse.PollTimeout || m.Why == parse.Silence)) {
		process.held, process.heldIn = m, s
		if r.speakers.waiting = append(r.speakers.waiting, process); len(r.speakers.waiting) > maxSpeakers {
			r.Flush()
		}
		return
	}
	r.deliver(s, m, process)
}

// release delivers a held message, in the group of the next one if that follows closely.
func (r *Reader) release(process *speaker, next *parse.Message) {
	const closely = 50 // lines
	if held := process.held; held != nil {
		if process.held = nil; next != nil && next.Line-held.Line <= closely {
			held.Group = next.Group
		}
		r.deliver(process.heldIn, held, process)
	}
}

func (r *Reader) deliver(s stream, m *parse.Message, process *speaker) {
	e := rebalance.Event{
		Group:    cmp.Or(m.Group, s.source.Group),
		Member:   rebalance.Member{ClientID: m.Client, Host: m.Host, InstanceID: m.Instance, ID: m.Member},
		Evidence: rebalance.Evidence{File: s.name, Line: m.Line},
		Process:  m.Origin,
	}
	if s.source.Topic != "" && m.Origin != "" {
		e.Evidence.File += " " + m.Origin
	}
	r.date(&e, m.Stamp, s.source.zone)
	var events []rebalance.Event
	if process == nil {
		events = r.speakers.get(speakerKey{s.name, m.Origin, e.Group}, r.now).brokerEvents(m, e)
	} else {
		e.Group = cmp.Or(e.Group, process.onlyGroup())
		events = r.speakers.get(speakerKey{s.name, m.Origin, e.Group + "/" + m.Client}, r.now).clientEvents(m, e)
	}
	counted := process != nil && tallyOf(new(GroupReport), m) != nil
	if s.history || r.beforeStart(e) || len(events) == 0 && !counted {
		return
	}
	group := e.Group
	if group == "" {
		group, _ = r.options.GroupOf(e.Member)
	}
	switch {
	case group == "":
		s.source.noGroup++
	case !r.options.Watches(group):
		return
	case counted && !process.repeatsCount(m, cmp.Or(e.At, r.now)):
		if !r.ledger.count(group, m, cmp.Or(e.Received, e.At)) {
			s.source.refused++
		}
	}
	r.options.Emit(events...)
}

// date gives an event its time. Where the zone is not known, the fold works it out.
func (r *Reader) date(e *rebalance.Event, stamp parse.Stamp, zone *time.Location) {
	live := !r.options.Start.IsZero()
	if live {
		e.Received = r.now
	}
	if stamp.Detail == parse.NoTime {
		return
	}
	e.NoZone = stamp.Detail != parse.Zone && zone == nil
	e.At = stamp.In(cmp.Or(zone, time.Local), r.now)
	if !live && stamp.Detail == parse.Clock {
		r.now = e.At // lines with no date follow one another over midnight
	}
}

func (r *Reader) beforeStart(e rebalance.Event) bool {
	slack := time.Second // the line may have no fractions
	if e.NoZone {
		slack = 26 * time.Hour // between the outermost zones
	}
	return !e.At.IsZero() && e.At.Add(slack).Before(r.options.Start)
}

// readDump collects a consumer's settings, which come on one line or on many.
func (r *Reader) readDump(s stream, m *parse.Message, process *speaker) {
	switch m.Kind {
	case parse.OtherDump:
		process.dump = nil
	case parse.ConsumerDump:
		var e rebalance.Event
		r.date(&e, m.Stamp, s.source.zone)
		process.dump = &dump{client: Client{ID: m.Client, At: cmp.Or(e.At, e.Received), Settings: map[string]string{}}}
	}
	d := process.dump
	if d == nil {
		return
	}
	d.add(m.Settings)
	group := d.client.Settings["group.id"]
	if group == "" || !r.options.Watches(group) {
		return
	}
	if !d.kept {
		d.kept, d.client.ID = true, cmp.Or(d.client.Settings["client.id"], d.client.ID)
		r.speakers.get(speakerKey{s.name, m.Origin, group + "/" + d.client.ID}, r.now).standing = outside
		if process.hear(&parse.Message{Group: group, Client: m.Client}); !r.ledger.keep(group, d.client, r.now) {
			s.source.refused++
		}
	}
	r.ledger.touch(group)
}

// Report returns the present counts and settings.
func (r *Reader) Report() *Report {
	report := &Report{Groups: r.ledger.report()}
	for _, s := range r.sources {
		report.Sources = append(report.Sources, SourceReport{
			Name: s.Name(), Files: s.files, Read: s.counts.Read, Matched: s.counts.Matched, Problems: slices.Clone(s.problems),
			Dropped: Dropped{TooLong: s.counts.TooLong, Binary: s.counts.Binary, NoGroup: s.noGroup, UnknownGroup: s.refused},
		})
	}
	return report
}

// Observe forgets the groups and clients that the cluster has not had for a while.
func (r *Reader) Observe(cluster *snapshot.Cluster) {
	r.ledger.observe(cluster)
	r.speakers.expire(cluster.At)
}
