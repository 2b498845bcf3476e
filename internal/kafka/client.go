// Package kafka connects to a cluster and sends single requests to chosen brokers.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// DefaultTimeout bounds a request, connecting and logging in included.
const DefaultTimeout = 5 * time.Second

const (
	refreshEvery = 10 * time.Second
	// franz-go has a deadline of its own for each read: these are its default and its maximum.
	minReadDeadline, maxReadDeadline = 10 * time.Second, 15 * time.Minute
)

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
	options = append(options, kgo.WithHooks(stats), kgo.DisableClientMetrics(),
		kgo.RequestTimeoutOverhead(min(max(timeout, minReadDeadline), maxReadDeadline)))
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

// Timeout returns how long a request may take.
func (c *Client) Timeout() time.Duration { return c.timeout }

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
		}
		var none Response
		if Unsupported(err) {
			return none, err
		}
		if ctx.Err() == nil {
			client.refreshAddresses()
		}
		return none, noReply{err}
	}
	return response.(Response), nil
}

// Held marks a request whose answer waits for other brokers. franz-go gives a request that
// has a time-out a connection of its own, so that nothing queues behind it.
type Held struct{ kmsg.Request }

// Timeout implements kmsg.TimeoutRequest.
func (Held) Timeout() int32 { return 0 }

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

// Unsupported reports whether a request was not sent because the broker does not offer it.
// franz-go does not export that error.
func Unsupported(err error) bool {
	return err != nil && strings.HasPrefix(err.Error(), "broker is too old")
}

// TimedOut reports whether waiting in vain, to connect or for a reply, caused err.
func TimedOut(err error) bool { return timedOut(err) }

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
