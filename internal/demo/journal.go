package demo

import (
	"bytes"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const offsetsTopic = "__consumer_offsets"

// journal makes up for what kfake lacks: it writes the coordinator's state to the offsets
// topic as a broker does, so that the exporter can count rebalances and infer their causes.
// It looks at a group after each request of one of its members, and writes what has changed.
// Share groups are left out; the demo's never rebalances.
type journal struct {
	cluster  *Cluster
	requests chan kmsg.Request
	groups   map[string]*journalled
}

// journalled is one group, with what kfake does not tell of it.
type journalled struct {
	// join is a classic group's last, and nil for other groups.
	join *kmsg.JoinGroupRequest
	// rebalanceTimeout is a KIP-848 group's, and 0 for other groups.
	rebalanceTimeout int32
	generation       int32
	generationAt     time.Time
	written          map[string][]byte
}

// entry is a record's key and value. A nil value leaves the last one standing.
type entry struct{ key, value []byte }

func (c *Cluster) newJournal() *journal {
	j := &journal{cluster: c, requests: make(chan kmsg.Request, 1024), groups: map[string]*journalled{}}
	for _, key := range []kmsg.Key{kmsg.JoinGroup, kmsg.SyncGroup, kmsg.LeaveGroup, kmsg.OffsetCommit, kmsg.ConsumerGroupHeartbeat} {
		c.fake.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			// The cluster must not wait for the journal, which waits for the cluster.
			select {
			case j.requests <- request:
			default:
			}
			return nil, nil, false
		})
	}
	return j
}

func (j *journal) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case request := <-j.requests:
			if info := j.cluster.fake.GroupInfo(j.note(request)); info != nil {
				j.write(ctx, info)
			}
		}
	}
}

// note returns the request's group.
func (j *journal) note(request kmsg.Request) string {
	switch r := request.(type) {
	case *kmsg.JoinGroupRequest:
		j.group(r.Group).join = r
		return r.Group
	case *kmsg.ConsumerGroupHeartbeatRequest:
		g := j.group(r.Group)
		g.rebalanceTimeout = max(g.rebalanceTimeout, r.RebalanceTimeoutMillis)
		return r.Group
	case *kmsg.SyncGroupRequest:
		return r.Group
	case *kmsg.LeaveGroupRequest:
		return r.Group
	case *kmsg.OffsetCommitRequest:
		return r.Group
	}
	return ""
}

func (j *journal) group(name string) *journalled {
	if j.groups[name] == nil {
		j.groups[name] = &journalled{}
	}
	return j.groups[name]
}

func (j *journal) write(ctx context.Context, info *kfake.GroupInfo) {
	g := j.group(info.Group)
	if info.Epoch != g.generation {
		g.generation, g.generationAt = info.Epoch, time.Now()
	}
	entries := commitEntries(info)
	if g.join != nil {
		entries = append(entries, g.classicEntry(info))
	} else if g.rebalanceTimeout > 0 {
		entries = append(entries, g.consumerEntries(info, j.cluster.fake)...)
	}

	var changed []entry
	present := make(map[string][]byte, len(entries))
	for _, e := range entries {
		last := g.written[string(e.key)]
		if e.value != nil && !bytes.Equal(e.value, last) {
			changed, last = append(changed, e), e.value
		}
		present[string(e.key)] = last
		delete(g.written, string(e.key))
	}
	for gone := range g.written {
		j.cluster.producer.Produce(ctx, &kgo.Record{Topic: offsetsTopic, Key: []byte(gone)}, nil)
	}
	for _, e := range changed {
		j.cluster.producer.Produce(ctx, &kgo.Record{Topic: offsetsTopic, Key: e.key, Value: e.value}, nil)
	}
	g.written = present
}
