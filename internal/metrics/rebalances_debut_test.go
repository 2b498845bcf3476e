package metrics

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"lagscope/collector/snapshot"
	"lagscope/internal/kafka"
	"lagscope/internal/view"
	"lagscope/rebalance"
)

func TestEachPrometheusSeesANewGroupAtZeroFirst(t *testing.T) {
	cluster := &view.Cluster{Snapshot: &snapshot.Cluster{}, Requests: &kafka.Stats{}, Limits: view.Limits{Detail: view.PerGroup}}
	encoder := NewEncoder()
	encoded := encoder.NewCluster(func() *view.Cluster { return cluster })
	handler := NewHandler(encoder, func() []*Encoded { return []*Encoded{encoded} }, prometheus.NewRegistry(), slog.New(slog.DiscardHandler))
	publish := func(groups ...*rebalance.Group) {
		cluster.Rebalances = &rebalance.Report{Groups: groups}
		encoded.Update(cluster, view.Rebalances)
	}
	joined := func(name string, ago time.Duration) *rebalance.Group {
		g := &rebalance.Group{Name: name, Total: 1, Recent: []*rebalance.Rebalance{{End: time.Now().Add(-ago)}}}
		g.Causes[0], g.Durations.Count = 1, 1
		return g
	}
	// A client with no address is curl.
	expect := func(address string, counts map[string]int) {
		t.Helper()
		request, page := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil), httptest.NewRecorder()
		if address != "" {
			request.RemoteAddr = address
			request.Header.Set("X-Prometheus-Scrape-Timeout-Seconds", "10")
		}
		handler.ServeHTTP(page, request)
		for group, count := range counts {
			for _, series := range []string{
				`rebalances_total{consumergroup=%q} %d`, `rebalance_duration_seconds_count{consumergroup=%q} %d`,
				`rebalance_causes_total{consumergroup=%q,cause="member_joined"} %d`,
			} {
				if line := fmt.Sprintf(series, group, count); !strings.Contains(page.Body.String(), line+"\n") {
					t.Errorf("the page for %q lacks %s", address, line)
				}
			}
		}
	}

	expect("192.0.2.1:1000", nil)
	publish(&rebalance.Group{Name: "known"})
	expect("192.0.2.1:1000", map[string]int{"known": 0})
	publish(joined("known", 0), joined("new", 0), joined("old", time.Hour))
	expect("", map[string]int{"known": 1, "new": 1, "old": 1})
	expect("192.0.2.1:1001", map[string]int{"known": 1, "new": 0, "old": 1})
	expect("192.0.2.1:1002", map[string]int{"known": 1, "new": 1, "old": 1})
	expect("192.0.2.2:1000", map[string]int{"new": 0, "old": 1})
	expect("192.0.2.2:1000", map[string]int{"new": 1, "old": 1})
}

func TestScrapersAreBoundedAndExpire(t *testing.T) {
	var d debuts
	now := time.Now()
	for n := range 2 * maxScrapers {
		if _, noted := d.swap(fmt.Sprint(n), scrape{at: now}); noted != (n < maxScrapers) {
			t.Fatalf("scraper %d: noted is %v", n, noted)
		}
	}
	if _, noted := d.swap("late", scrape{at: now.Add(2 * scraperAge)}); !noted || len(d.last) != 1 {
		t.Errorf("noted is %v, and %d are remembered", noted, len(d.last))
	}
}
