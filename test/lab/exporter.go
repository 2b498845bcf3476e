//go:build unix

package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
)

// Binary builds lagscope from the working tree and returns its path. The path
// is the same for each tree, so the go command links only after a change.
func Binary(t T) string {
	t.Helper()
	dir := filepath.Join(Root(t), "bin")
	Must(t, os.MkdirAll(dir, 0o750))
	lock, err := os.Open(dir)
	Must(t, err)
	defer lock.Close()
	Must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	path := filepath.Join(dir, "lagscope-lab")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, ".")
	build.Dir = filepath.Dir(dir)
	Output(t, build)
	return path
}

// Exporter is a running lagscope.
type Exporter struct {
	*Process
	// Address is the host and port of its HTTP side.
	Address string
}

// Exporter starts lagscope on the cluster.
func (c *Cluster) Exporter(flags ...string) *Exporter {
	c.t.Helper()
	var servers []string
	for _, address := range c.Addresses() {
		servers = append(servers, "--kafka.server="+address)
	}
	return StartExporter(c.t, slices.Concat(servers, flags)...)
}

// StartExporter starts lagscope on a free port and waits until it answers.
// The flags must name the cluster, with --kafka.server or --config.file.
func StartExporter(t T, flags ...string) *Exporter {
	t.Helper()
	return StartExporterWithEnv(t, nil, flags...)
}

// StartExporterWithEnv is StartExporter with more environment variables, each as "NAME=value".
func StartExporterWithEnv(t T, env []string, flags ...string) *Exporter {
	t.Helper()
	e := &Exporter{Address: FreeAddress(t)}
	cmd := exec.Command(Binary(t), slices.Concat(flags, []string{"--web.listen-address=" + e.Address})...)
	cmd.Env = append(os.Environ(), env...)
	e.Process = Spawn(t, "lagscope", cmd)
	e.Await("lagscope to listen", func() error {
		_, _, err := Get(t.Context(), e.URL("/healthz"))
		return err
	})
	return e
}

// URL returns the address of a path.
func (e *Exporter) URL(path string) string { return "http://" + e.Address + path }

// Get returns the body at a path, and fails the caller unless the status is 200.
func (e *Exporter) Get(path string) string {
	e.t.Helper()
	body, err := getOK(e.t.Context(), e.URL(path))
	Must(e.t, err)
	return string(body)
}

// JSON decodes the body at a path.
func (e *Exporter) JSON(path string, into any) {
	e.t.Helper()
	Must(e.t, json.Unmarshal([]byte(e.Get(path)), into))
}

// Scrape returns the metrics page, and fails the caller if it is not valid.
func (e *Exporter) Scrape() Page {
	e.t.Helper()
	page, err := ParsePage(e.Get("/metrics"))
	Must(e.t, err)
	return page
}

// AwaitPage scrapes until a page passes the check, and returns that page.
func (e *Exporter) AwaitPage(what string, check func(Page) error) Page {
	e.t.Helper()
	var page Page
	e.Await(what, func() error {
		page = e.Scrape()
		return check(page)
	})
	return page
}

// Get returns the status and body at a URL.
func Get(ctx context.Context, url string) (int, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

func getOK(ctx context.Context, url string) ([]byte, error) {
	status, body, err := Get(ctx, url)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("%s: status %d: %s", url, status, body)
	}
	return body, err
}

// For returns the same exporter for use in a subtest: failures go to t.
func (e *Exporter) For(t T) *Exporter {
	return &Exporter{Process: e.boundTo(t), Address: e.Address}
}
