package lagcalc

import "encoding/binary"

const (
	// tick is the unit of a history's times, chosen so that most spans take two bytes.
	tick millis = 10
	// thinEvery is how many spans are added between two thinnings.
	thinEvery = 8
	// spareBytes is what a history grows by; doubling would waste a third of the memory.
	spareBytes = 48
)

// history says when a partition's offsets arrived. Neighbouring spans are
// merged once the tolerance at their age allows, so its size grows with the
// logarithm of the time covered: about 300 spans for a week.
type history struct {
	// spans holds pairs of varints, newest first: a width in ticks, and the rise of the watermark in it.
	spans []byte
	end   int64
	// The newest span ended at grewAt, and the watermark stood still from then until readAt.
	firstAt, grewAt, readAt millis
	added                   uint8
}

type span struct {
	width millis
	rise  int64
}

func (s span) appendTo(b []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(b, uint64(s.width/tick)), uint64(s.rise))
}

func nextSpan(b []byte) (span, []byte) {
	width, n := binary.Uvarint(b)
	rise, m := binary.Uvarint(b[n:])
	return span{millis(width) * tick, int64(rise)}, b[n+m:]
}

func newHistory(end int64, at millis) history {
	at -= at % tick
	return history{end: end, firstAt: at, grewAt: at, readAt: at}
}

// add records a watermark that is not below the last. Offsets below start are forgotten in time.
func (h *history) add(start, end int64, at millis, l limits) {
	at = max(at-at%tick, h.readAt)
	if end > h.end {
		if h.readAt > h.grewAt {
			h.push(span{width: h.readAt - h.grewAt})
		}
		h.push(span{at - h.readAt, end - h.end})
		h.end, h.grewAt = end, at
	}
	h.readAt = at
	if h.added >= thinEvery {
		h.thin(start, l)
	}
}

func (h *history) push(s span) {
	var scratch [2 * binary.MaxVarintLen64]byte
	encoded, older := s.appendTo(scratch[:0]), h.spans
	size := len(encoded) + len(older)
	if size > cap(older) {
		h.spans = make([]byte, size, size+spareBytes)
	}
	h.spans = h.spans[:size]
	copy(h.spans[len(encoded):], older)
	copy(h.spans, encoded)
	h.added++
}

// thin works in place: a merged span never takes more bytes than its parts.
func (h *history) thin(start int64, l limits) {
	current, rest := nextSpan(h.spans)
	kept, top, until := h.spans[:0], h.end, h.grewAt
	for len(rest) > 0 && top-current.rise > start {
		var older span
		older, rest = nextSpan(rest)
		if current.width+older.width <= 2*l.tolerance(h.readAt-until) {
			current = span{current.width + older.width, current.rise + older.rise}
			continue
		}
		kept = current.appendTo(kept)
		top, until, current = top-current.rise, until-current.width, older
	}
	h.spans, h.added = current.appendTo(kept), 0
}

// bracket is the time within which an offset arrived.
type bracket struct {
	// after is 0 for an offset that was there before the first poll.
	after, by millis
	// likely assumes an even flow.
	likely millis
}

// arrival brackets an offset below the watermark.
func (h *history) arrival(offset int64) bracket {
	top, until := h.end, h.grewAt
	for rest := h.spans; len(rest) > 0; {
		var s span
		s, rest = nextSpan(rest)
		if s.rise > 0 && offset >= top-s.rise {
			later := (float64(top-offset) - 0.5) / float64(s.rise)
			return bracket{after: until - s.width, by: until, likely: until - millis(later*float64(s.width))}
		}
		top, until = top-s.rise, until-s.width
	}
	return bracket{by: h.firstAt}
}

// estimate returns a time that is within the tolerance of the whole bracket, if there is one.
func (b bracket) estimate(now millis, l limits) (millis, bool) {
	tolerance := l.tolerance(now - b.by)
	if b.after == 0 || b.by-b.after > 2*tolerance {
		return 0, false
	}
	return min(max(b.likely, b.by-tolerance), b.after+tolerance), true
}
