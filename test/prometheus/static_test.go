package prometheus_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"lagscope/internal/metrics"
	"lagscope/internal/view"
	"lagscope/lagcalc"
	"lagscope/rebalance"
)

// knownSeries has every name that the exporter serves or a rule records, with its level of detail.
func knownSeries(t *testing.T) map[string]view.Detail {
	known := map[string]view.Detail{"lagscope:threshold": view.PerGroup}
	for _, family := range metrics.Families() {
		if family.Type != metrics.Histogram {
			known[family.Name] = family.Detail
			continue
		}
		for _, suffix := range []string{"_bucket", "_sum", "_count"} {
			known[family.Name+suffix] = family.Detail
		}
	}
	own, err := metrics.NewProcess().Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range own {
		known[family.GetName()] = view.PerCluster
	}
	for _, r := range slices.Concat(readRules(t, alertsFile), readRules(t, migrationFile)) {
		known[r.Record] = view.PerGroup
	}
	return known
}

func namesIn(text string) []string {
	names := regexp.MustCompile(`\b(kafka_|lagscope[_:]|consumergroup:)[\w:]*\w`).FindAllString(text, -1)
	return slices.DeleteFunc(names, func(name string) bool {
		return name == metrics.ClusterLabel || name == "kafka_exporter" || strings.HasSuffix(name, "_")
	})
}

// expressions returns all the PromQL that is shipped, by where it stands.
func expressions(t *testing.T) []query {
	var all []query
	for _, r := range slices.Concat(readRules(t, alertsFile), readRules(t, migrationFile)) {
		all = append(all, query{name: "rule " + r.Record + r.Alert, expr: r.Expr})
	}
	for _, b := range readBoards(t) {
		all = append(all, b.queries()...)
		for _, variable := range b.Templating.List {
			all = append(all, query{name: b.UID + ", variable " + variable.Name, expr: variable.Query})
		}
	}
	return all
}

func TestEveryMetricNamedExists(t *testing.T) {
	texts := append(expressions(t), query{name: "the rule tests", expr: read(t, ruleTestsFile)})
	for _, page := range []string{"alerts.md", "dashboards.md", "migration-others.md"} {
		texts = append(texts, query{name: page, expr: read(t, "../../docs/"+page)})
	}
	known := knownSeries(t)
	for _, text := range texts {
		for _, name := range namesIn(text.expr) {
			if _, ok := known[name]; !ok {
				t.Errorf("%s: there is no metric %s", text.name, name)
			}
		}
	}
}

func TestEveryStatusReasonAndCauseNamedExists(t *testing.T) {
	var statuses []string
	for status := range lagcalc.Statuses {
		statuses = append(statuses, status.String())
	}
	causes := rebalance.Causes()
	exists := map[string]func(string) bool{
		"status": func(v string) bool { return slices.Contains(statuses, v) },
		"reason": func(v string) bool { return lagcalc.Reason(v).Explain() != "" },
		"cause":  func(v string) bool { return slices.Contains(causes[:], rebalance.Cause(v)) },
	}
	matcher := regexp.MustCompile(`\b(status|reason|cause)[=!~]+"([^"]*)"`)
	for _, q := range expressions(t) {
		for _, match := range matcher.FindAllStringSubmatch(q.expr, -1) {
			for value := range strings.SplitSeq(match[2], "|") {
				if !exists[match[1]](value) {
					t.Errorf("%s: there is no %s %q", q.name, match[1], value)
				}
			}
		}
	}
}

func TestOnlyTheGroupDashboardReadsSeriesPerPartition(t *testing.T) {
	var queries []query
	for _, r := range readRules(t, alertsFile) {
		queries = append(queries, query{name: r.Record + r.Alert, expr: r.Expr})
	}
	for _, b := range readBoards(t) {
		if !b.ofOneGroup() {
			queries = append(queries, b.queries()...)
		}
	}
	known := knownSeries(t)
	for _, q := range queries {
		for _, name := range namesIn(q.expr) {
			if known[name] == view.PerPartition {
				t.Errorf("%s reads %s", q.name, name)
			}
		}
	}
}

func TestEveryAlertHasASeverityARunbookAndATest(t *testing.T) {
	runbook, tests := read(t, "../../docs/alerts.md"), read(t, ruleTestsFile)
	for _, r := range readRules(t, alertsFile) {
		if r.Alert == "" {
			continue
		}
		if severity := r.Labels["severity"]; severity != "critical" && severity != "warning" || r.For == "" ||
			r.Annotations["summary"] == "" || r.Annotations["description"] == "" {
			t.Errorf("%s lacks a severity, a waiting time, a summary or a description", r.Alert)
		}
		if r.Annotations["runbook"] != "docs/alerts.md#"+strings.ToLower(r.Alert) || !strings.Contains(runbook, "\n### "+r.Alert+"\n") {
			t.Errorf("%s does not lead to its runbook entry", r.Alert)
		}
		if !strings.Contains(tests, `alertname="`+r.Alert+`"`) {
			t.Errorf("%s has no test", r.Alert)
		}
	}
}

func TestDashboardsAreDescribedAndLinked(t *testing.T) {
	boards := readBoards(t)
	for _, b := range boards {
		for i, panel := range b.Panels {
			if panel.ID != i+1 || panel.Description == "" || panel.FieldConfig.Defaults.Unit == "" || panel.GridPos.X+panel.GridPos.W > 24 {
				t.Errorf("%s, %s lacks an ID, a description, a unit or a place on the grid", b.UID, panel.Title)
			}
		}
		for _, other := range boards {
			leadsThere := func(link struct{ URL string }) bool { return strings.HasPrefix(link.URL, "/d/"+other.UID+"?") }
			if other.UID != b.UID && !slices.ContainsFunc(b.Links, leadsThere) {
				t.Errorf("%s has no link to %s", b.UID, other.UID)
			}
		}
	}
}
