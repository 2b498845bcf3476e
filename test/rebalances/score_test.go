//go:build lab && long

package rebalances

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// What the exporter is held to.
const (
	durationTolerance = 500 * time.Millisecond
	delayLimit        = 2 * time.Second
	pollInterval      = 15 * time.Second
	leastRight        = 0.90 // cause and culprit, where members commit regularly
	leastRightLogged  = 0.99 // causes, with logs
	mostWrong         = 0.02 // specific causes
)

type share struct{ hits, of int }

func (s *share) add(hit bool) bool {
	s.of++
	if hit {
		s.hits++
	}
	return hit
}

func (s *share) ratio() float64 { return float64(s.hits) / float64(max(s.of, 1)) }
func (s *share) String() string { return fmt.Sprintf("%d/%d (%.1f%%)", s.hits, s.of, 100*s.ratio()) }

// score compares one exporter with the truth. A missed rebalance counts against its causes too.
type score struct {
	kind string

	caught, right, causes, wrong, timed, prompt share
	invented, disagreements                     int
	worstDuration, worstDelay                   time.Duration
	mismatches                                  []string
}

func newScore(w *watcher, truths []truth) *score {
	s := &score{kind: w.kind}
	for _, truth := range truths {
		reports := slices.DeleteFunc(slices.Clone(w.reports[truth.Group]), func(r report) bool {
			return truth.Doubt != "" && !r.began().Before(truth.Until)
		})
		partners := align(truth.Facts, reports)
		for i, f := range truth.Facts {
			if j := partners[i]; s.caught.add(j >= 0) {
				s.compareCause(f, reports[j])
				s.compareTimes(f, reports[j], w.counted[f.Group][min(j, len(w.counted[f.Group])):])
			} else {
				s.compareCause(f, report{Cause: "unknown"})
			}
		}
		for j, r := range reports {
			if !slices.Contains(partners, j) {
				s.invented++
				s.mismatches = append(s.mismatches, fmt.Sprintf("INVENTED %s\n    got  %s", truth.Group, r.text))
			}
		}
		if truth.Doubt == "" {
			s.compareMetrics(w, truth.Group)
		}
	}
	return s
}

func (s *score) note(what string, f fact, r report) {
	s.mismatches = append(s.mismatches, fmt.Sprintf("%s %s, %s\n    want %s by %q, %s to %s, %d rounds; broker: %.160s\n    got  %s",
		what, f.Group, f.Action, f.Cause, f.Client, clock(f.Start), clock(f.End), f.Rounds, f.Reason, r.text))
}

func (s *score) compareCause(f fact, r report) {
	var right, wrong, expected bool
	if f.Cause != "" {
		right = s.causes.add(r.Cause == f.Cause) && (f.Client == "" || r.Client == f.Client)
		vague := r.Cause == "unknown" || r.Cause == memberRemoved && isDeparture(f.Cause)
		wrong = s.wrong.add(r.Cause != f.Cause && !vague)
		expected = f.Regular && s.kind != describeOnly || s.kind == withLogs
	}
	if f.Regular {
		s.right.add(right)
	}
	switch {
	case r.text == nil:
		s.note("MISSED", f, r)
	case wrong:
		s.note("WRONG CAUSE", f, r)
	case expected && r.Cause != f.Cause:
		s.note("VAGUE CAUSE", f, r)
	case expected && !right:
		s.note("CULPRIT", f, r)
	}
}

// compareTimes takes the moments at which the counter reached this rebalance and the later ones.
func (s *score) compareTimes(f fact, r report, counted []time.Time) {
	if f.Classic {
		off := f.End.Sub(f.Start) // giving no duration is as good as giving zero
		if r.Seconds != nil {
			off = (off - time.Duration(*r.Seconds*float64(time.Second))).Abs()
		}
		s.worstDuration = max(s.worstDuration, off)
		if !s.timed.add(off <= durationTolerance) {
			s.note(fmt.Sprintf("DURATION (off by %.2fs)", off.Seconds()), f, r)
		}
	}
	if len(counted) > 0 {
		delay := counted[0].Sub(f.End)
		s.worstDelay = max(s.worstDelay, delay)
		if !s.prompt.add(delay <= delayLimit) {
			s.note(fmt.Sprintf("LATE (by %.2fs)", delay.Seconds()), f, r)
		}
	}
}

// compareMetrics requires the counters to say what the API does.
func (s *score) compareMetrics(w *watcher, group string) {
	listed, counted := map[string]int{"all": len(w.reports[group])}, map[string]int{}
	for _, r := range w.reports[group] {
		listed[r.Cause]++
	}
	counted["all"] = int(w.page.Sum(totalMetric, "consumergroup", group))
	for _, sample := range w.page.Select(causesMetric, "consumergroup", group) {
		if sample.Value > 0 {
			counted[sample.Labels["cause"]] = int(sample.Value)
		}
	}
	if !maps.Equal(listed, counted) {
		s.disagreements++
		s.mismatches = append(s.mismatches, fmt.Sprintf("COUNTERS %s\n    API      %v\n    /metrics %v", group, listed, counted))
	}
}

// align pairs facts and reports in order, by time alone. It returns each fact's report, or -1.
func align(facts []fact, reports []report) []int {
	const unpaired = 2.0 // seconds; a pair must be nearer than twice this
	distance := func(f fact, r report) float64 {
		// One that only a poll found is dated by that poll.
		if since := r.End.Sub(f.End); r.Start.IsZero() && since >= 0 && since < pollInterval+delayLimit {
			return 1 + since.Seconds()/100
		}
		start, end := math.Abs(r.began().Sub(f.Start).Seconds()), math.Abs(r.End.Sub(f.End).Seconds())
		return min(start, end) + min(max(start, end), unpaired)/4
	}
	cost := make([][]float64, len(facts)+1) // of the first i facts against the first j reports
	for i := range cost {
		cost[i] = make([]float64, len(reports)+1)
		for j := range cost[i] {
			cost[i][j] = float64(i+j) * unpaired
			if i > 0 && j > 0 {
				cost[i][j] = min(cost[i-1][j-1]+distance(facts[i-1], reports[j-1]), cost[i-1][j]+unpaired, cost[i][j-1]+unpaired)
			}
		}
	}
	partners := slices.Repeat([]int{-1}, len(facts))
	for i, j := len(facts), len(reports); i > 0 && j > 0; {
		switch cost[i][j] {
		case cost[i-1][j] + unpaired:
			i--
		case cost[i][j-1] + unpaired:
			j--
		default:
			i, j = i-1, j-1
			partners[i] = j
		}
	}
	return partners
}

// shortfalls lists the thresholds that were missed. With Describe alone there are no commit times, and
// rebalances shorter than the watch interval merge, so it is only held to saying nothing false.
func (s *score) shortfalls() []string {
	var missed []string
	require := func(ok bool, format string, values ...any) {
		if !ok {
			missed = append(missed, fmt.Sprintf(format, values...))
		}
	}
	require(s.invented == 0, "%d rebalances that did not happen", s.invented)
	require(s.disagreements == 0, "/metrics and the API disagree on %d groups", s.disagreements)
	require(s.wrong.ratio() < mostWrong, "a specific cause is wrong for %s", &s.wrong)
	if s.kind == describeOnly {
		return missed
	}
	require(s.caught.hits == s.caught.of, "caught only %s", &s.caught)
	require(s.timed.hits == s.timed.of, "the duration is within %s for only %s", durationTolerance, &s.timed)
	require(s.prompt.hits == s.prompt.of, "on /metrics within %s for only %s", delayLimit, &s.prompt)
	require(s.right.ratio() >= leastRight, "cause and culprit are right for only %s", &s.right)
	require(s.kind != withLogs || s.causes.ratio() >= leastRightLogged, "the cause is right for only %s", &s.causes)
	return missed
}

func scoreTable(scores []*score) string {
	rows := [][]any{
		{"exporter"}, {"caught"}, {"invented"}, {"cause and culprit right, regular commits"}, {"cause right, all"},
		{"specific cause wrong"}, {"classic duration within 0.5 s"}, {"worst duration error"}, {"on /metrics within 2 s"}, {"worst delay"},
	}
	for _, s := range scores {
		for i, cell := range []any{
			s.kind, &s.caught, s.invented, &s.right, &s.causes,
			&s.wrong, &s.timed, s.worstDuration.Round(time.Millisecond), &s.prompt, s.worstDelay.Round(time.Millisecond),
		} {
			rows[i] = append(rows[i], cell)
		}
	}
	return table(rows)
}

func actionTable(facts []fact) string {
	counts := map[string]int{}
	for _, f := range facts {
		counts[f.Action+"\t"+f.Cause]++
	}
	rows := [][]any{{"action", "cause", "rebalances"}}
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, []any{key, counts[key]})
	}
	return table(append(rows, []any{"all", "", len(facts)}))
}

func table(rows [][]any) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(w, cell, "\t")
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // a strings.Builder takes everything
	return text.String()
}
