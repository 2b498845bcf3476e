//go:build unix

// Command bench puts the reference load on a cluster and measures lagscope and
// its peers on it, one after the other. See docs/performance.md.
package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"lagscope/test/lab"
)

type settings struct {
	size     size
	fake     bool
	hold     bool
	run      string
	binaries map[string]*string
	flags    []string
	schedule schedule
}

func parseFlags(args []string) settings {
	s := settings{binaries: map[string]*string{}}
	app := kingpin.New("bench", "Measures lagscope and its peers under the reference load.")
	app.Flag("groups", "Stable groups; each reads two topics.").Default("2000").IntVar(&s.size.groups)
	app.Flag("topics", "Topics.").Default("200").IntVar(&s.size.topics)
	app.Flag("partitions", "Partitions of each topic.").Default("25").IntVar(&s.size.partitions)
	app.Flag("kfake", "Use an in-process kfake cluster instead of real Kafka.").BoolVar(&s.fake)
	app.Flag("hold", "Measure nothing: print the brokers' addresses and keep the load on until interrupted.").BoolVar(&s.hold)
	s.binaries[ours] = app.Flag(ours, "The lagscope binary; by default the working tree is built.").ExistingFile()
	s.binaries["kminion"] = app.Flag("kminion", "A kminion binary.").ExistingFile()
	s.binaries["kafka_exporter"] = app.Flag("kafka_exporter", "A kafka_exporter binary.").ExistingFile()
	app.Flag("run", "The exporters to measure, with commas; "+nothing+" measures the brokers alone. By default, all with a binary.").StringVar(&s.run)
	app.Flag("warm-up", "How long an exporter runs and is scraped before it is measured.").Default("30s").DurationVar(&s.schedule.warmUp)
	app.Flag("scrapes", "Measured scrapes.").Default("4").IntVar(&s.schedule.scrapes)
	app.Flag("scrape-interval", "Time between scrapes.").Default("15s").DurationVar(&s.schedule.interval)
	app.Arg("flags", "More flags for lagscope, after --.").StringsVar(&s.flags)
	kingpin.MustParse(app.Parse(args))
	if s.size.groups < 1 || s.size.topics < topicsPerGroup || s.size.partitions < 1 || s.schedule.scrapes < 1 {
		app.Fatalf("it takes at least one group, two topics, one partition and one scrape")
	}
	for _, name := range s.exporters() {
		if path := s.binaries[name]; name != nothing && name != ours && (path == nil || *path == "") {
			app.Fatalf("no binary was given for %q", name)
		}
	}
	return s
}

func (s settings) exporters() []string {
	if s.run != "" {
		return strings.Split(s.run, ",")
	}
	names := []string{ours}
	for _, name := range slices.Sorted(maps.Keys(s.binaries)) {
		if name != ours && *s.binaries[name] != "" {
			names = append(names, name)
		}
	}
	return names
}

func main() {
	s := parseFlags(os.Args[1:])
	os.Exit(runScope(func(t lab.T) { run(t, s) }))
}

func run(t lab.T, s settings) {
	if *s.binaries[ours] == "" && !s.hold && slices.Contains(s.exporters(), ours) {
		*s.binaries[ours] = lab.Binary(t)
	}
	started := time.Now()
	start := startKafka
	if s.fake {
		start = startFake
	}
	cluster := start(t)
	load := startLoad(t, cluster.client, s.size)
	t.Logf("%s is on after %.0f s", s.size, time.Since(started).Seconds())
	if s.hold {
		fmt.Println("--kafka.server=" + strings.Join(cluster.direct, " --kafka.server="))
		<-t.Context().Done()
		return
	}
	var results []result
	for _, name := range s.exporters() {
		t.Logf("measuring %s", name)
		results = append(results, measure(t, cluster, s, name))
	}
	lab.Must(t, load.err())
	fmt.Printf("%s on %s; %d scrapes %s apart\n\n", s.size, cluster.name, s.schedule.scrapes, s.schedule.interval)
	fmt.Print(report(results))
}
