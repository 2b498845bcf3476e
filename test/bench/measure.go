//go:build unix

package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"lagscope/test/lab"
)

const (
	ours    = "lagscope"
	nothing = "none"
)

type schedule struct {
	warmUp, interval time.Duration
	scrapes          int
}

// result is what an exporter cost during the measured scrapes. Its peak memory covers its whole run.
type result struct {
	name              string
	scrapes           []time.Duration // sorted
	window            time.Duration
	cpu, brokersCPU   float64
	peakBytes         uint64
	traffic           traffic
	series, pageBytes int
}

// command starts an exporter at its defaults, but for the addresses. It also
// returns the name of that exporter's lag of a group on a partition.
func command(s settings, name, listen string, servers []string) (cmd *exec.Cmd, lagMetric string) {
	cmd = exec.Command(*s.binaries[name])
	if name == "kminion" {
		host, port, _ := net.SplitHostPort(listen)
		cmd.Env = []string{"KAFKA_BROKERS=" + strings.Join(servers, ","), "EXPORTER_HOST=" + host, "EXPORTER_PORT=" + port}
		return cmd, "kminion_kafka_consumer_group_topic_partition_lag"
	}
	cmd.Args = append(cmd.Args, "--web.listen-address="+listen)
	for _, server := range servers {
		cmd.Args = append(cmd.Args, "--kafka.server="+server)
	}
	if name == ours {
		cmd.Args = append(cmd.Args, s.flags...)
	}
	return cmd, "kafka_consumergroup_lag"
}

func measure(t lab.T, c *cluster, s settings, name string) result {
	if name == nothing {
		return s.schedule.observe(t, c, nil, func() {}).named(name)
	}
	listen := lab.FreeAddress(t)
	cmd, lagMetric := command(s, name, listen, c.metered)
	process := lab.Spawn(t, name, cmd)
	defer process.Kill()
	page := &scraper{url: "http://" + listen + "/metrics", lagMetric: lagMetric, wantLags: s.size.positions()}

	started := time.Now()
	process.Await(name+" to show every lag", func() error {
		if _, err := page.scrape(t.Context()); err != nil {
			return err
		}
		_, err := page.series()
		return err
	})
	for warm := started.Add(s.schedule.warmUp); time.Now().Before(warm); {
		sleepUntil(t, time.Now().Add(min(s.schedule.interval, time.Until(warm))))
		if time.Now().Before(warm) {
			_, err := page.scrape(t.Context())
			lab.Must(t, err)
		}
	}

	var times []time.Duration
	r := s.schedule.observe(t, c, []int{process.PID()}, func() {
		took, err := page.scrape(t.Context())
		lab.Must(t, err)
		times = append(times, took)
	}).named(name)
	series, err := page.series()
	lab.Must(t, err)
	r.scrapes, r.series, r.pageBytes = slices.Sorted(slices.Values(times)), series, page.body.Len()
	status, err := proc(t, process.PID()).NewStatus()
	lab.Must(t, err)
	r.peakBytes = status.VmHWM
	return r
}

func (r result) named(name string) result {
	r.name = name
	return r
}

// observe scrapes on the schedule and returns the CPU and the traffic of that
// time. A scrape that overruns its interval delays the next.
func (s schedule) observe(t lab.T, c *cluster, pids []int, scrape func()) result {
	c.meter.take()
	start, cpu, brokersCPU := time.Now(), cpuSeconds(t, pids), cpuSeconds(t, c.pids)
	for i := range s.scrapes {
		scrape()
		sleepUntil(t, start.Add(time.Duration(i+1)*s.interval))
	}
	return result{
		window: time.Since(start), traffic: c.meter.take(),
		cpu: cpuSeconds(t, pids) - cpu, brokersCPU: cpuSeconds(t, c.pids) - brokersCPU,
	}
}

func sleepUntil(t lab.T, moment time.Time) {
	select {
	case <-time.After(time.Until(moment)):
	case <-t.Context().Done():
		t.Fatalf("interrupted")
	}
}

func proc(t lab.T, pid int) procfs.Proc {
	process, err := procfs.NewProc(pid)
	lab.Must(t, err)
	return process
}

func cpuSeconds(t lab.T, pids []int) float64 {
	var seconds float64
	for _, pid := range pids {
		stat, err := proc(t, pid).Stat()
		lab.Must(t, err)
		seconds += stat.CPUTime()
	}
	return seconds
}

// scraper keeps the last page as it arrived, so that unpacking it is not timed.
type scraper struct {
	url, lagMetric string
	wantLags       int
	body           bytes.Buffer
}

// scrape returns the time to the last compressed byte.
func (s *scraper) scrape(ctx context.Context) (time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Accept-Encoding", "gzip")
	s.body.Reset()
	start := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("%s: %s", s.url, response.Status)
	}
	_, err = s.body.ReadFrom(response.Body)
	return time.Since(start), err
}

// series counts those of the last page. A page without every lag is an error, as it was cheaper to make.
func (s *scraper) series() (int, error) {
	text, err := gzip.NewReader(bytes.NewReader(s.body.Bytes()))
	if err != nil {
		return 0, err
	}
	series, lags, prefix := 0, 0, []byte(s.lagMetric+"{")
	lines := bufio.NewScanner(text)
	for lines.Scan() {
		if line := lines.Bytes(); len(line) > 0 && line[0] != '#' {
			series++
			if bytes.HasPrefix(line, prefix) {
				lags++
			}
		}
	}
	if lines.Err() == nil && lags != s.wantLags {
		return 0, fmt.Errorf("the page has %d of %d lags", lags, s.wantLags)
	}
	return series, lines.Err()
}
