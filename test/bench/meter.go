//go:build unix

package main

import (
	"bytes"
	"encoding/binary"
	"maps"
	"net"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A request begins with its size, key, version, correlation ID and client ID.
const (
	keyAt      = 4
	clientIDAt = 14
)

// traffic is what crossed the wire, in both directions.
type traffic struct {
	requests map[kmsg.Key]int
	bytes    int
}

func (t traffic) total() int {
	total := 0
	for _, count := range t.requests {
		total += count
	}
	return total
}

// meter counts the Kafka traffic of everything but the load.
type meter struct {
	mu      sync.Mutex
	traffic traffic
}

// take returns the traffic since the last call.
func (m *meter) take() traffic {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := traffic{maps.Clone(m.traffic.requests), m.traffic.bytes}
	m.traffic = traffic{}
	return taken
}

// wrap meters the broker's end of a connection.
func (m *meter) wrap(conn net.Conn) net.Conn { return &meteredConn{Conn: conn, meter: m} }

type meteredListener struct {
	net.Listener
	meter *meter
}

func (l meteredListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.meter.wrap(conn), nil
}

// meteredConn follows the frames of the requests. The meter's lock guards its fields.
type meteredConn struct {
	net.Conn
	meter *meter
	// head is the start of the current request, and read how much of it has passed.
	head   []byte
	read   int
	isLoad bool
}

func (c *meteredConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.meter.mu.Lock()
	defer c.meter.mu.Unlock()
	for data := p[:n]; len(data) > 0 && !c.isLoad; {
		data = data[c.consume(data):]
	}
	return n, err
}

// consume takes bytes of the current request, counts it if they complete it, and returns how many it took.
func (c *meteredConn) consume(data []byte) int {
	n := min(len(data), c.size()-c.read)
	c.head = append(c.head, data[:min(n, clientIDAt+len(loadClientID)-len(c.head))]...)
	c.read += n
	if c.read <= keyAt || c.read < c.size() {
		return n
	}
	c.isLoad = bytes.HasSuffix(c.head, []byte(loadClientID))
	if !c.isLoad && len(c.head) >= keyAt+2 {
		total := &c.meter.traffic
		if total.requests == nil {
			total.requests = map[kmsg.Key]int{}
		}
		total.requests[kmsg.Key(binary.BigEndian.Uint16(c.head[keyAt:]))]++
		total.bytes += c.read
	}
	c.head, c.read = c.head[:0], 0
	return n
}

// size is that of the current request, as far as it is known.
func (c *meteredConn) size() int {
	if len(c.head) < keyAt {
		return keyAt
	}
	return keyAt + int(binary.BigEndian.Uint32(c.head))
}

func (c *meteredConn) Write(p []byte) (int, error) {
	c.meter.mu.Lock()
	if !c.isLoad {
		c.meter.traffic.bytes += len(p)
	}
	c.meter.mu.Unlock()
	return c.Conn.Write(p)
}
