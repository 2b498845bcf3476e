//go:build unix

package lab

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"

	"github.com/prometheus/common/model"
)

// Prometheus is a running Prometheus server.
type Prometheus struct {
	*Process
	// URL is that of its HTTP side, without a path.
	URL string
}

// StartPrometheus starts the prometheus on PATH. Each second it scrapes the
// target, a host and port, as the job "lagscope", and evaluates the rule files.
func StartPrometheus(t T, target string, ruleFiles ...string) *Prometheus {
	t.Helper()
	rules, err := json.Marshal(ruleFiles)
	Must(t, err)
	config := WriteFile(t, "prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: %s
scrape_configs: [{job_name: lagscope, static_configs: [{targets: [%q]}]}]
`, rules, target))
	address := FreeAddress(t)
	p := &Prometheus{URL: "http://" + address}
	p.Process = Spawn(t, "prometheus", exec.Command("prometheus",
		"--config.file="+config, "--storage.tsdb.path="+t.TempDir(), "--web.listen-address="+address))
	p.Await("Prometheus to be ready", func() error {
		_, err := getOK(t.Context(), p.URL+"/-/ready")
		return err
	})
	return p
}

// Query evaluates an expression that gives an instant vector.
func (p *Prometheus) Query(expression string) Page {
	p.t.Helper()
	body, err := getOK(p.t.Context(), p.URL+"/api/v1/query?query="+url.QueryEscape(expression))
	Must(p.t, err)
	var reply struct {
		Data struct {
			Result model.Vector `json:"result"`
		} `json:"data"`
	}
	Must(p.t, json.Unmarshal(body, &reply))
	var page Page
	for _, sample := range reply.Data.Result {
		page = append(page, newSample(sample))
	}
	return page
}

// For returns the same server for use in a subtest: failures go to t.
func (p *Prometheus) For(t T) *Prometheus {
	return &Prometheus{Process: p.boundTo(t), URL: p.URL}
}
