package dashboards_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lagscope/dashboards"
)

func TestCommittedJSONIsCurrent(t *testing.T) {
	want, err := dashboards.Render()
	if err != nil {
		t.Fatal(err)
	}
	if committed, _ := filepath.Glob("*.json"); len(committed) != len(want) {
		t.Errorf("there are %d dashboards, but the files are %v", len(want), committed)
	}
	for name, content := range want {
		got, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(content), string(got)); diff != "" {
			t.Errorf("%s is out of date; run go generate ./dashboards (-want +got):\n%s", name, diff)
		}
	}
}
