package logs

import (
	"cmp"
	"slices"
	"time"

	"lagscope/collector/snapshot"
	"lagscope/rebalance"
	"lagscope/rebalance/logs/parse"
)

// maxSkew is how far a writer's clock may be from ours, its lines' delay included.
const maxSkew = 2 * time.Minute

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
	// openings has the streams of the past whose first messages are still held.
	openings []*opening
	// now is when the lines being written were read; for logs of the past, a time close to theirs.
	now time.Time
}

type source struct {
	Source
	zone     *time.Location
	counts   parse.Counts
	tooOld   uint64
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
	if r.options.Start.IsZero() {
		o := &opening{reader: r, stream: s}
		r.openings = append(r.openings, o)
		return r.table.NewScanner(counts, o.take)
	}
	return r.table.NewScanner(counts, func(m *parse.Message) { r.take(s, m) })
}

// SetStatus records how many files of a source are open, and what cannot be read.
func (r *Reader) SetStatus(source int, files int, problems []string) {
	r.sources[source].files, r.sources[source].problems = files, problems
}

// Flush passes on the messages that were waiting for later lines.
func (r *Reader) Flush() {
	for _, o := range r.openings {
		o.release()
	}
	r.openings = nil
	r.releaseAll()
}

func (r *Reader) releaseAll() {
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
	process := r.speakerOf(s, m, "")
	if m.Kind >= parse.ConsumerDump {
		r.readDump(s, m, process)
		return
	}
	r.release(process, m)
	if r.repeats(s, m) {
		return
	}
	process.hear(m)
	process.attribute(m)
	if m.Group == "" && process.group != "" && !process.namesClients {
		m.Client = "" // KafkaJS names it on a few lines, which would pass for another consumer's
	}
	m.Group = cmp.Or(m.Group, s.source.Group)
	// Python's subscriptions and time-outs name no group, but the line that follows them does.
	if m.Group == "" && (m.Kind == parse.Subscribed || m.Kind == parse.Trouble && (m.Why == parse.PollTimeout || m.Why == parse.Silence)) {
		process.held, process.heldIn = m, s
		if r.speakers.waiting = append(r.speakers.waiting, process); len(r.speakers.waiting) > maxSpeakers {
			r.releaseAll()
		}
		return
	}
	r.deliver(s, m, process)
}

// speakerOf returns a message's process or, if one is named, that consumer in it.
func (r *Reader) speakerOf(s stream, m *parse.Message, consumer string) *speaker {
	return r.speakers.get(speakerKey{s.name, m.Origin + m.Handle, consumer}, r.now)
}

// repeats leaves out the handle, which an application's own lines lack.
func (r *Reader) repeats(s stream, m *parse.Message) bool {
	return r.speakers.get(speakerKey{s.name, m.Origin, ""}, r.now).repeats(m)
}

// release delivers a held message, in the group of the next one if that follows closely.
func (r *Reader) release(process *speaker, next *parse.Message) {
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
		Process:  m.Origin + m.Handle,
	}
	if s.source.Topic != "" && e.Process != "" {
		e.Evidence.File += " " + e.Process
	}
	r.date(&e, m.Stamp, s.source.zone)
	var events []rebalance.Event
	if process == nil {
		events = r.speakerOf(s, m, e.Group).brokerEvents(m, e)
	} else {
		e.Group = cmp.Or(e.Group, process.onlyGroup())
		events = r.speakerOf(s, m, e.Group+"/"+m.Client).clientEvents(m, e)
	}
	counted := process != nil && tallyOf(new(GroupReport), m) != nil
	if s.history || len(events) == 0 && !counted {
		return
	}
	if r.beforeStart(e) {
		s.source.tooOld++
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
	if live {
		r.checkClock(e)
	}
	if !live && stamp.Detail == parse.Clock {
		r.now = e.At // lines with no date follow one another over midnight
	}
}

// checkClock sets a line's time against the moment it was read. The zone is in doubt only where
// another would make the line current. No line comes from the future, though many a layout ends local time with a Z.
func (r *Reader) checkClock(e *rebalance.Event) {
	const zoneReach = 26 * time.Hour // between the outermost zones
	ahead := e.At.Sub(r.now)
	current := ahead.Abs() <= zoneReach && (ahead-ahead.Round(parse.ZoneStep)).Abs() <= maxSkew
	e.NoZone = current && (e.NoZone || ahead > maxSkew)
	if !current && ahead > 0 {
		e.At = r.now
	}
}

func (r *Reader) beforeStart(e rebalance.Event) bool {
	const slack = time.Second // the line may have no fractions
	return !e.At.IsZero() && !e.NoZone && e.At.Add(slack).Before(r.options.Start)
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
		r.speakerOf(s, m, group+"/"+d.client.ID).standing = outside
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
			Dropped: Dropped{TooLong: s.counts.TooLong, Binary: s.counts.Binary, TooOld: s.tooOld, NoGroup: s.noGroup, UnknownGroup: s.refused},
		})
	}
	return report
}

// Observe forgets the groups and clients that the cluster has not had for a while.
func (r *Reader) Observe(cluster *snapshot.Cluster) {
	r.ledger.observe(cluster)
	r.speakers.expire(cluster.At)
}
