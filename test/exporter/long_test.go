//go:build lab && long

package exporter

import (
	"testing"

	"lagscope/test/lab"
)

func TestKafka2(t *testing.T) { testOldRelease(t, lab.Kafka2, 3, "kafka.admin.ConsumerGroupCommand") }
