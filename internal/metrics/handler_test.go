package metrics

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

type failingCollector struct{}

func (failingCollector) Describe(chan<- *prometheus.Desc) {}

func (failingCollector) Collect(out chan<- prometheus.Metric) {
	out <- prometheus.NewInvalidMetric(prometheus.NewDesc("broken", "Fails.", nil, nil), errors.New("unreadable"))
}

func TestOneFailingCollectorHidesNoOther(t *testing.T) {
	process := NewProcess()
	process.MustRegister(failingCollector{})
	handler := NewHandler(NewEncoder(), func() []*Encoded { return nil }, process, slog.New(slog.DiscardHandler))
	page := httptest.NewRecorder()
	handler.ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	if !strings.Contains(page.Body.String(), "lagscope_build_info{") {
		t.Errorf("the page lacks the build information:\n%s", page.Body)
	}
}
