package logs

import (
	"slices"

	"lagscope/rebalance/logs/parse"
)

// openingSize is how many messages show what kind of log a file is.
const openingSize = 1000

// An opening holds the first messages of a log of the past. An excerpt begins
// anywhere, so later lines must say what its first ones are about; and an export
// from a log search has the newest first, so all of it is held and turned round.
type opening struct {
	reader   *Reader
	stream   stream
	held     []*parse.Message
	released bool
}

func (o *opening) take(m *parse.Message) {
	if o.released {
		o.reader.take(o.stream, m)
	} else if o.held = append(o.held, m); len(o.held) == openingSize && !newestFirst(o.held) {
		o.release()
	}
}

func (o *opening) release() {
	if newestFirst(o.held) {
		slices.Reverse(o.held)
	}
	for _, m := range o.held {
		if !m.Kind.FromBroker() && m.Kind < parse.Groupless && !o.reader.repeats(o.stream, m) {
			o.reader.speakerOf(o.stream, m, "").hear(m)
		}
	}
	for _, m := range o.held {
		o.reader.take(o.stream, m)
	}
	o.held, o.released = nil, true
}

// newestFirst is not misled by a step back, as between two logs that were pasted together.
func newestFirst(messages []*parse.Message) bool {
	var forward, back int
	var previous parse.Stamp
	for _, m := range messages {
		switch {
		case m.Stamp.Detail == parse.NoTime:
			continue
		case m.Stamp.Detail != previous.Detail:
		case m.Stamp.Wall.After(previous.Wall):
			forward++
		case m.Stamp.Wall.Before(previous.Wall):
			back++
		}
		previous = m.Stamp
	}
	return back > 2*forward+1
}
