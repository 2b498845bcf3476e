//go:build lab

package rebalances

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

// This reading of the broker's log is kept apart from the product's, so that one mistake cannot be in both.

// trigger is what the broker says set a round off.
type trigger string

const (
	byJoin   trigger = "a join"
	byLeave  trigger = "a leave"
	byExpiry trigger = "an expired session"
	byChange trigger = "a change" // a known member joined again, or a KIP-848 group's topics changed
)

// round is one join and sync of a classic group, or one epoch of a KIP-848 group, whose end is not logged.
type round struct {
	start, end time.Time
	classic    bool
	trigger    trigger
	reason     string
}

// parseRounds returns each group's rounds from the logs of all brokers.
func parseRounds(logs ...string) map[string][]round {
	var (
		started    = regexp.MustCompile(`Preparing to rebalance group (\S+) in state .*?\(reason: (.*)\)\.? \(`)
		ended      = regexp.MustCompile(`Assignment received from leader .*?for group (\S+) for|Group (\S+) with generation \d+ is now empty`)
		bumped     = regexp.MustCompile(`\[GroupId (\S+)\] Bumped group epoch`)
		membership = regexp.MustCompile(`\[Group(?:Id)? (\S+)\] (.*[Mm]ember \S+ .*(?:joins the consumer group using|left the consumer group|has left group|fenced from the group).*)`)
	)
	rounds := map[string][]round{}
	latest := map[string]round{} // a KIP-848 group's change of membership, logged just before its new epoch
	for _, line := range mergeLines(logs) {
		if m := started.FindStringSubmatch(line.text); m != nil {
			rounds[m[1]] = append(rounds[m[1]], round{start: line.at, classic: true, trigger: triggerOf(m[2]), reason: m[2]})
		} else if m := ended.FindStringSubmatch(line.text); m != nil {
			if own := rounds[cmp.Or(m[1], m[2])]; len(own) > 0 {
				own[len(own)-1].end = line.at
			}
		} else if m := membership.FindStringSubmatch(line.text); m != nil {
			latest[m[1]] = round{start: line.at, trigger: triggerOf(m[2]), reason: m[2]}
		} else if m := bumped.FindStringSubmatch(line.text); m != nil {
			r := latest[m[1]]
			if line.at.Sub(r.start) > time.Second {
				r = round{start: line.at, trigger: byChange, reason: "new epoch"}
			}
			delete(latest, m[1])
			rounds[m[1]] = append(rounds[m[1]], r)
		}
	}
	return rounds
}

func triggerOf(reason string) trigger {
	reason, _, _ = strings.Cut(reason, "client reason")
	has := func(fragments ...string) bool {
		return slices.ContainsFunc(fragments, func(f string) bool { return strings.Contains(reason, f) })
	}
	switch {
	case has("Adding new member", "joins the consumer group"):
		return byJoin
	case has("LeaveGroup", "left the consumer group"):
		return byLeave
	case has("expiration", "fenced from the group"):
		return byExpiry
	}
	return byChange
}

type logLine struct {
	at   time.Time
	text string
}

func mergeLines(logs []string) []logLine {
	var lines []logLine
	for _, log := range logs {
		for text := range strings.Lines(log) {
			stamp, _, _ := strings.Cut(text, "]")
			if at, err := time.ParseInLocation("[2006-01-02 15:04:05,000", stamp, time.Local); err == nil {
				lines = append(lines, logLine{at, text})
			}
		}
	}
	slices.SortStableFunc(lines, func(a, b logLine) int { return a.at.Compare(b.at) })
	return lines
}
