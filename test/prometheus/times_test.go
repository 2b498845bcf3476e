//go:build lab && long

package prometheus_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"lagscope/test/lab"
)

// Times every query and rule on a Prometheus that scrapes the reference load. The
// scrapes are 5 s apart and the step is too, so that three minutes stand for nine.
func TestQueryTimesAtTheReferenceLoad(t *testing.T) {
	const step, history = 5 * time.Second, 3 * time.Minute
	bench := filepath.Join(t.TempDir(), "bench")
	lab.Output(t, exec.Command("go", "build", "-o", bench, "../bench"))
	load := lab.Spawn(t, "bench", exec.Command(bench, "--kfake", "--hold"))
	load.AwaitLog("--kafka.server=")
	exporter := lab.StartExporter(t, regexp.MustCompile(`--kafka.server=\S+`).FindString(load.Log()))
	prometheus := startPrometheus(t, fmt.Sprintf(`
global: {scrape_interval: %s, evaluation_interval: 15s}
rule_files: [%q]
scrape_configs: [{job_name: lagscope, static_configs: [{targets: [%q]}]}]
`, step, absolute(t, alertsFile), exporter.Address), t.TempDir())
	began := time.Now()
	time.Sleep(history)
	lab.Must(t, prometheus.Query("count(kafka_consumergroup_lag)").Expect(100_000, ""))

	v := viewer{t: t, prometheus: prometheus, from: began, to: time.Now(), step: step}
	for _, b := range readBoards(t) {
		var chosen map[string]string
		if b.ofOneGroup() {
			chosen = map[string]string{"group": "bench-group-01000"}
		}
		start := time.Now()
		opened := v.open(b, chosen)
		t.Logf("%s: variables %s", b.UID, time.Since(start).Round(time.Millisecond))
		var times []time.Duration
		for _, q := range b.queries() {
			asked := time.Now()
			series := len(opened.run(q))
			times = append(times, time.Since(asked).Round(time.Millisecond))
			t.Logf("  %s: %s, %d series", q.name, times[len(times)-1], series)
		}
		t.Logf("%s: %d queries in %s, the slowest %s", b.UID, len(times), time.Since(start).Round(time.Millisecond), slices.Max(times))
	}
	expectHealthyRules(t, prometheus)
	for _, group := range ask[struct {
		Groups []struct {
			Name           string
			EvaluationTime float64
		}
	}](t, prometheus, "rules", nil).Groups {
		t.Logf("rules %s: %.3f s", group.Name, group.EvaluationTime)
	}
	t.Log(prometheus.Query("scrape_duration_seconds"), prometheus.Query("scrape_samples_scraped"))
}
