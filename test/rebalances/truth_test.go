//go:build lab

package rebalances

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"lagscope/test/clients"
)

// fact is a rebalance that happened: the script gives its cause and client, the broker's log its times.
type fact struct {
	Group  string    `json:"group"`
	Cause  string    `json:"cause"`  // empty if a client rejoined of its own accord
	Client string    `json:"client"` // empty if no member is to blame
	Action string    `json:"action"`
	Start  time.Time `json:"start"`
	// End is, for a KIP-848 group, the last moment at which the script saw it unsettled.
	End     time.Time `json:"end"`
	Rounds  int       `json:"rounds"`
	Classic bool      `json:"classic"`
	Regular bool      `json:"regular"`
	Reason  string    `json:"broker_reason"`
}

// truth is what happened to one group.
type truth struct {
	Group string `json:"group"`
	Facts []fact `json:"rebalances"`
	// A starved machine can evict a healthy member. Where the broker's log departs from the script, Doubt
	// says how, and nothing from Until on is scored.
	Doubt string    `json:"doubt,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

// truth checks each step against the broker's rounds, and returns the rebalances of the steps since a moment.
func (g *group) truth(rounds []round, since time.Time) truth {
	result := truth{Group: g.name()}
	for i, s := range g.steps {
		last := i == len(g.steps)-1
		own := slices.DeleteFunc(slices.Clone(rounds), func(r round) bool {
			return r.start.Before(s.at) || !last && !r.start.Before(g.steps[i+1].at)
		})
		facts, err := g.explain(s, own)
		if last && g.err != nil {
			err = g.err
		}
		if s.at.Before(since) {
			if len(own) == 0 || own[len(own)-1].start.Before(since) {
				continue
			}
			err = fmt.Errorf("it rebalanced unasked after the exporters started: %s", own[len(own)-1].reason)
		}
		if err != nil {
			result.Doubt, result.Until = fmt.Sprintf("%s at %s: %v", s.action, clock(s.at), err), s.at
			return result
		}
		result.Facts = append(result.Facts, facts...)
	}
	if g.err != nil {
		result.Doubt, result.Until = g.err.Error(), since
	}
	return result
}

// explain turns the rounds that followed a step into rebalances.
func (g *group) explain(s step, rounds []round) ([]fact, error) {
	if s.cause != "" {
		if len(rounds) == 0 {
			return nil, fmt.Errorf("the broker logged no rebalance")
		}
		if r := rounds[0]; r.trigger != g.triggerFor(s.cause, r.classic) || r.reason != "new epoch" && !g.names(r.reason, s.client) {
			return nil, fmt.Errorf("the broker logged %s: %s", r.trigger, r.reason)
		}
	}
	var facts []fact
	for i, r := range rounds {
		asked := i == 0 && s.cause != ""
		if !asked && (r.trigger != byChange || !r.classic) {
			return nil, fmt.Errorf("the broker also logged %s: %s", r.trigger, r.reason)
		}
		if i > 0 && g.continues(rounds[i-1], r) {
			facts[len(facts)-1].End = r.end
			facts[len(facts)-1].Rounds++
			continue
		}
		f := fact{Group: g.name(), Action: s.action, Start: r.start, End: r.end, Rounds: 1, Classic: r.classic, Reason: r.reason}
		if asked {
			f.Cause, f.Client, f.Regular = s.cause, s.client, s.regular
		}
		if !r.classic {
			f.End = slices.MaxFunc([]time.Time{r.start, s.unsettled}, time.Time.Compare)
		}
		facts = append(facts, f)
	}
	if slices.ContainsFunc(facts, func(f fact) bool { return f.End.IsZero() }) {
		return nil, fmt.Errorf("the broker logged no end")
	}
	return facts, nil
}

// continues reports whether a round finishes the work of the one before: that one was cut short, or it made a
// cooperative member give up partitions, which were then nobody's.
func (g *group) continues(before, r round) bool {
	if g.config.Library == clients.Streams { // it reports no revocations, but gives the broker its reason
		return strings.Contains(r.reason, "need to revoke") || strings.Contains(r.reason, "followup rebalance")
	}
	return before.end.IsZero() || slices.ContainsFunc(g.everyone, func(c *clients.Consumer) bool {
		return c.Config.Protocol == clients.Cooperative && slices.ContainsFunc(c.Revocations(), func(at time.Time) bool {
			return !at.Before(before.end) && !at.After(r.start)
		})
	})
}

// names reports whether the broker's reason holds a member ID of the client, if one is expected.
func (g *group) names(reason, client string) bool {
	for memberID, owner := range g.clientOf {
		if owner == client && strings.Contains(reason, memberID) {
			return true
		}
	}
	return client == ""
}

func (g *group) triggerFor(cause string, classic bool) trigger {
	switch cause {
	case memberJoined:
		return byJoin
	case maxPollInterval:
		if !classic && g.config.Library == clients.Librdkafka {
			return byExpiry // it stops its heartbeats, but leaves only once the application has given up its partitions
		}
		return byLeave
	case memberLeft:
		return byLeave
	case sessionTimeout:
		return byExpiry
	}
	return byChange
}

func clock(at time.Time) string { return at.Local().Format("15:04:05.000") }
