//go:build lab && long

package advice_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"lagscope/test/lab"
)

// TestGroupsBesideKafkasTool times both on groups that have read two topics of 25 partitions, and compares their lag.
func TestGroupsBesideKafkasTool(t *testing.T) {
	const partitions, groupsPerTopic = 25, 10
	cluster, binary := lab.Start(t, lab.Options{}), lab.Binary(t)
	admin, made, topics := kadm.NewClient(cluster.NewClient()), 0, 0
	for _, groups := range []int{20, 200, 2000} {
		t.Run(fmt.Sprint(groups), func(t *testing.T) {
			cluster := cluster.For(t)
			for ; topics <= groups/groupsPerTopic; topics++ {
				cluster.CreateTopic(fmt.Sprint("topic-", topics), partitions)
				for partition := range int32(partitions) {
					cluster.Produce(fmt.Sprint("topic-", topics), partition, 10)
				}
			}
			for ; made < groups; made++ {
				var offsets kadm.Offsets
				for i := range 2 * partitions {
					offsets.AddOffset(fmt.Sprint("topic-", made/groupsPerTopic+i/partitions), int32(i%partitions), int64(made%10), -1)
				}
				lab.Eventually(t, "a commit", func() error { return admin.CommitAllOffsets(t.Context(), fmt.Sprint("group-", made), offsets) })
			}
			ours := timed(t, "lagscope", func() *exec.Cmd { return exec.Command(binary, "groups", "--kafka.server="+cluster.Bootstrap()) })
			theirs := timed(t, "kafka-consumer-groups", func() *exec.Cmd {
				return cluster.Java.Command("org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
					"--bootstrap-server", cluster.Bootstrap(), "--describe", "--all-groups", "--timeout", "600000")
			})
			if ours != theirs || ours == 0 {
				t.Errorf("the lag is %d, and %d by Kafka's tool", ours, theirs)
			}
		})
	}
}

// timed logs the best of three runs, and returns the sum of the lag in the output.
func timed(t *testing.T, name string, command func() *exec.Cmd) (sum int) {
	var wall, cpu []time.Duration
	var output []byte
	for range 3 {
		run, started := command(), time.Now()
		var err error
		output, err = run.Output()
		lab.Must(t, err)
		wall, cpu = append(wall, time.Since(started)), append(cpu, run.ProcessState.UserTime()+run.ProcessState.SystemTime())
	}
	t.Logf("%-21s %6.2f s, %6.2f s of CPU", name, slices.Min(wall).Seconds(), slices.Min(cpu).Seconds())
	column := -1
	for line := range strings.Lines(string(output)) {
		if cells := strings.Fields(line); slices.Contains(cells, "LAG") {
			column = slices.Index(cells, "LAG")
		} else if strings.HasPrefix(line, "group-") {
			lag, err := strconv.Atoi(cells[column])
			lab.Must(t, err)
			sum += lag
		}
	}
	return sum
}
