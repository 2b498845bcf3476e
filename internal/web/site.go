package web

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"slices"

	"lagscope/internal/view"
	"lagscope/rebalance"
)

// site answers from the clusters' current views.
type site struct {
	clusters func() []*view.Cluster
}

func newSite(clusters func() []*view.Cluster, metricsPath string) http.Handler {
	s := site{clusters}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/rebalances", s.rebalances)
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><title>lagscope</title><h1>lagscope</h1><p><a href="%s">Metrics</a>, <a href="api/v1/rebalances">rebalances</a>`,
			html.EscapeString(metricsPath))
	})
	return mux
}

// selected returns the clusters that ?cluster= asks for, or answers that there is no such one.
func (s site) selected(w http.ResponseWriter, r *http.Request) ([]*view.Cluster, bool) {
	clusters, name := s.clusters(), r.URL.Query().Get("cluster")
	if name == "" {
		return clusters, true
	}
	if i := slices.IndexFunc(clusters, func(c *view.Cluster) bool { return c.Name == name }); i >= 0 {
		return clusters[i : i+1], true
	}
	writeJSON(w, http.StatusNotFound, map[string]string{"error": fmt.Sprintf("there is no cluster %q", name)})
	return nil, false
}

func (s site) rebalances(w http.ResponseWriter, r *http.Request) {
	clusters, ok := s.selected(w, r)
	if !ok {
		return
	}
	type entry struct {
		Cluster string `json:"cluster,omitempty"`
		*rebalance.Rebalance
	}
	entries := []entry{}
	for _, cluster := range clusters {
		for _, one := range cluster.Rebalances.History(r.URL.Query().Get("group")) {
			entries = append(entries, entry{cluster.Name, one})
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.Time().Compare(b.Time()) })
	writeJSON(w, http.StatusOK, entries)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only if the client has gone
}
