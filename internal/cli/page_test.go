package cli

import (
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/twmb/franz-go/pkg/kfake"

	"lagscope/internal/testcluster"
)

// expectFile compares text with a committed file, or rewrites that if $UPDATE is set.
func expectFile(t *testing.T, path, text string) {
	t.Helper()
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(text, "\n")); err != nil || diff != "" {
		t.Errorf("%s is out of date (%v); UPDATE=1 go test ./internal/cli rewrites it:\n%s", path, err, diff)
	}
}

// startGoldenExporter returns after the only poll.
func startGoldenExporter(t *testing.T) (*daemon, string) {
	t.Helper()
	cluster := testcluster.Start(t, kfake.NumBrokers(1))
	cluster.Topic("orders", 100, 50, 20)
	cluster.Topic("unread", 4)
	cluster.Commit("billing", "orders", 90, -1, 25)
	cluster.Join("billing", "billing-1", "consumer", testcluster.Subscription("orders"), testcluster.Assignment("orders", 0, 1))
	cluster.Commit("manual", "orders", 100, 50)
	cluster.Commit("odd \"주문\"\\\n\xff", "orders", 100)
	cluster.Join("workers", "worker-1", "connect", []byte{0, 1}, []byte{0xff})
	d := startDaemon(t, "--kafka.server="+cluster.ListenAddrs()[0], "--kafka.labels=env=test", "--poll.interval=5m")
	return d, d.awaitPage(
		`kafka_consumergroup_lag_seconds{env="test",consumergroup="billing",topic="orders",partition="0"}`,
		`kafka_consumergroup_rebalances_total{env="test",consumergroup="billing"}`,
		`lagscope_rebalance_source_up{env="test",source="state_watch"} 1`,
	)
}

// steady takes out of a page what depends on the clock, the ports or the runtime.
func steady(page string) string {
	for _, rule := range [][2]string{
		{`(?m)^(# \w+ )?(go_|process_|promhttp_|lagscope_build_info).*\n`, ""},
		{`(?m)^lagscope_kafka_.*\n`, ""},
		{`(?m)^(\w+_seconds(\{.*\})?) .*$`, "$1 SECONDS"},
		{`127\.0\.0\.1:\d+`, "127.0.0.1:PORT"},
	} {
		page = regexp.MustCompile(rule[0]).ReplaceAllString(page, rule[1])
	}
	return page
}

func TestGoldenPage(t *testing.T) {
	_, page := startGoldenExporter(t)
	expectFile(t, "testdata/metrics.txt", steady(page))
	problems, err := promlint.New(strings.NewReader(page)).Lint()
	// These two names are kafka_exporter's.
	problems = slices.DeleteFunc(problems, func(problem promlint.Problem) bool {
		return strings.Contains(problem.Text, `"_sum" suffix`) &&
			(problem.Metric == "kafka_consumergroup_lag_sum" || problem.Metric == "kafka_consumergroup_current_offset_sum")
	})
	if err != nil || len(problems) > 0 {
		t.Errorf("promlint: %v %v", err, problems)
	}
}

func TestEveryFormatHasTheSameSeries(t *testing.T) {
	d, text := startGoldenExporter(t)
	samples := func(page string) []string {
		return slices.DeleteFunc(strings.Split(steady(page), "\n"), func(line string) bool { return !strings.HasPrefix(line, "kafka_") })
	}
	if diff := cmp.Diff(steady(text), steady(d.get("/metrics", "Accept-Encoding", "gzip;q=0, identity"))); diff != "" {
		t.Errorf("without compression:\n%s", diff)
	}

	const protobuf = "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited"
	_, contentType, page, _ := d.try("/metrics", "Accept", protobuf+",application/openmetrics-text;version=1.0.0;q=0.8,text/plain;q=0.4")
	if !strings.HasPrefix(contentType, "application/openmetrics-text") || !strings.HasSuffix(page, "\n# EOF\n") ||
		!strings.Contains(page, "# TYPE lagscope_kafka_requests counter") || !slices.Equal(samples(text), samples(page)) {
		t.Errorf("OpenMetrics, as %s:\n%s", contentType, page)
	}

	_, contentType, page, _ = d.try("/metrics", "Accept", protobuf)
	decoder := expfmt.NewDecoder(strings.NewReader(page), expfmt.Format(contentType))
	var converted strings.Builder
	for {
		var family dto.MetricFamily
		if err := decoder.Decode(&family); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		_, _ = expfmt.MetricFamilyToText(&converted, &family)
	}
	// Protobuf holds a bucket's bound as a number, and the text made from it has no ".0".
	want := samples(strings.ReplaceAll(text, `.0"}`, `"}`))
	if diff := cmp.Diff(want, samples(converted.String())); diff != "" || !strings.Contains(contentType, "protobuf") {
		t.Errorf("protobuf, as %s:\n%s", contentType, diff)
	}
}
