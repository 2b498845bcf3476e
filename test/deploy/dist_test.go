//go:build lab

package deploy

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"lagscope/test/lab"
)

func TestAnUnpackedArchiveRunsTheDemo(t *testing.T) {
	dist, platform := t.TempDir(), runtime.GOOS+"-"+runtime.GOARCH
	name := "lagscope-9.8.7." + platform
	run(t, "make", "dist", "DIST="+dist, "VERSION=9.8.7", "PLATFORMS="+platform)
	t.Chdir(dist)
	run(t, "shasum", "--check", "sha256sums.txt")
	run(t, "tar", "-xzf", name+".tar.gz")
	t.Chdir(name)
	for _, pattern := range []string{"LICENSE", "dashboards/*.json", "deploy/prometheus/alerts.yml", "deploy/systemd/lagscope.service"} {
		if found, _ := filepath.Glob(pattern); len(found) == 0 {
			t.Errorf("the archive lacks %s", pattern)
		}
	}
	if version := run(t, "./lagscope", "--version"); !strings.Contains(version, "version 9.8.7") {
		t.Errorf("the version is %q", version)
	}
	address := lab.FreeAddress(t)
	demo := lab.Spawn(t, "demo", exec.Command("./lagscope", "demo", "--web.listen-address="+address))
	demo.Await("lag", func() error { return has(t, "http://"+address+"/metrics", "\nkafka_consumergroup_lag{") })
	lab.Must(t, demo.Stop())
}
