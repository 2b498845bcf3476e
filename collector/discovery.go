package collector

import (
	"context"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagscope/collector/groups"
	"lagscope/collector/snapshot"
	"lagscope/internal/kafka"
)

const (
	noCoordinator = -1
	findBatch     = 2000
	// batchedFindVersion is the first FindCoordinator that takes many groups (Kafka 3.0).
	batchedFindVersion = 4
)

// candidate is a group that may exist, and whom to ask about it.
type candidate struct {
	groups.Listed
	coordinator int32
	// unlisted groups were in the last snapshot only.
	unlisted bool
}

// discover finds the groups and their coordinators. A group that nobody lists
// need not be gone: its coordinator may be down or have moved, without any
// request failing. So it stays a candidate until its coordinator denies it exists.
func (p *poll) discover(ctx context.Context) map[string]*candidate {
	candidates := make(map[string]*candidate, len(p.last.Groups))
	var doubtful []string
	var mutex sync.Mutex
	p.eachBroker(func(broker int32) {
		listed, err := groups.List(ctx, p.client, broker, nil)
		p.note(broker, err)
		mutex.Lock()
		defer mutex.Unlock()
		for _, group := range listed {
			if group.State == snapshot.Dead || !p.config.Filter.Group(group.Name) {
				continue
			}
			if other := candidates[group.Name]; other == nil {
				candidates[group.Name] = &candidate{Listed: group, coordinator: broker}
			} else if other.coordinator != noCoordinator {
				other.coordinator, other.State = noCoordinator, ""
				doubtful = append(doubtful, group.Name)
			}
		}
	})
	for _, last := range p.last.Groups {
		if candidates[last.Name] != nil {
			continue
		}
		if p.deniedDescribes.has(last.Name) && !last.Commits.Known() {
			continue
		}
		listed := groups.Listed{Name: last.Name, Type: last.Type, ProtocolType: last.ProtocolType}
		candidates[last.Name] = &candidate{Listed: listed, coordinator: noCoordinator, unlisted: true}
		if !p.deniedDescribes.has(last.Name) {
			doubtful = append(doubtful, last.Name)
		}
	}
	p.findCoordinators(ctx, doubtful, candidates)
	return candidates
}

// findCoordinators is only asked about groups that have existed, so it never
// makes a broker create __consumer_offsets.
func (p *poll) findCoordinators(ctx context.Context, names []string, candidates map[string]*candidate) {
	p.startStep()
	for _, broker := range p.reachableBrokers() {
		for len(names) > 0 && p.mayAsk(broker) {
			batch := names[:min(len(names), findBatch)]
			version, err := p.find(ctx, broker, batch, candidates)
			if err != nil {
				break
			}
			if version < batchedFindVersion {
				askSingly(p, broker, batch[1:], func(one []string) { _, _ = p.find(ctx, broker, one, candidates) })
			}
			names = names[len(batch):]
		}
	}
}

// find returns the version spoken; an older broker answers for the first group only.
func (p *poll) find(ctx context.Context, broker int32, names []string, candidates map[string]*candidate) (int16, error) {
	request := kmsg.NewPtrFindCoordinatorRequest()
	request.CoordinatorKey, request.CoordinatorKeys = names[0], names
	response, err := kafka.Ask[*kmsg.FindCoordinatorResponse](ctx, p.client, broker, request)
	if p.note(broker, err); err != nil {
		return 0, err
	}
	if response.Version < batchedFindVersion {
		response.Coordinators = []kmsg.FindCoordinatorResponseCoordinator{
			{Key: names[0], NodeID: response.NodeID, ErrorCode: response.ErrorCode},
		}
	}
	brokers := p.reachableBrokers()
	for _, found := range response.Coordinators {
		err := p.client.Check(kmsg.FindCoordinator, found.ErrorCode)
		p.note(broker, err)
		p.deniedDescribes.note(found.Key, err, p.startedAt)
		if group := candidates[found.Key]; group != nil && err == nil {
			if group.coordinator = found.NodeID; !slices.Contains(brokers, found.NodeID) {
				p.incomplete.Store(true)
			}
		}
	}
	return response.Version, nil
}
