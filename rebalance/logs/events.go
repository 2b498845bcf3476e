package logs

import (
	"cmp"

	"lagscope/rebalance"
	"lagscope/rebalance/logs/parse"
)

// causeOf returns the cause that a reason states, and whether a more specific
// one would have been logged in the same words.
func causeOf(why parse.Why) (cause rebalance.Cause, vague bool) {
	switch why {
	case parse.NewMember:
		return rebalance.MemberJoined, false
	case parse.Closed, parse.Left:
		return rebalance.MemberLeft, why == parse.Left
	case parse.PollTimeout:
		return rebalance.MaxPollInterval, false
	case parse.SessionTimeout:
		return rebalance.SessionTimeout, false
	case parse.Removed, parse.Evicted:
		return rebalance.MemberRemoved, false
	case parse.Subscription:
		return rebalance.SubscriptionChanged, false
	case parse.Metadata, parse.Leader:
		return rebalance.MetadataChanged, why == parse.Leader
	case parse.Fenced:
		return rebalance.Fenced, false
	}
	return "", false
}

// as returns the event once for each kind.
func as(e rebalance.Event, kinds ...rebalance.Kind) []rebalance.Event {
	events := make([]rebalance.Event, len(kinds))
	for i, kind := range kinds {
		events[i] = e
		events[i].Kind = kind
	}
	return events
}

// brokerEvents says what a broker's message means. The event has its time, group and member.
func (s *speaker) brokerEvents(m *parse.Message, e rebalance.Event) []rebalance.Event {
	e.Source, e.Generation = rebalance.BrokerLog, m.Generation
	e.Cause, e.Vague = causeOf(m.Why)
	explained := s.last == parse.Changed
	s.last = m.Kind
	switch m.Kind {
	case parse.Preparing:
		e.Generation++
		switch m.Why {
		case parse.FollowUp:
			e.FollowUp = rebalance.IsFollowUp
		case parse.Updated, parse.Leader:
			e.FollowUp = rebalance.MaybeFollowUp
		case parse.Coordinator:
			return as(e, rebalance.CoordinatorLost, rebalance.Started)
		}
		return as(e, rebalance.Started)
	case parse.Stabilized:
		return as(e, rebalance.Joined)
	case parse.Completed, parse.Emptied:
		return as(e, rebalance.Synced)
	case parse.EpochBumped:
		// A new hash with no member coming or going means other partitions, or other subscriptions.
		if !explained && s.hash != "" && s.hash != m.Hash {
			e.Cause, e.Vague = rebalance.MetadataChanged, true
		}
		s.hash = m.Hash
		return as(e, rebalance.EpochBumped)
	case parse.Loaded:
		e.Generation = 0
		return as(e, rebalance.CoordinatorLost)
	}
	switch {
	case m.Why == parse.Fenced:
		return as(e, rebalance.InstanceFenced)
	case m.Why == parse.NewMember:
		return as(e, rebalance.Arrived)
	case e.Cause.Departure():
		return as(e, rebalance.Departed)
	case e.Cause != "":
		// The hash of a group's metadata also changes with its subscriptions.
		e.Vague = m.Why == parse.Metadata
		return as(e, rebalance.Stated)
	}
	return nil
}

// clientEvents says what a client's message means, given what that client said before.
func (s *speaker) clientEvents(m *parse.Message, e rebalance.Event) []rebalance.Event {
	events := s.interpret(m, e)
	if len(events) == 0 {
		return nil
	}
	// A consumer that starts has set off nothing until it reaches its coordinator.
	switch kind, arrival := events[len(events)-1].Kind, s.arrival; {
	case m.Kind == parse.Started, m.Kind == parse.Subscribed && kind == rebalance.Arrived:
		if s.arrival == nil {
			s.arrival = events
		}
		return nil
	case kind == rebalance.CoordinatorLost:
	case kind == rebalance.Departed, kind == rebalance.InstanceFenced:
		s.arrival, s.unsettled = nil, false
		if arrival != nil && m.Kind == parse.Leaving && m.Member == "" && events[0].Cause == rebalance.MemberLeft {
			return nil
		}
	default:
		s.arrival, s.unsettled = nil, kind == rebalance.Started
		return append(arrival, events...)
	}
	return events
}

func (s *speaker) interpret(m *parse.Message, e rebalance.Event) []rebalance.Event {
	e.Source, e.Assignor = rebalance.ClientLog, m.Assignor
	// Most lines name no member, but are about the last one named.
	if m.Kind == parse.Subscribed || m.Why == parse.NewMember || m.Kind == parse.Started && s.standing != outside || m.Kind == parse.Joined {
		s.memberID = ""
	}
	s.memberID = cmp.Or(m.Member, s.memberID)
	e.Member.ID = s.memberID
	previous := s.last
	s.last = m.Kind
	// Whatever a consumer says whose twin has its place, or that needs none, is no rebalance.
	if (s.standing == fenced || s.standing == manual) && m.Kind != parse.Started && m.Kind != parse.Subscribed && m.Kind != parse.Joined && m.Why != parse.NewMember {
		return nil
	}
	switch m.Kind {
	case parse.Subscribed:
		if s.standing == inside {
			e.Cause = rebalance.SubscriptionChanged
			return as(e, rebalance.Stated)
		}
		return s.reasonEvents(parse.NewMember, e)
	case parse.Started:
		return s.reasonEvents(parse.NewMember, e)
	case parse.Manual:
		s.standing = manual
	case parse.Stopped:
		if previous == parse.Revoked {
			return s.reasonEvents(parse.Left, e)
		}
	case parse.Fetching:
		// Of a first join, sarama logs only that it has found its coordinator.
		if s.unsettled || s.standing != inside && previous == parse.Trouble {
			s.standing = inside
			return as(e, rebalance.Assigned)
		}
	case parse.Rejoining:
		return s.rejoinEvents(m.Why, e)
	case parse.Trouble, parse.Leaving, parse.CommitFailed:
		return s.reasonEvents(m.Why, e)
	case parse.Lost:
		if cause, _ := causeOf(m.Why); cause.Departure() {
			return s.reasonEvents(m.Why, e)
		}
		return s.reasonEvents(parse.Evicted, e)
	case parse.Transition:
		return s.transitionEvents(m, e)
	}
	return s.progressEvents(m, e)
}

// reasonEvents serves the messages that say why, and not that a round is under way.
func (s *speaker) reasonEvents(why parse.Why, e rebalance.Event) []rebalance.Event {
	e.Cause, e.Vague = causeOf(why)
	switch {
	case why == parse.NewMember:
		s.standing, s.revoked = outside, false
		return as(e, rebalance.Arrived)
	case why == parse.Fenced:
		s.standing = fenced
		return as(e, rebalance.InstanceFenced)
	case why == parse.Coordinator, why == parse.Silence:
		if why == parse.Silence {
			e.Cause = rebalance.SessionTimeout
		}
		return as(e, rebalance.CoordinatorLost)
	case e.Cause.Departure():
		s.standing = outside
		return as(e, rebalance.Departed)
	case why == parse.Bystander:
		return as(e, rebalance.Started)
	}
	return nil
}

func (s *speaker) rejoinEvents(why parse.Why, e rebalance.Event) []rebalance.Event {
	// On its way in, a consumer takes the first metadata for a change, and losing its partitions for a first round.
	if s.standing == outside && (why == parse.Subscription || why == parse.Metadata || why == parse.FollowUp) {
		why = parse.Unstated
	}
	switch why {
	case parse.Subscription, parse.Metadata:
		e.Cause, _ = causeOf(why)
	case parse.FollowUp:
		e.FollowUp = rebalance.IsFollowUp
	case parse.Coordinator:
		return as(e, rebalance.CoordinatorLost, rebalance.Started)
	case parse.Unstated, parse.Bystander, parse.Requested:
	default:
		return s.reasonEvents(why, e)
	}
	return as(e, rebalance.Started)
}

// transitionEvents follows a KIP-848 member.
func (s *speaker) transitionEvents(m *parse.Message, e rebalance.Event) []rebalance.Event {
	s.epoch, s.reconciles = m.Generation, true
	switch {
	case m.Why == parse.Unstated:
		return s.reconciled(e)
	case m.Why == parse.Left && m.Instance != "":
		return nil // a static member keeps its place
	}
	return s.reasonEvents(m.Why, e)
}

func (s *speaker) reconciled(e rebalance.Event) []rebalance.Event {
	// A member keeps its old epoch until it has given up what it must.
	if e.Generation = s.epoch; s.revoked && s.epoch > 0 {
		e.Generation++
	}
	s.standing, s.revoked = inside, false
	return as(e, rebalance.Synced)
}

func (s *speaker) progressEvents(m *parse.Message, e rebalance.Event) []rebalance.Event {
	switch m.Kind {
	case parse.Revoked:
		if m.Partitions == 0 {
			return nil
		}
		if s.revoked = s.reconciles; m.Generation > 0 {
			e.Generation = m.Generation + 1
		}
		return as(e, rebalance.Started)
	case parse.Joined:
		s.standing, s.reconciles, e.Generation = inside, false, m.Generation
		return as(e, rebalance.Joined)
	case parse.Synced:
		s.standing, e.Generation = inside, m.Generation
		if m.Took == 0 {
			return as(e, rebalance.Synced)
		}
		events := as(e, rebalance.Started, rebalance.Joined, rebalance.Synced)
		events[0].Member.ID = "" // it may have had another then
		if !e.At.IsZero() {
			events[0].At = e.At.Add(-m.Took)
		}
		return events
	case parse.Assigned:
		switch {
		case m.Echo && s.standing == outside: // Spring has no line for coming back
			s.standing = inside
			return as(e, rebalance.Arrived, rebalance.Assigned)
		case !s.reconciles:
			s.standing = inside
			return as(e, rebalance.Assigned)
		case m.Client == "": // franz-go has no later line
			s.revoked = m.Revokes
			return s.reconciled(e)
		}
	}
	return nil
}
