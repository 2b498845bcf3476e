// Package kafka connects to a cluster and sends single requests to chosen brokers.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// DefaultTimeout bounds a request, connecting and logging in included.
const DefaultTimeout = 5 * time.Second

const refreshEvery = 10 * time.Second

// Connector opens clients to one cluster. They share credentials and statistics.
type Connector struct {
	options []kgo.Opt
	timeout time.Duration
	stats   *Stats
	// topicNames is replaced whole by each poll.
	topicNames atomic.Pointer[map[[16]byte]string]
}

// NewConnector validates the settings. It does not touch the network.
func NewConnector(config Config, timeout time.Duration, log *slog.Logger) (*Connector, error) {
	options, err := config.options(log)
	if err != nil {
		return nil, err
	}
	stats := newStats(log)
	options = append(options, kgo.WithHooks(stats), kgo.DisableClientMetrics())
	return &Connector{options: options, timeout: timeout, stats: stats}, nil
}

// Stats returns the counts for all of the connector's clients.
func (c *Connector) Stats() *Stats { return c.stats }

// Open returns a client with connections of its own. A broker answers one
// request at a time on a connection, so work that must not wait for other work
// takes its own client.
func (c *Connector) Open(extra ...kgo.Opt) (*Client, error) {
	client, err := kgo.NewClient(slices.Concat(c.options, extra)...)
	if err != nil {
		return nil, fmt.Errorf("configuring the Kafka client: %w", err)
	}
	return &Client{Client: client, timeout: c.timeout, stats: c.stats, topicNames: &c.topicNames}, nil
}

// Client is a franz-go client whose failures are counted.
type Client struct {
	*kgo.Client
	timeout     time.Duration
	stats       *Stats
	refreshedAt atomic.Int64
	topicNames  *atomic.Pointer[map[[16]byte]string]
}

// SetTopicNames tells all of the connector's clients which topics there are.
func (c *Client) SetTopicNames(names map[[16]byte]string) { c.topicNames.Store(&names) }

// TopicName returns the name that a reply gave, or else the one that goes with the ID, if that is known.
func (c *Client) TopicName(name string, id [16]byte) string {
	if names := c.topicNames.Load(); name == "" && names != nil {
		return (*names)[id]
	}
	return name
}

// Ask sends one request to one broker, without retries, and counts a failure to get a reply.
func Ask[Response kmsg.Response](ctx context.Context, client *Client, broker int32, request kmsg.Request) (Response, error) {
	return AskVia[Response](ctx, client, client.Broker(int(broker)), request)
}

// AskVia is Ask for any receiver, such as a seed broker.
func AskVia[Response kmsg.Response](ctx context.Context, client *Client, via kmsg.Requestor, request kmsg.Request) (Response, error) {
	bounded, cancel := context.WithTimeout(ctx, client.timeout)
	defer cancel()
	response, err := via.Request(bounded, request)
	if err != nil {
		if ctx.Err() == nil {
			client.stats.fail(kmsg.Key(request.Key()), err)
			client.refreshAddresses()
		}
		var none Response
		return none, noReply{err}
	}
	return response.(Response), nil
}

// refreshAddresses finds a broker that came back elsewhere, which franz-go would
// otherwise notice only after five minutes.
func (c *Client) refreshAddresses() {
	if due(&c.refreshedAt, time.Now(), refreshEvery) {
		c.ForceMetadataRefresh()
	}
}

// Denied reports whether the cause of err is a missing right. Brokers log each
// denial, so callers should wait before they ask again.
func Denied(err error) bool {
	return errors.Is(err, kerr.GroupAuthorizationFailed) || errors.Is(err, kerr.TopicAuthorizationFailed) ||
		errors.Is(err, kerr.ClusterAuthorizationFailed)
}

// Unreachable reports whether err is the lack of a reply rather than an error in one.
func Unreachable(err error) bool {
	var failure noReply
	return errors.As(err, &failure)
}

type noReply struct{ error }

func (n noReply) Unwrap() error { return n.error }

// Check turns an error code in a reply into an error, and counts it.
func (c *Client) Check(key kmsg.Key, code int16) error {
	if code == 0 {
		return nil
	}
	err := kerr.ErrorForCode(code)
	c.stats.fail(key, err)
	return err
}
