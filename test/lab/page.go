//go:build unix

package lab

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Sample is one series and its value.
type Sample struct {
	Name   string
	Labels map[string]string
	Value  float64
}

// Series returns the name and labels as PromQL writes them.
func (s Sample) Series() string {
	labels := model.LabelSet{}
	for name, value := range s.Labels {
		labels[model.LabelName(name)] = model.LabelValue(value)
	}
	return s.Name + labels.String()
}

func (s Sample) String() string { return fmt.Sprintf("%s %v", s.Series(), s.Value) }

// Page is a set of samples. Its methods take labels as name, value, name, value...
type Page []Sample

// ParsePage reads the text format, and refuses a series that appears twice.
// A histogram gives its _bucket, _sum and _count series.
func ParsePage(text string) (Page, error) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	var page Page
	seen := map[model.Fingerprint]bool{}
	for _, family := range families {
		vector, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		if err != nil {
			return nil, err
		}
		for _, sample := range vector {
			fingerprint := sample.Metric.Fingerprint()
			if seen[fingerprint] {
				return nil, fmt.Errorf("%s appears twice", sample.Metric)
			}
			seen[fingerprint] = true
			page = append(page, newSample(sample))
		}
	}
	return page, nil
}

func newSample(from *model.Sample) Sample {
	sample := Sample{Name: string(from.Metric[model.MetricNameLabel]), Labels: map[string]string{}, Value: float64(from.Value)}
	for name, value := range from.Metric {
		if name != model.MetricNameLabel {
			sample.Labels[string(name)] = string(value)
		}
	}
	return sample
}

// Select returns the samples of a metric that have these labels. An empty name stands for every metric.
func (p Page) Select(name string, labels ...string) Page {
	var selected Page
	for _, sample := range p {
		if (name == "" || sample.Name == name) && sample.has(labels) {
			selected = append(selected, sample)
		}
	}
	return selected
}

func (s Sample) has(labels []string) bool {
	for pair := range slices.Chunk(labels, 2) {
		if s.Labels[pair[0]] != pair[1] {
			return false
		}
	}
	return true
}

// Sum adds up the selected samples, and gives 0 for none.
func (p Page) Sum(name string, labels ...string) float64 {
	var sum float64
	for _, sample := range p.Select(name, labels...) {
		sum += sample.Value
	}
	return sum
}

// Value returns the value of the one sample selected, and false unless there is exactly one.
func (p Page) Value(name string, labels ...string) (float64, bool) {
	if selected := p.Select(name, labels...); len(selected) == 1 {
		return selected[0].Value, true
	}
	return 0, false
}

// Expect returns an error unless exactly one sample is selected and it has this value.
func (p Page) Expect(want float64, name string, labels ...string) error {
	if got, ok := p.Value(name, labels...); !ok || got != want {
		return fmt.Errorf("want %s%q = %v, got %v", name, labels, want, p.Select(name, labels...))
	}
	return nil
}

// Absent returns an error if any sample is selected.
func (p Page) Absent(name string, labels ...string) error {
	if selected := p.Select(name, labels...); len(selected) > 0 {
		return fmt.Errorf("want no %s%q, got %v", name, labels, selected)
	}
	return nil
}
