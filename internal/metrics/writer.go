package metrics

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"lagscope/internal/view"
)

// flushSize is how much text is held before it goes to the compressor.
const flushSize = 60 << 10

// Writer appends one family's samples as text. It stands in for expfmt, which
// takes four times as long; the tests hold the two together. The lines are the
// same in Prometheus's text format and in OpenMetrics.
type Writer struct {
	family   *Family
	limits   view.Limits
	constant []byte
	text     []byte
	flush    func([]byte)
	// prefix is a line up to the partition's number; empty if its group is dropped.
	prefix []byte
}

// Sample writes one series, given a value for each of the family's labels.
func (w *Writer) Sample(value float64, labels ...string) {
	if !w.drops(labels) {
		w.line("", labels, "", value)
	}
}

// Timestamp writes a moment as Unix seconds, and nothing for the zero time.
func (w *Writer) Timestamp(at time.Time, labels ...string) {
	if !at.IsZero() {
		w.Sample(float64(at.UnixMilli())/1000, labels...)
	}
}

// Partitions sets all labels but the last, "partition", for the calls to Partition that follow.
func (w *Writer) Partitions(labels ...string) {
	if w.prefix = w.prefix[:0]; !w.drops(labels) {
		w.prefix = append(w.appendStart(w.prefix, "", labels), partitionLabel+`="`...)
	}
}

// Partition writes one partition's series.
func (w *Writer) Partition(number int32, value float64) {
	if len(w.prefix) == 0 {
		return
	}
	w.text = strconv.AppendInt(append(w.text, w.prefix...), int64(number), 10)
	w.text = append(w.text, `"} `...)
	w.finish(value)
}

// Histogram takes, for each bound, the number of observations up to it.
func (w *Writer) Histogram(bounds []float64, cumulative []uint64, count uint64, sum float64, labels ...string) {
	if w.drops(labels) {
		return
	}
	for i, upper := range bounds {
		// Prometheus 3 stores a whole bound as 1.0; writing it so gives version 2 the same label.
		var digits [24]byte
		bound := strconv.AppendFloat(digits[:0], upper, 'f', -1, 64)
		if upper == math.Trunc(upper) {
			bound = append(bound, ".0"...)
		}
		w.line("_bucket", labels, string(bound), float64(cumulative[i]))
	}
	w.line("_bucket", labels, "+Inf", float64(count))
	w.line("_sum", labels, "", sum)
	w.line("_count", labels, "", float64(count))
}

func (w *Writer) drops(labels []string) bool {
	return len(labels) > 0 && w.limits.Drops(labels[0]) && w.family.Labels[0] == groupLabel
}

func (w *Writer) line(suffix string, labels []string, bound string, value float64) {
	w.text = w.appendStart(w.text, suffix, labels)
	if bound != "" {
		w.text = appendLabel(w.text, "le", bound)
	}
	if last := len(w.text) - 1; w.text[last] == '{' {
		w.text[last] = ' '
	} else {
		w.text = append(w.text[:last], "} "...)
	}
	w.finish(value)
}

// appendStart leaves the braces open, with a comma after each label.
func (w *Writer) appendStart(text []byte, suffix string, labels []string) []byte {
	text = append(append(append(append(text, w.family.Name...), suffix...), '{'), w.constant...)
	for i, value := range labels {
		text = appendLabel(text, w.family.Labels[i], value)
	}
	return text
}

func (w *Writer) finish(value float64) {
	if value == math.Trunc(value) && math.Abs(value) < 1<<62 {
		w.text = strconv.AppendInt(w.text, int64(value), 10)
	} else if tenths := int64(value*10 + 0.5); value > 0 && value < 1e12 && float64(tenths)/10 == value {
		// Ages are in tenths of a second, and a quarter of the page.
		w.text = append(strconv.AppendInt(w.text, tenths/10, 10), '.', byte('0'+tenths%10))
	} else {
		w.text = strconv.AppendFloat(w.text, value, 'g', -1, 64)
	}
	w.text = append(w.text, '\n')
	if len(w.text) >= flushSize {
		w.drain()
	}
}

func (w *Writer) drain() {
	w.flush(w.text)
	w.text = w.text[:0]
}

func constantLabels(cluster *view.Cluster) []byte {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(cluster.Labels)) {
		text = appendLabel(text, name, cluster.Labels[name])
	}
	return text
}

// byteMark precedes the hex digits of a byte that a label cannot hold. It is
// spelt out itself too, so that two names never become one label.
const byteMark = '␛'

func appendLabel(text []byte, name, value string) []byte {
	const hex = "0123456789abcdef"
	text = append(append(text, name...), `="`...)
	plain := 0
	for plain < len(value) && value[plain] >= ' ' && value[plain] < utf8.RuneSelf && value[plain] != '"' && value[plain] != '\\' {
		plain++
	}
	text, value = append(text, value[:plain]...), value[plain:]
	for value != "" {
		char, size := utf8.DecodeRuneInString(value)
		switch {
		case char == '"' || char == '\\':
			text = append(text, '\\', value[0])
		case char == '\n':
			text = append(text, `\n`...)
		// Prometheus's parsers take a NUL for the end of the page.
		case char == 0 || char == byteMark || char == utf8.RuneError && size == 1:
			for _, b := range []byte(value[:size]) {
				text = append(utf8.AppendRune(text, byteMark), hex[b>>4], hex[b&0xf])
			}
		default:
			text = append(text, value[:size]...)
		}
		value = value[size:]
	}
	return append(text, `",`...)
}
