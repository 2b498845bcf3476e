package lagcalc

import (
	"slices"

	"lagscope/collector/snapshot"
)

// groupState is what is remembered of a group for as long as it exists. A time is 0 for never.
type groupState struct {
	topics []topicState // parallel to the group's Topics
	rhythm rhythm

	firstSeen, activeAt, committedAt, emptiedAt millis
	// resumedAt is when the group last became able to consume: it got members, or ended a rebalance.
	resumedAt millis
	// rolledAt is when the trends' running period began.
	rolledAt millis

	rewinds    uint32
	lastRewind Rewind

	working bool
	// selfAssigned is true of a group that commits without members.
	selfAssigned bool
	reset        Reset

	status      Status
	statusSince millis
	// stalledBefore is true if the previous poll ended with a stall.
	stalledBefore bool
	chart         Chart
}

// step gathers what one poll changed in a group.
type step struct {
	*poll
	group *snapshot.Group
	// baseline is true if the commits before are known, so that a first commit is progress.
	baseline        bool
	resumed, rolled bool
	period          millis
	reset           Reset

	moved, rewound bool
	waits          waits
	rewind         Rewind
}

// observe takes in a poll. was is nil for a group that the previous one lacked.
func (g *groupState) observe(was, group *snapshot.Group, activity Activity, p *poll) {
	working := len(group.Members) > 0 && !group.Rebalancing() && group.Commits == snapshot.Fresh
	s := &step{
		poll: p, group: group, period: g.rhythm.period(p.limits), reset: activity.Reset,
		baseline: was == nil && p.followsComplete || was != nil && was.Commits.Known(),
		resumed:  was != nil && working && !g.working,
	}
	g.working, g.stalledBefore, g.reset = working, g.status == Stalled, activity.Reset
	if s.resumed {
		g.resumedAt = p.now
	}
	// Each period must hold a dip. Two partitions that are read in turn have one in twice their wait.
	if s.rolled = p.now-g.rolledAt >= max(p.trendWindow/2, 2*s.period)-p.interval/2; s.rolled {
		g.rolledAt = p.now
	}

	g.observeTopics(was, s)
	if s.moved {
		g.rhythm.observe(s.waits, p.now, p.limits)
	}
	if s.rewound {
		g.rewinds, g.lastRewind = g.rewinds+1, s.rewind
	}
	g.observeActivity(was, activity, s)
}

func (g *groupState) observeTopics(was *snapshot.Group, s *step) {
	var before []snapshot.GroupTopic
	if was != nil {
		before = was.Topics
	}
	sameName := func(a, b snapshot.GroupTopic) bool { return a.Topic.Name == b.Topic.Name }
	old, unchanged := g.topics, slices.EqualFunc(before, s.group.Topics, sameName)
	if !unchanged {
		g.topics = make([]topicState, len(s.group.Topics))
	}
	next := 0
	for i := range s.group.Topics {
		topic, state := &s.group.Topics[i], &g.topics[i]
		for next < len(before) && before[next].Topic.Name < topic.Topic.Name {
			next++
		}
		log, topicWas := s.logs[topic.Topic.Name], &snapshot.GroupTopic{}
		if next < len(before) && old[next].log == log {
			*state, topicWas = old[next], &before[next]
		} else {
			*state = topicState{log: log}
		}
		state.observe(topicWas, topic, s)
	}
}

func (g *groupState) observeActivity(was *snapshot.Group, activity Activity, s *step) {
	group, emptiedAt := s.group, moment(activity.EmptiedAt)
	hadMembers := was != nil && len(was.Members) > 0
	committed := s.moved || s.rewound || moment(activity.CommittedAt) > max(s.before, g.committedAt)
	if s.moved || s.rewound {
		g.committedAt = s.now
	}
	g.committedAt = max(g.committedAt, moment(activity.CommittedAt))

	switch {
	case group.Described != snapshot.Fresh:
	case len(group.Members) > 0:
		g.activeAt, g.emptiedAt, g.selfAssigned = s.now, 0, false
	case emptiedAt != 0 && emptiedAt > g.emptiedAt && emptiedAt >= g.activeAt-s.interval:
		g.emptiedAt, g.selfAssigned = emptiedAt, false
	case hadMembers:
		g.emptiedAt = g.activeAt
	case committed && was == nil:
		g.selfAssigned = group.ProtocolType == ""
	case committed && s.before > g.emptiedAt+2*s.interval:
		g.selfAssigned = true
	}
	g.activeAt = max(g.activeAt, g.committedAt, g.emptiedAt)
}

// askForRecords notes the reads that would improve this poll's report.
func (g *groupState) askForRecords(group *snapshot.Group, l limits) {
	for i := range group.Topics {
		topic, state := &group.Topics[i], &g.topics[i]
		for k := range topic.Positions {
			position := &topic.Positions[k]
			if reading(topic, position) != snapshot.Fresh {
				continue
			}
			read := &topic.Topic.Partitions[position.Partition]
			state.log.ask(read, position, group.Type == snapshot.Share, state.positions[k].has(standsStill), l)
		}
	}
}
