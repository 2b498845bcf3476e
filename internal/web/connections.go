package web

import (
	"container/list"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

const maxConnections = 256

// connections bounds the open connections by closing the one that has gone
// longest without a change. Refusing new ones instead would let a crowd of slow
// clients lock Prometheus out.
type connections struct {
	mutex    sync.Mutex
	limit    int
	byChange list.List
	places   map[net.Conn]*list.Element
}

func newConnections(limit int) *connections {
	return &connections{limit: limit, places: map[net.Conn]*list.Element{}}
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	place, known := c.places[conn]
	switch {
	case state == http.StateNew:
		c.places[conn] = c.byChange.PushBack(conn)
		if len(c.places) > c.limit {
			c.evict(c.byChange.Front().Value.(net.Conn))
		}
	case !known:
	case state == http.StateClosed || state == http.StateHijacked:
		c.forget(conn)
	default:
		c.byChange.MoveToBack(place)
	}
}

func (c *connections) evict(conn net.Conn) {
	c.forget(conn)
	// Closing TLS politely would wait for a client that does not read.
	if encrypted, ok := conn.(*tls.Conn); ok {
		conn = encrypted.NetConn()
	}
	_ = conn.Close()
}

func (c *connections) forget(conn net.Conn) {
	c.byChange.Remove(c.places[conn])
	delete(c.places, conn)
}
