package offsetstopic

import (
	"context"
	"encoding/base64"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagscope/collector/snapshot"
	"lagscope/internal/kafka"
)

const (
	// maxLookups bounds the topics that are looked up between two expiries.
	maxLookups = 1000
	// lookupTimeout is short, since every partition's records wait.
	lookupTimeout = time.Second
)

// topicNames resolves the topic IDs in KIP-848 assignments.
type topicNames struct {
	client *kafka.Client

	mutex  sync.Mutex
	polled map[snapshot.TopicID]string
	// lookedUp has the topics that are newer than the last poll, or hidden.
	lookedUp map[snapshot.TopicID]string
	since    time.Time
}

func newTopicNames(client *kafka.Client) *topicNames {
	return &topicNames{client: client, lookedUp: map[snapshot.TopicID]string{}}
}

func (n *topicNames) observe(cluster *snapshot.Cluster) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.polled = cluster.TopicNames
	if cluster.At.Sub(n.since) > deniedPause {
		n.since = cluster.At
		clear(n.lookedUp)
	}
}

// of returns the name, or else the ID as Kafka prints it.
func (n *topicNames) of(id snapshot.TopicID) string {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, known := range [...]map[snapshot.TopicID]string{n.polled, n.lookedUp} {
		if name, found := known[id]; found {
			return name
		}
	}
	name := base64.RawURLEncoding.EncodeToString(id[:])
	if len(n.lookedUp) >= maxLookups {
		return name
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{TopicID: id}}
	response, err := kafka.AskVia[*kmsg.MetadataResponse](ctx, n.client, n.client, request)
	if err == nil && len(response.Topics) == 1 && kafka.Text(response.Topics[0].Topic) != "" {
		name = kafka.Text(response.Topics[0].Topic)
	}
	n.lookedUp[id] = name
	return name
}
