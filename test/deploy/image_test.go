//go:build lab && long

package deploy

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"lagscope/test/lab"
)

// The build stage's base is made here from the machine's Go, so no registry is needed.
func TestTheImageRunsTheDemo(t *testing.T) {
	storage := []string{"--root", t.TempDir(), "--runroot", t.TempDir(), "--storage-driver", "vfs"}
	buildah := func(args ...string) string {
		return strings.TrimSpace(run(t, "buildah", slices.Concat(storage, args)...))
	}
	goEnv := func(name string) string { return strings.TrimSpace(run(t, "go", "env", name)) }
	run(t, "go", "mod", "download")
	base := buildah("from", "scratch")
	buildah("copy", base, "/bin/busybox", "/bin/sh")
	buildah("copy", base, "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs/")
	buildah("config", "--env", "PATH=/go/bin", "--env", "GOPROXY=off", "--env", "GOMODCACHE=/mod", "--env", "GOCACHE=/cache", "--env", "GOTMPDIR=/", base)
	buildah("commit", base, "localhost/go")
	buildah("build", "--isolation=chroot", "--pull-never", "--tag=localhost/lagscope", "--build-arg=GO_IMAGE=localhost/go", "--build-arg=VERSION=9.8.7",
		"--volume="+goEnv("GOROOT")+":/go:ro", "--volume="+goEnv("GOMODCACHE")+":/mod", "--volume="+goEnv("GOCACHE")+":/cache", ".")

	container := buildah("from", "--pull-never", "localhost/lagscope")
	files := run(t, "find", buildah("mount", container), "-type", "f", "-printf", "%P\n")
	if got := slices.Sorted(strings.FieldsSeq(files)); !slices.Equal(got, []string{"LICENSE", "bin/lagscope", "etc/ssl/certs/ca-certificates.crt"}) {
		t.Errorf("the image holds %q", got)
	}
	if user := buildah("inspect", "--format={{.OCIv1.Config.User}}", container); user != "65534:65534" {
		t.Errorf("the image runs as %q", user)
	}
	inside := []string{"run", "--isolation=chroot", container, "/bin/lagscope"}
	buildah(append(inside, "explain", "--time-zone=Asia/Seoul", "--output=json", "/LICENSE")...)
	address := lab.FreeAddress(t)
	demo := lab.Spawn(t, "image", exec.Command("buildah", slices.Concat(storage, inside, []string{"demo", "--web.listen-address=" + address})...))
	demo.Await("the demo", func() error { return has(t, "http://"+address+"/metrics", `version="9.8.7"`) })
	_ = demo.Stop()
}

func TestTheUnitIsValidAndHardened(t *testing.T) {
	text := strings.ReplaceAll(string(read(t, "deploy/systemd/lagscope.service")), "/usr/local/bin/lagscope", lab.Binary(t))
	unit := lab.WriteFile(t, "lagscope.service", text)
	if output := lab.Output(t, exec.Command("systemd-analyze", "verify", unit)); output != "" {
		t.Error(output)
	}
	// The threshold is an exposure of 2.0, on a scale to 10.
	run(t, "systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
}
