package offsetstopic

import (
	"math"
	"time"
)

const (
	// clockMemory is how long a sample counts, at least, so that a clock that is set right is followed.
	clockMemory = time.Minute
	// replication is how long a record may take to become readable, in milliseconds.
	replication = 100
)

// clock estimates how far a broker's clock is behind ours. A record was written
// before the reply that brought it, and after the reply before that.
type clock struct {
	current, previous bounds
	since             time.Time
	// caughtUpAt is when the last reply that left nothing unread arrived.
	caughtUpAt time.Time
}

// bounds are on the difference, in milliseconds.
type bounds struct {
	least, most int64
	sampled     bool
}

func (b bounds) with(other bounds) bounds {
	switch {
	case !b.sampled:
		return other
	case !other.sampled:
		return b
	}
	return bounds{max(b.least, other.least), min(b.most, other.most), true}
}

// sample takes the timestamp of a reply's newest record.
func (c *clock) sample(newest int64, arrived time.Time) {
	if arrived.Sub(c.since) > clockMemory {
		c.previous, c.current, c.since = c.current, bounds{}, arrived
	}
	b := bounds{math.MinInt64, arrived.UnixMilli() - newest, true}
	if !c.caughtUpAt.IsZero() {
		b.least = c.caughtUpAt.UnixMilli() - newest - replication
	}
	c.current = c.current.with(b)
}

// behind trusts the two clocks to agree unless the samples prove that they do not.
func (c *clock) behind() int64 {
	if b := c.current.with(c.previous); b.most < 0 || b.least > 0 {
		return b.most
	}
	return 0
}
