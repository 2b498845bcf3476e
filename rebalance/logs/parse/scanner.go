// Package parse finds the messages of Kafka's clients and brokers in log lines of any layout.
package parse

import (
	"bytes"
	"slices"
)

// MaxLine is the length in bytes above which a line is skipped.
const MaxLine = 1 << 20

// Counts are the lines that a Scanner has seen.
type Counts struct {
	Read, Matched, TooLong, Binary uint64
}

// A Scanner splits one stream of bytes into lines and passes on their messages.
type Scanner struct {
	table  *Table
	counts *Counts
	emit   func(*Message)

	line       int64
	unfinished piece
	// split holds what a container runtime has written of a long line, for stdout and stderr.
	split [2]piece
	// terminated is true once a Docker record has been seen to end in a newline.
	terminated bool
	// previous is the start of the line before. java.util.logging puts the time there.
	previous []byte
	kept     [64]byte
	found    []int
}

// A piece is the beginning of a line.
type piece struct {
	text    []byte
	tooLong bool
	binary  bool
}

func (p *piece) add(more []byte) {
	// A file truncated under a writer that does not append starts with a hole, which a good line follows.
	if bytes.IndexByte(more, 0) >= 0 {
		*p, more = piece{binary: true}, more[bytes.LastIndexByte(more, 0)+1:]
	}
	if p.tooLong = p.tooLong || len(p.text)+len(more) > MaxLine; p.tooLong {
		p.text = nil
		return
	}
	p.text = append(p.text, more...)
}

func (p *piece) started() bool { return len(p.text) > 0 || p.tooLong || p.binary }

// NewScanner returns a scanner that adds to counts, which several may share.
func (t *Table) NewScanner(counts *Counts, emit func(*Message)) *Scanner {
	return &Scanner{table: t, counts: counts, emit: emit}
}

// Write takes the next bytes of the stream. It never fails.
func (s *Scanner) Write(data []byte) (int, error) {
	plain := len(data) <= MaxLine && bytes.IndexByte(data, 0) < 0
	for rest := data; len(rest) > 0; {
		end := bytes.IndexByte(rest, '\n')
		switch {
		case end < 0:
			s.unfinished.add(rest)
			end = len(rest) - 1
		case plain && !s.unfinished.started():
			s.count()
			s.join(rest[:end])
		default:
			s.unfinished.add(rest[:end])
			s.finishLine()
		}
		rest = rest[end+1:]
	}
	s.previous = s.kept[:copy(s.kept[:], s.previous)]
	return len(data), nil
}

// Close takes the end of the stream as the end of a line.
func (s *Scanner) Close() error {
	if s.unfinished.started() {
		s.finishLine()
	}
	for stream := range s.split {
		if s.split[stream].started() {
			s.scan(s.take(&s.split[stream]))
		}
	}
	return nil
}

// Record takes one record of a shipper, which is whole even without a newline.
// Its offset stands in for the number of the line.
func (s *Scanner) Record(value []byte, offset int64) {
	s.previous, s.line = nil, offset
	for line := range bytes.Lines(value) {
		s.counts.Read++
		line = bytes.TrimSuffix(line, []byte("\n"))
		if len(line) > MaxLine || bytes.IndexByte(line, 0) >= 0 {
			s.unfinished.add(line)
			line = s.take(&s.unfinished)
		}
		s.scan(line)
	}
}

func (s *Scanner) count() {
	s.line++
	s.counts.Read++
}

func (s *Scanner) finishLine() {
	s.count()
	s.join(s.take(&s.unfinished))
}

// take empties a piece, and returns what is usable of it.
func (s *Scanner) take(p *piece) []byte {
	if p.tooLong {
		s.counts.TooLong++
	} else if p.binary {
		s.counts.Binary++
	}
	text := p.text
	*p = piece{}
	return text
}

// join puts together the lines that a container runtime has split.
func (s *Scanner) join(line []byte) {
	line = bytes.TrimSuffix(line, []byte("\r"))
	if s.line == 1 {
		line = bytes.TrimPrefix(line, []byte("\ufeff"))
	}
	record, ok := cutCRI(line)
	if !ok {
		record, ok = cutDocker(line)
		s.terminated = s.terminated || ok && !record.partial
		// Tools that imitate Docker's format leave out the newline of every record.
		record.partial = record.partial && (s.terminated || len(line) >= dockerSplit)
	}
	held := &s.split[record.stream]
	switch {
	case !ok || !record.partial && !held.started():
		s.scan(line)
	case !held.started():
		held.add(line[:record.end])
	case record.partial:
		held.add(line[record.start:record.end])
	default:
		held.add(line[record.start:])
		s.scan(s.take(held))
	}
}

func (s *Scanner) scan(line []byte) {
	// An excerpt that has been through a chat or a wiki has no-break spaces.
	if noBreak := []byte("\u00a0"); bytes.Contains(line, noBreak) {
		line = bytes.ReplaceAll(line, noBreak, []byte(" "))
	}
	s.found = s.table.finder.find(line, s.found[:0])
	switch {
	case len(s.found) == 0:
	case bytes.IndexByte(line, '\r') >= 0:
		for part := range bytes.SplitSeq(line, []byte("\r")) {
			s.scan(part)
		}
	default:
		s.read(line)
	}
	s.previous = line
}

func (s *Scanner) read(line []byte) {
	slices.Sort(s.found)
	message := s.table.read(string(line), s.found)
	if message == nil {
		return
	}
	header := s.previous[:min(len(s.previous), len(s.kept))]
	if message.Stamp.Detail == NoTime && bytes.Contains(header, []byte("M org.apache.kafka")) {
		message.Stamp = s.table.dates.read(string(header))
	}
	message.Line = s.line
	s.counts.Matched++
	s.emit(message)
}
