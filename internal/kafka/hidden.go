package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// AnyName is the name of no topic or group, so only a wildcard ACL allows it.
const AnyName = "lagscope-probe-any-name"

// HiddenTopics returns those of the topics on which Describe is denied. They need not
// exist, since a broker authorizes first, and unlike Metadata this request cannot create them.
func HiddenTopics(ctx context.Context, client *Client, broker int32, topics []string) ([]string, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Timestamp = -1
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}})
	}
	response, err := Ask[*kmsg.ListOffsetsResponse](ctx, client, broker, request)
	if err != nil {
		return nil, err
	}
	var hidden []string
	for _, topic := range response.Topics {
		if len(topic.Partitions) > 0 && topic.Partitions[0].ErrorCode == kerr.TopicAuthorizationFailed.Code {
			hidden = append(hidden, topic.Topic)
		}
	}
	return hidden, nil
}
