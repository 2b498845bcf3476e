// Package brokers reads the brokers' settings that bear on advice.
package brokers

import (
	"context"
	"math/rand/v2"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagscope/collector/snapshot"
	"lagscope/internal/advice"
	"lagscope/internal/kafka"
)

const (
	selectorSetting = "replica.selector.class"
	fetchSetting    = "fetch.max.bytes"
)

// Settings asks one broker, picked at random so that a dead one is passed over
// next time. A refusal is no failure: many services hide these settings.
func Settings(ctx context.Context, client *kafka.Client, cluster *snapshot.Cluster) (settings advice.Brokers, answered bool) {
	if !cluster.Up || len(cluster.Brokers) == 0 {
		return settings, false
	}
	broker := cluster.Brokers[rand.IntN(len(cluster.Brokers))].ID
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(broker)), ConfigNames: []string{selectorSetting, fetchSetting},
	}}
	response, err := kafka.Ask[*kmsg.DescribeConfigsResponse](ctx, client, broker, request)
	if err != nil {
		return settings, false
	}
	for _, resource := range response.Resources {
		for _, config := range resource.Configs {
			var value string
			if config.Value != nil {
				value = *config.Value
			}
			switch config.Name {
			case selectorSetting:
				settings.Known, settings.ReplicaSelector = !config.IsSensitive, value
			case fetchSetting:
				settings.FetchMaxBytes, _ = strconv.ParseInt(value, 10, 64) // 0 stands for unknown
			}
		}
	}
	return settings, true
}
