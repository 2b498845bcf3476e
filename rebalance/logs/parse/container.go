package parse

import "bytes"

// dockerSplit is the length at which Docker splits a line.
const dockerSplit = 16 << 10

// A containerRecord is one line of a container runtime's file.
type containerRecord struct {
	start, end int // of the container's own text
	stream     int // 0 for stdout, 1 for stderr
	partial    bool
}

// cutCRI reads "2024-01-02T03:04:05.678Z stdout P text".
func cutCRI(line []byte) (record containerRecord, ok bool) {
	const shortestTime, tags = len("2006-01-02T15:04:05Z"), len(" stdout F")
	if len(line) < shortestTime+tags || line[10] != 'T' {
		return record, false
	}
	space := bytes.IndexByte(line, ' ')
	if space < shortestTime || space+tags > len(line) {
		return record, false
	}
	switch string(line[space : space+tags-1]) {
	case " stdout ":
	case " stderr ":
		record.stream = 1
	default:
		return record, false
	}
	record.start, record.end = min(space+tags+1, len(line)), len(line)
	record.partial = line[space+tags-1] == 'P'
	return record, true
}

// cutDocker reads {"log":"text\n","stream":"stdout",...}. The text stays escaped,
// so that the joined pieces are one such record again.
func cutDocker(line []byte) (record containerRecord, ok bool) {
	const opening, closing = `{"log":"`, `","stream":"std`
	if !bytes.HasPrefix(line, []byte(opening)) {
		return record, false
	}
	length := bytes.Index(line[len(opening):], []byte(closing))
	if length < 0 {
		return record, false
	}
	record.start, record.end = len(opening), len(opening)+length
	if bytes.HasPrefix(line[record.end+len(closing):], []byte("err")) {
		record.stream = 1
	}
	record.partial = !bytes.HasSuffix(line[:record.end], []byte(`\n`))
	return record, true
}
