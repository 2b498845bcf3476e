package metrics

import (
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"lagscope/rebalance"
)

// A new group rebalances within seconds, so Prometheus would first see its counters at 1,
// and increase() would never show that. So its first scrape of such a group gives zeros.
const (
	// debutWindow is for how long after its first rebalance a group can make its debut.
	debutWindow = 2 * time.Minute
	// scraperAge is how long a scraper is remembered, and maxScrapers how many are.
	scraperAge  = 10 * time.Minute
	maxScrapers = 64
)

// scraperOf returns the address of a Prometheus, or of an agent like it. It is
// empty for other clients, which keep no series and must get the plain counts.
func scraperOf(r *http.Request) string {
	if r.Header.Get("X-Prometheus-Scrape-Timeout-Seconds") == "" {
		return ""
	}
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}

// debuts remembers which groups each scraper has seen.
type debuts struct {
	mutex sync.Mutex
	last  map[string]scrape
}

type scrape struct {
	at     time.Time
	report *rebalance.Report
}

// swap notes a scrape, and returns the report of the one before. It refuses a scraper for which there is no room.
func (d *debuts) swap(scraper string, now scrape) (before *rebalance.Report, noted bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	maps.DeleteFunc(d.last, func(_ string, s scrape) bool { return now.at.Sub(s.at) > scraperAge })
	last, known := d.last[scraper]
	if scraper == "" || !known && len(d.last) >= maxScrapers {
		return nil, false
	}
	if d.last == nil {
		d.last = map[string]scrape{}
	}
	d.last[scraper] = now
	return last.report, true
}

// readFor returns the samples of every family, with the groups that are new to a scraper at zero.
func (e *Encoded) readFor(scraper string) []samples {
	all, cluster, now := e.read(), *e.current(), time.Now()
	before, noted := e.debuts.swap(scraper, scrape{now, cluster.Rebalances})
	kept := e.lastRuns.Load()
	if !noted || kept == nil || cluster.Rebalances == nil {
		return all
	}
	if cluster.Rebalances = zeroDebuts(before, cluster.Rebalances, now); cluster.Rebalances == nil {
		return all
	}
	space := e.encoder.borrow()
	defer e.encoder.giveBack(space)
	// Only the runs with a debut are encoded, and for this scrape alone.
	once := Encoded{encoder: e.encoder, runs: *kept}
	for i, zeroed := range once.encodeRuns(space, &cluster) {
		all[i] = zeroed
	}
	return all
}

// zeroDebuts returns nil if no group makes its debut with a count.
func zeroDebuts(before, report *rebalance.Report, now time.Time) (zeroed *rebalance.Report) {
	for i, g := range report.Groups {
		young := g.Total > 0 && g.Total == uint64(len(g.Recent)) && now.Sub(g.Recent[0].Time()) < debutWindow
		if !young || before.Group(g.Name) != nil {
			continue
		}
		if zeroed == nil {
			zeroed = &rebalance.Report{Groups: slices.Clone(report.Groups)}
		}
		zeroed.Groups[i] = &rebalance.Group{Name: g.Name, Generation: g.Generation}
		if g.Static != nil {
			zeroed.Groups[i].Static = &rebalance.Static{Absent: g.Static.Absent}
		}
	}
	return zeroed
}
