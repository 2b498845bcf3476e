package records

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagscope/collector/snapshot"
	"lagscope/internal/kafka"
	"lagscope/lagcalc"
)

const (
	// A configuration is read again after so many polls: 5 minutes by default.
	configPolls = 20
	// configDeniedPause is longer, because the broker logs every denial.
	configDeniedPause = time.Hour
	configsPerRequest = 1000
	// brokerResource stands for the brokers among topic names, none of which is empty.
	brokerResource = ""
)

// Configs reads the settings that bear on retention, where it is allowed to.
type Configs struct {
	client *kafka.Client
	config Config
	facts  lagcalc.Facts
	due    map[string]schedule
	// turn spreads the requests over the brokers, so that a dead one is passed over.
	turn int
}

type schedule struct {
	at time.Time
	id snapshot.TopicID
}

// NewConfigs returns a Configs that knows nothing yet.
func NewConfigs(client *kafka.Client, config Config) *Configs {
	return &Configs{client: client, config: config, facts: lagcalc.Facts{Topics: map[string]lagcalc.TopicConfig{}}, due: map[string]schedule{}}
}

// Refresh reads what is due and returns all that is known, which it will not change again.
func (c *Configs) Refresh(ctx context.Context, cluster *snapshot.Cluster) lagcalc.Facts {
	names := c.dueNames(cluster)
	if len(names) == 0 || !cluster.Up || len(cluster.Brokers) == 0 {
		return c.facts
	}
	c.facts.Topics = maps.Clone(c.facts.Topics)
	for name, was := range c.due {
		if topic := cluster.Topic(name); name != brokerResource && (topic == nil || topic.ID != was.id) {
			delete(c.due, name)
			delete(c.facts.Topics, name)
		}
	}
	c.turn++
	broker := cluster.Brokers[c.turn%len(cluster.Brokers)].ID
	for some := range slices.Chunk(names, configsPerRequest) {
		response, err := kafka.Ask[*kmsg.DescribeConfigsResponse](ctx, c.client, broker, configsRequest(some, broker))
		if err != nil {
			break
		}
		for i := range response.Resources {
			c.take(&response.Resources[i], cluster)
		}
	}
	return c.facts
}

// dueNames covers only the topics that some group reads.
func (c *Configs) dueNames(cluster *snapshot.Cluster) []string {
	read := map[*snapshot.Topic]bool{}
	for _, group := range cluster.Groups {
		for i := range group.Topics {
			read[group.Topics[i].Topic] = true
		}
	}
	now := c.config.Now()
	var names []string
	if len(read) > 0 && !now.Before(c.due[brokerResource].at) {
		names = append(names, brokerResource)
	}
	for topic := range read {
		if due := c.due[topic.Name]; !now.Before(due.at) || due.id != topic.ID {
			names = append(names, topic.Name)
		}
	}
	return names
}

func configsRequest(names []string, broker int32) *kmsg.DescribeConfigsRequest {
	request := kmsg.NewPtrDescribeConfigsRequest()
	topicSettings := []string{"cleanup.policy", "retention.ms", "retention.bytes"}
	for _, name := range names {
		resource := kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: topicSettings}
		if name == brokerResource {
			resource = kmsg.DescribeConfigsRequestResource{
				ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(broker)), ConfigNames: []string{"offsets.retention.minutes"},
			}
		}
		request.Resources = append(request.Resources, resource)
	}
	return request
}

// take counts no error as a failure: the settings are optional, and many services hide them.
func (c *Configs) take(resource *kmsg.DescribeConfigsResponseResource, cluster *snapshot.Cluster) {
	pause := configPolls * c.config.Interval
	if kafka.Denied(kerr.ErrorForCode(resource.ErrorCode)) {
		pause = configDeniedPause
	}
	due := schedule{at: c.config.Now().Add(pause)}
	values := map[string]string{}
	for _, config := range resource.Configs {
		if config.Value != nil {
			values[config.Name] = *config.Value
		}
	}

	if resource.ResourceType == kmsg.ConfigResourceTypeBroker {
		c.due[brokerResource] = due
		if resource.ErrorCode == 0 {
			c.facts.OffsetsRetention = span(values["offsets.retention.minutes"], time.Minute)
		}
	} else if topic := cluster.Topic(resource.ResourceName); topic != nil {
		due.id = topic.ID
		c.due[topic.Name] = due
		if resource.ErrorCode == 0 {
			c.facts.Topics[topic.Name] = topicConfig(values)
		}
	}
}

func topicConfig(values map[string]string) lagcalc.TopicConfig {
	policy := values["cleanup.policy"]
	config := lagcalc.TopicConfig{Compacted: strings.Contains(policy, "compact")}
	if strings.Contains(policy, "delete") {
		size, err := strconv.ParseInt(values["retention.bytes"], 10, 64)
		config.Retention, config.SizeLimited = span(values["retention.ms"], time.Millisecond), err == nil && size >= 0
	}
	return config
}

// span is 0 for "for ever", which is written as -1 or as a huge number.
func span(value string, unit time.Duration) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	count, err := strconv.ParseInt(value, 10, 64)
	if err != nil || count < 0 || count > int64(century/unit) {
		return 0
	}
	return time.Duration(count) * unit
}
