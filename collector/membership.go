package collector

import (
	"context"
	"errors"
	"slices"
	"strings"

	"lagscope/collector/groups"
	"lagscope/collector/snapshot"
)

// batchGroups is how many groups are described before their commits are read.
const batchGroups = 1000

// pendingGroup is a group that this poll is filling in.
type pendingGroup struct {
	*snapshot.Group
	found *candidate
	// last is the group in the last snapshot, or an empty one.
	last    *snapshot.Group
	deleted bool
}

func (p *poll) readGroups(ctx context.Context) {
	candidates := p.discover(ctx)
	all := make([]*pendingGroup, 0, len(candidates))
	byCoordinator := map[int32][]*pendingGroup{}
	for _, found := range candidates {
		group := p.carryGroup(found)
		all = append(all, group)
		byCoordinator[found.coordinator] = append(byCoordinator[found.coordinator], group)
	}
	p.eachBroker(func(broker int32) {
		pending := byCoordinator[broker]
		// What a slow broker has no time for comes first in the next poll.
		slices.SortFunc(pending, func(a, b *pendingGroup) int { return a.CommitsAt.Compare(b.CommitsAt) })
		for batch := range slices.Chunk(pending, p.batches.of(batchGroups)) {
			if p.mayAsk(broker) {
				p.describe(ctx, broker, batch)
				p.readCommits(ctx, broker, batch)
			}
		}
		p.readShareOffsets(ctx, broker, pending)
	})
	p.next.Groups = make([]*snapshot.Group, 0, len(all))
	for _, group := range all {
		if group.deleted {
			continue
		}
		if group.Commits != snapshot.Fresh {
			p.carryCommits(group)
		}
		p.layOut(group)
		p.next.Groups = append(p.next.Groups, group.Group)
	}
	slices.SortFunc(p.next.Groups, func(a, b *snapshot.Group) int { return strings.Compare(a.Name, b.Name) })
}

// carryGroup starts a group from what stands if every request about it fails.
func (p *poll) carryGroup(found *candidate) *pendingGroup {
	last := p.last.Group(found.Name)
	if last == nil {
		last = &snapshot.Group{Description: listedDescription(found)}
	}
	return &pendingGroup{found: found, last: last, Group: &snapshot.Group{
		Description: last.Description, Described: p.aged(last.Described, last.At),
		Commits: p.aged(last.Commits, last.CommitsAt), CommitsAt: last.CommitsAt,
	}}
}

func listedDescription(found *candidate) snapshot.Description {
	return snapshot.Description{
		Name: found.Name, Type: found.Type, ProtocolType: found.ProtocolType, State: found.State,
		Coordinator: found.coordinator, Epoch: snapshot.NoEpoch, AssignmentEpoch: snapshot.NoEpoch,
	}
}

func (p *poll) describe(ctx context.Context, broker int32, pending []*pendingGroup) {
	asked := make([]*pendingGroup, 0, len(pending))
	listed := make([]groups.Listed, 0, len(pending))
	for _, group := range pending {
		switch found := group.found; {
		case found.Type == snapshot.Classic && found.State == snapshot.Empty:
			// The listing says all there is, and most groups of an old cluster are like this.
			group.Description, group.Described = listedDescription(found), snapshot.Fresh
			group.AssignmentKnown, group.At = found.ProtocolType == groups.ConsumerProtocol, p.startedAt
		case !p.deniedDescribes.has(group.Name):
			asked, listed = append(asked, group), append(listed, found.Listed)
		}
	}
	for i, result := range groups.Describe(ctx, p.client, broker, listed) {
		switch group := asked[i]; {
		case result.Err == nil:
			group.Description, group.Described = result.Description, snapshot.Fresh
			// A classic group names no assignor while it rebalances, and the label should not flicker.
			if group.Assignor == "" && group.Rebalancing() {
				group.Assignor = group.last.Assignor
			}
		case errors.Is(result.Err, groups.ErrNotFound), errors.Is(result.Err, groups.ErrUnknownType):
			// If it was listed a moment ago it may have changed protocol; the next listing will tell.
			group.deleted = group.found.unlisted
		default:
			p.noteBatch(broker, result.Err)
			p.deniedDescribes.note(group.Name, result.Err, p.startedAt)
		}
	}
}
