//go:build lab

package pages_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"lagscope/test/lab"
)

// browser drives one tab of Chromium by the DevTools protocol, over pipes.
type browser struct {
	t        *testing.T
	requests *os.File
	pipe     *os.File
	replies  *bufio.Reader
	session  string
	calls    int
	// complaints has what the console showed as errors: exceptions, failed loads and violations of the content policy.
	complaints []string
}

func startBrowser(t *testing.T) *browser {
	theirRequests, requests, err := os.Pipe()
	lab.Must(t, err)
	replies, theirReplies, err := os.Pipe()
	lab.Must(t, err)
	// Not t.TempDir: Chromium's children write to it for a moment after it has ended, and that would fail the test.
	profile, err := os.MkdirTemp("", "chromium")
	lab.Must(t, err)
	t.Cleanup(func() { _ = errors.Join(requests.Close(), replies.Close(), os.RemoveAll(profile)) })
	command := exec.Command(cmp.Or(os.Getenv("CHROMIUM"), "chromium"), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--hide-scrollbars",
		"--remote-debugging-pipe", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		command.Args = append(command.Args, "--no-sandbox")
	}
	command.Args = append(command.Args, "about:blank")
	command.ExtraFiles = []*os.File{theirRequests, theirReplies}
	process := lab.Spawn(t, "chromium", command)
	lab.Must(t, errors.Join(theirRequests.Close(), theirReplies.Close()))
	t.Cleanup(func() { _ = process.Stop() })

	b := &browser{t: t, requests: requests, pipe: replies, replies: bufio.NewReader(replies)}
	var ids struct{ TargetID, SessionID string }
	lab.Must(t, b.call("Target.createTarget", object{"url": "about:blank"}, &ids))
	lab.Must(t, b.call("Target.attachToTarget", object{"targetId": ids.TargetID, "flatten": true}, &ids))
	b.session = ids.SessionID
	b.do("Runtime.enable", nil)
	b.do("Log.enable", nil)
	b.do("Emulation.setFocusEmulationEnabled", object{"enabled": true})
	return b
}

type object = map[string]any

func (b *browser) call(method string, parameters object, result any) error {
	b.calls++
	request := object{"id": b.calls, "method": method}
	if parameters != nil {
		request["params"] = parameters
	}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	text, _ := json.Marshal(request)
	_, err := b.requests.Write(append(text, 0))
	lab.Must(b.t, errors.Join(err, b.pipe.SetReadDeadline(time.Now().Add(2*lab.Patience))))
	for {
		text, err := b.replies.ReadBytes(0)
		lab.Must(b.t, err)
		var reply struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		lab.Must(b.t, json.Unmarshal(text[:len(text)-1], &reply))
		switch {
		case reply.Method == "Runtime.exceptionThrown" || reply.Method == "Log.entryAdded" && isError(reply.Params):
			b.complaints = append(b.complaints, string(reply.Params))
		case reply.ID == b.calls && reply.Error != nil:
			return fmt.Errorf("%s: %s", method, reply.Error)
		case reply.ID == b.calls:
			return json.Unmarshal(reply.Result, result)
		}
	}
}

func isError(event json.RawMessage) bool {
	var logged struct{ Entry struct{ Level string } }
	return json.Unmarshal(event, &logged) == nil && logged.Entry.Level == "error"
}

func (b *browser) do(method string, parameters object) {
	b.t.Helper()
	lab.Must(b.t, b.call(method, parameters, new(any)))
}

// evaluate has $ and $$ for the first and all elements that match a selector.
func (b *browser) evaluate(script string) (string, error) {
	var reply struct {
		Result           struct{ Value any }
		ExceptionDetails json.RawMessage
	}
	err := b.call("Runtime.evaluate", object{"expression": script, "returnByValue": true, "includeCommandLineAPI": true}, &reply)
	if reply.ExceptionDetails != nil {
		err = fmt.Errorf("%s", reply.ExceptionDetails)
	}
	return fmt.Sprint(reply.Result.Value), err
}

func (b *browser) run(script string) string {
	b.t.Helper()
	value, err := b.evaluate(script)
	lab.Must(b.t, err)
	return value
}

// await waits until a script gives the value.
func (b *browser) await(script string, want any) {
	b.t.Helper()
	lab.Eventually(b.t, script, func() error {
		got, err := b.evaluate(script)
		if err == nil && got != fmt.Sprint(want) {
			err = fmt.Errorf("it is %q, want %q", got, fmt.Sprint(want))
		}
		return err
	})
}

// leave does something that loads another page, and waits for that page.
func (b *browser) leave(script string) {
	b.t.Helper()
	b.run("window.left = true; setTimeout(() => {" + script + "}), 0")
	b.await(`!window.left && document.readyState`, "complete")
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.leave(fmt.Sprintf("location.href = %q", url))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.run(fmt.Sprintf("$(%q).click()", selector))
}

func (b *browser) follow(selector string) {
	b.t.Helper()
	b.leave(fmt.Sprintf("document.querySelector(%q).click()", selector))
}

func (b *browser) emulate(width, height int, scheme string) {
	b.do("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
	b.do("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
}

// photograph saves the window, if SCREENSHOTS names a directory.
func (b *browser) photograph(name string) {
	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		var picture struct{ Data []byte }
		lab.Must(b.t, b.call("Page.captureScreenshot", nil, &picture))
		lab.Must(b.t, os.WriteFile(filepath.Join(dir, name+".png"), picture.Data, 0o600))
	}
}
