package collector

import (
	"maps"
	"sync"
	"time"

	"lagscope/internal/kafka"
)

// deniedPause is how long a group that we may not see is left alone, because
// the broker logs every denial.
const deniedPause = 5 * time.Minute

// denials remembers for which groups one kind of request was denied.
type denials struct {
	mutex sync.Mutex
	since map[string]time.Time
}

func newDenials() *denials { return &denials{since: map[string]time.Time{}} }

func (d *denials) note(group string, err error, now time.Time) {
	if err == nil || !kafka.Denied(err) {
		return
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.since[group] = now
}

func (d *denials) has(group string) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	_, denied := d.since[group]
	return denied
}

func (d *denials) expire(now time.Time) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	maps.DeleteFunc(d.since, func(_ string, since time.Time) bool { return now.Sub(since) >= deniedPause })
}
