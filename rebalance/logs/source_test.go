package logs

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestSourceErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"- path: a.log\n  time_zone: +09:00\n- topic: logs\n  time_zone: Asia/Seoul": "",
		"- path: a.log\n- group: orders":                                             "line 2: a log source needs a path or a topic",
		"- path: a.log\n  topic: logs":                                               "line 1: a log source takes a path or a topic, not both",
		"- path: a.log\n  grop: orders":                                              "line 2: field grop not found",
		"- path: a.log\n- path: b.log\n  time_zone: Mars":                            `line 2: time zone "Mars" is not known`,
		"- path: '[a.log'":                                                           "line 1: log path",
		"- topic: a b":                                                               "line 1: log topic",
	} {
		decoder := yaml.NewDecoder(strings.NewReader(text))
		decoder.KnownFields(true)
		err := decoder.Decode(new([]Source))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestSourceGivenTwice(t *testing.T) {
	if ValidateSources([]Source{{Path: "a"}, {Topic: "a"}}) != nil || ValidateSources([]Source{{Path: "a"}, {Path: "a", Group: "g"}}) == nil {
		t.Error("only the same path twice must be refused")
	}
}
