package metrics

import "lagscope/internal/view"

func adviceFamilies() []Family {
	return []Family{{
		Name: "kafka_consumergroup_advice", Help: "1 for each rule that finds a setting to change. The group's page has the evidence.",
		Type: Gauge, Labels: []string{groupLabel, "rule"}, Part: view.Advice, Detail: view.PerGroup,
		Write: func(w *Writer, c *view.Cluster) {
			for _, group := range c.Advice.Groups {
				for _, finding := range group.Findings {
					w.Sample(1, group.Name, string(finding.Rule))
				}
			}
		},
	}}
}
