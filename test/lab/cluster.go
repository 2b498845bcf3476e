//go:build unix

package lab

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Options describe a cluster. The zero value is one broker of Kafka4.
type Options struct {
	Version string
	Brokers int
	// Properties are added to every broker's, and win over the lab's.
	Properties map[string]string
	// Listeners maps the names of more listeners to their security protocols.
	// The lab itself always uses the listener PLAINTEXT, as User:ANONYMOUS.
	Listeners map[string]string
	// Advertise, if set, gives the address that a broker advertises for one of those listeners.
	Advertise func(broker int32, listener, address string) string
	// JVM holds more JVM options for the brokers.
	JVM []string
	// Format holds more arguments for `kafka-storage format`, such as --add-scram.
	Format []string
}

// Cluster is a running Kafka cluster. Every broker is also a KRaft controller.
type Cluster struct {
	// Brokers holds the broker with ID i at index i.
	Brokers []*Broker
	Java    Java
	// Client produces to the partition that a record names.
	Client *kgo.Client
	Admin  *kadm.Client

	t       T
	options Options
}

// Broker is one node. Its Process is the current run, and its log covers all runs.
type Broker struct {
	*Process
	ID int32
	// Address is that of the listener PLAINTEXT.
	Address string
	// Listeners holds the address of each listener, by name.
	Listeners map[string]string

	cluster *Cluster
	dir     string
	config  string
}

// Start starts a cluster and waits until it can coordinate groups.
func Start(t T, options Options) *Cluster {
	t.Helper()
	options.Version = cmp.Or(options.Version, Kafka4)
	c := &Cluster{t: t, options: options, Java: NewJava(t, options.Version)}
	for id := range int32(cmp.Or(options.Brokers, 1)) {
		b := &Broker{ID: id, Listeners: map[string]string{}, cluster: c, dir: t.TempDir()}
		for name := range c.protocols() {
			b.Listeners[name] = FreeAddress(t)
		}
		b.Address = b.Listeners["PLAINTEXT"]
		c.Brokers = append(c.Brokers, b)
	}
	for _, b := range c.Brokers {
		b.config = WriteFile(t, "server.properties", Properties(b.properties()))
	}
	c.format()
	for _, b := range c.Brokers {
		b.Launch()
	}
	c.Client = c.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	c.Admin = kadm.NewClient(c.Client)
	for _, b := range c.Brokers {
		b.AwaitReady()
	}
	c.awaitCoordinators()
	return c
}

func (c *Cluster) format() {
	c.t.Helper()
	var runs []*Process
	for _, b := range c.Brokers {
		args := []string{"format", "--cluster-id", "bGFnc2NvcGUtbGFiLTAwMQ", "--config", b.config}
		runs = append(runs, c.Java.With(c.options.JVM...).Start("kafka.tools.StorageTool", append(args, c.options.Format...)...))
	}
	for _, run := range runs {
		if err := run.Wait(); err != nil {
			c.t.Fatalf("formatting a broker's storage: %v\n%s", err, run.Log())
		}
	}
}

// awaitCoordinators has Kafka create __consumer_offsets, which it does on the first search for a coordinator.
func (c *Cluster) awaitCoordinators() {
	c.t.Helper()
	Eventually(c.t, "a group coordinator", func() error {
		return c.Admin.FindGroupCoordinators(c.t.Context(), "lab").Error()
	})
	c.AwaitInSync()
}

// Bootstrap returns the brokers' addresses, joined by commas.
func (c *Cluster) Bootstrap() string { return strings.Join(c.Addresses(), ",") }

// Addresses returns the brokers' addresses.
func (c *Cluster) Addresses() []string {
	var addresses []string
	for _, b := range c.Brokers {
		addresses = append(addresses, b.Address)
	}
	return addresses
}

// Launch starts a broker that is not running, on its old ports and data, and does not wait for it.
func (b *Broker) Launch() {
	c := b.cluster
	c.t.Helper()
	java := c.Java.With("-Xms256m", "-Dlab.log.level=INFO").With(c.options.JVM...)
	b.Process = spawn(c.t, filepath.Join(b.dir, fmt.Sprintf("server-%d.log", b.ID)), java.Command("kafka.Kafka", b.config))
}

// Restart stops the broker cleanly if it is running, starts it and waits for it.
func (b *Broker) Restart() {
	b.t.Helper()
	_ = b.Stop() // A JVM ends with status 143 on SIGTERM.
	b.Launch()
	b.AwaitReady()
}

// AwaitReady waits until the broker answers and lists itself as part of the cluster.
func (b *Broker) AwaitReady() {
	b.t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Address))
	Must(b.t, err)
	defer client.Close()
	b.Await(fmt.Sprintf("broker %d to serve", b.ID), func() error {
		ctx, cancel := context.WithTimeout(b.t.Context(), 2*time.Second)
		defer cancel()
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{}
		response, err := request.RequestWith(ctx, client.SeedBrokers()[0])
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(response.Brokers, func(listed kmsg.MetadataResponseBroker) bool { return listed.NodeID == b.ID }) {
			return fmt.Errorf("it lists only %v", response.Brokers)
		}
		return nil
	})
}

func (c *Cluster) protocols() map[string]string {
	protocols := map[string]string{"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
	maps.Copy(protocols, c.options.Listeners)
	return protocols
}

func (b *Broker) properties() map[string]string {
	c := b.cluster
	properties := tuning(min(3, len(c.Brokers)))
	maps.Copy(properties, b.listenerProperties())
	var voters []string
	for _, voter := range c.Brokers {
		voters = append(voters, fmt.Sprintf("%d@%s", voter.ID, voter.Listeners["CONTROLLER"]))
	}
	maps.Copy(properties, map[string]string{
		"node.id":                   strconv.Itoa(int(b.ID)),
		"process.roles":             "broker,controller",
		"controller.listener.names": "CONTROLLER",
		"controller.quorum.voters":  strings.Join(voters, ","),
		"log.dirs":                  filepath.Join(b.dir, "data"),
	})
	maps.Copy(properties, c.options.Properties)
	return properties
}

func (b *Broker) listenerProperties() map[string]string {
	options := b.cluster.options
	var bound, advertised, protocols []string
	for name, protocol := range b.cluster.protocols() {
		address := b.Listeners[name]
		bound = append(bound, name+"://"+address)
		protocols = append(protocols, name+":"+protocol)
		if _, extra := options.Listeners[name]; extra && options.Advertise != nil {
			address = options.Advertise(b.ID, name, address)
		}
		if name != "CONTROLLER" {
			advertised = append(advertised, name+"://"+address)
		}
	}
	return map[string]string{
		"listeners":                      strings.Join(bound, ","),
		"advertised.listeners":           strings.Join(advertised, ","),
		"listener.security.protocol.map": strings.Join(protocols, ","),
		"inter.broker.listener.name":     "PLAINTEXT",
	}
}

// tuning makes a broker small and its groups quick. A release ignores the settings that it does not know.
func tuning(replicas int) map[string]string {
	factor := strconv.Itoa(replicas)
	return map[string]string{
		"default.replication.factor":                       factor,
		"offsets.topic.replication.factor":                 factor,
		"offsets.topic.num.partitions":                     "6",
		"transaction.state.log.replication.factor":         factor,
		"transaction.state.log.min.isr":                    "1",
		"transaction.state.log.num.partitions":             "3",
		"share.coordinator.state.topic.replication.factor": factor,
		"share.coordinator.state.topic.min.isr":            "1",
		"share.coordinator.state.topic.num.partitions":     "3",

		"group.initial.rebalance.delay.ms":         "0",
		"group.min.session.timeout.ms":             "1000",
		"group.consumer.min.session.timeout.ms":    "1000",
		"group.consumer.session.timeout.ms":        "6000",
		"group.consumer.min.heartbeat.interval.ms": "100",
		"group.consumer.heartbeat.interval.ms":     "500",
		"group.share.min.heartbeat.interval.ms":    "100",
		"group.share.heartbeat.interval.ms":        "500",
		"group.streams.min.heartbeat.interval.ms":  "100",
		"group.streams.heartbeat.interval.ms":      "500",
		"group.streams.initial.rebalance.delay.ms": "0",

		"num.network.threads":            "2",
		"num.io.threads":                 "4",
		"background.threads":             "2",
		"log.cleaner.dedupe.buffer.size": "8388608",
		"log.index.size.max.bytes":       "262144",
	}
}

// Properties renders a Java properties file.
func Properties(properties map[string]string) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		fmt.Fprintf(&text, "%s=%s\n", key, properties[key])
	}
	return text.String()
}

// For returns the same cluster for use in a subtest: failures and cleanups go to t.
func (c *Cluster) For(t T) *Cluster {
	bound := *c
	bound.t, bound.Java.t = t, t
	return &bound
}
