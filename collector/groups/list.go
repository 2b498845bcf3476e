// Package groups lists and describes the groups of one broker, of every type.
package groups

import (
	"context"
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagscope/collector/snapshot"
	"lagscope/internal/kafka"
)

// ErrNoStateFilter means that the broker is older than 2.6 and cannot list by state.
var ErrNoStateFilter = errors.New("the broker cannot list groups by state")

// Listed is a group as its coordinator lists it.
type Listed struct {
	Name         string
	Type         snapshot.GroupType
	ProtocolType string
	// State is empty before Kafka 2.6.
	State string
}

// List returns a broker's groups in the given states, or all of them if none are
// given. A coordinator that is still loading may give some groups and an error.
func List(ctx context.Context, client *kafka.Client, broker int32, states []string) ([]Listed, error) {
	request := kmsg.NewPtrListGroupsRequest()
	request.StatesFilter = states
	response, err := kafka.Ask[*kmsg.ListGroupsResponse](ctx, client, broker, request)
	if err != nil {
		return nil, err
	}
	if len(states) > 0 && response.Version < 4 {
		return nil, ErrNoStateFilter
	}
	listed := make([]Listed, len(response.Groups))
	for i := range response.Groups {
		group := &response.Groups[i]
		listed[i] = Listed{group.Group, groupType(group.GroupType), group.ProtocolType, spellState(group.GroupState)}
	}
	return listed, client.Check(kmsg.ListGroups, response.ErrorCode)
}

func groupType(name string) snapshot.GroupType {
	if name == "" {
		return snapshot.Classic
	}
	return snapshot.GroupType(strings.ToLower(name))
}

// spellState evens out the case, which differs between Kafka's coordinators.
func spellState(state string) string {
	for _, known := range [...]string{
		snapshot.Stable, snapshot.Empty, snapshot.PreparingRebalance, snapshot.CompletingRebalance,
		snapshot.Assigning, snapshot.Reconciling, snapshot.NotReady, snapshot.Dead,
	} {
		if strings.EqualFold(state, known) {
			return known
		}
	}
	return state
}
