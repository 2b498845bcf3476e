package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

// daemon is the real exporter, run in this process.
type daemon struct {
	t      *testing.T
	client *http.Client
	url    string
	// logged gets each log line that there is room for.
	logged chan map[string]any
}

func (d *daemon) Write(line []byte) (int, error) {
	entry := map[string]any{"msg": string(line)}
	_ = json.Unmarshal(line, &entry)
	select {
	case d.logged <- entry:
	default:
	}
	return len(line), nil
}

func startDaemon(t *testing.T, args ...string) *daemon {
	t.Helper()
	d := &daemon{t: t, client: &http.Client{Transport: &http.Transport{}}, logged: make(chan map[string]any, 1000)}
	ctx, cancel := context.WithCancel(t.Context())
	status := make(chan int)
	go func() {
		code := Main(ctx, append(args, "--web.listen-address=127.0.0.1:0", "--log.format=json"), Streams{Out: io.Discard, Err: d})
		_, _ = d.Write([]byte("exited"))
		status <- code
	}()
	t.Cleanup(func() {
		d.client.CloseIdleConnections()
		cancel()
		if code := <-status; code != 0 {
			t.Errorf("the exit status is %d", code)
		}
	})
	d.url = "http://" + d.awaitLog("Listening on")["address"].(string)
	return d
}

func (d *daemon) awaitLog(message string) map[string]any {
	d.t.Helper()
	var seen []map[string]any
	for deadline := time.After(time.Minute); ; {
		select {
		case entry := <-d.logged:
			if seen = append(seen, entry); strings.HasPrefix(entry["msg"].(string), message) {
				return entry
			} else if entry["msg"] != "exited" {
				continue
			}
		case <-deadline:
		}
		d.t.Fatalf("%q was not logged, only %v", message, seen)
	}
}

func (d *daemon) try(path string, headers ...string) (status int, contentType, body string, err error) {
	request, _ := http.NewRequestWithContext(d.t.Context(), http.MethodGet, d.url+path, nil)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := d.client.Do(request)
	if err != nil {
		return 0, "", "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, response.Header.Get("Content-Type"), string(text), err
}

func (d *daemon) get(path string, headers ...string) string {
	d.t.Helper()
	status, _, body, err := d.try(path, headers...)
	if err != nil || status != http.StatusOK {
		d.t.Fatalf("GET %s: %d %q, %v", path, status, body, err)
	}
	return body
}

// awaitPage scrapes until the page has all the texts.
func (d *daemon) awaitPage(texts ...string) string {
	d.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; {
		page, missing := d.get("/metrics"), ""
		for _, text := range texts {
			if !strings.Contains(page, text) {
				missing = text
			}
		}
		if missing == "" {
			return page
		}
		if time.Now().After(deadline) {
			d.t.Fatalf("the page lacks %q:\n%s", missing, page)
		}
	}
}

func runToEnd(t *testing.T, args ...string) (status int, output string) {
	t.Helper()
	var out bytes.Buffer
	status = Main(t.Context(), args, Streams{In: strings.NewReader(""), Out: &out, Err: &out})
	return status, out.String()
}
