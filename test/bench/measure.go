//go:build unix

package main

import (
	"net"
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
	warmUp, interval  time.Duration
	scrapes, scrapers int
}

// result is what an exporter cost during the measured scrapes. Its peak memory covers its whole run.
type result struct {
	name                 string
	scrapes              []time.Duration // sorted
	window               time.Duration
	cpu, brokersCPU      float64
	peakBytes, fileBytes uint64
	// anonymous is the resident memory that no file backs, at each scrape.
	anonymous []uint64
	traffic   traffic
	firstPage time.Duration
	page      *scraper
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

// launch returns once the exporter's page has every lag.
func launch(t lab.T, c *cluster, s settings, name string) (*lab.Process, *scraper) {
	listen := lab.FreeAddress(t)
	cmd, lagMetric := command(s, name, listen, c.metered)
	process := lab.Spawn(t, name, cmd)
	t.Logf("%s listens on %s", name, listen)
	page := &scraper{url: "http://" + listen + "/metrics", encoding: "gzip", lagMetric: lagMetric, wantLags: s.shape.positions()}
	process.Await(name+" to show every lag", func() error { return page.read(t.Context()) })
	return process, page
}

func measure(t lab.T, c *cluster, s settings, name string) result {
	if name == nothing {
		return s.schedule.observe(t, c, nil, func() {}).named(name)
	}
	started := time.Now()
	process, page := launch(t, c, s, name)
	defer process.Kill()
	firstPage := time.Since(started)
	for warm := started.Add(s.schedule.warmUp); time.Now().Before(warm); {
		sleepUntil(t, time.Now().Add(min(s.schedule.interval, time.Until(warm))))
		if time.Now().Before(warm) {
			_, err := page.scrape(t.Context())
			lab.Must(t, err)
		}
	}

	var times []time.Duration
	var anonymous []uint64
	r := s.schedule.observe(t, c, []int{process.PID()}, func() {
		times, anonymous = append(times, page.scrapeAtOnce(t, s.schedule.scrapers)...), append(anonymous, memory(t, process.PID()).RssAnon)
	}).named(name)
	lab.Must(t, page.parse())
	r.scrapes, r.page, r.firstPage = slices.Sorted(slices.Values(times)), page, firstPage
	status := memory(t, process.PID())
	r.peakBytes, r.fileBytes, r.anonymous = status.VmHWM, status.RssFile, anonymous
	return r
}

func memory(t lab.T, pid int) procfs.ProcStatus {
	status, err := proc(t, pid).NewStatus()
	lab.Must(t, err)
	return status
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
