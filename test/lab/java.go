//go:build unix

package lab

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// The Kafka releases that the lab is run against.
const (
	Kafka4 = "4.4.0"
	Kafka3 = "3.9.2"
	Kafka2 = "2.8.2"
)

// Java runs main classes with the jars of one Kafka release on the class path.
type Java struct {
	t         T
	version   string
	classPath []string
	options   []string
}

// NewJava returns the release's Java, and fetches its jars with Maven on first use.
// Programs log to standard error at WARN; the option -Dlab.log.level=INFO raises that.
func NewJava(t T, version string) Java {
	t.Helper()
	files := filepath.Join(Root(t), "test", "lab", "java")
	jars := Cached(t, "kafka-"+version, func(dir string) {
		Output(t, exec.Command("mvn", "--batch-mode", "--quiet", "--file", filepath.Join(files, "pom.xml"),
			"dependency:copy-dependencies", "-Dkafka.version="+version, "-DoutputDirectory="+dir))
	})
	return Java{t: t, version: version, classPath: []string{filepath.Join(jars, "*")}, options: []string{
		// Many short-lived JVMs share few cores: start fast and stay small.
		"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Djava.net.preferIPv4Stack=true", "-Dlog4j2.disableJmx=true",
		"-Dlog4j2.configurationFile=" + filepath.Join(files, "log4j2.properties"),
	}}
}

// With returns a Java with more JVM options. Later options win.
func (j Java) With(options ...string) Java {
	j.options = slices.Concat(j.options, options)
	return j
}

// Compile returns a Java that also has the classes of these source files. They are compiled once for each content.
func (j Java) Compile(sources ...string) Java {
	j.t.Helper()
	hash := sha256.New()
	for _, source := range sources {
		text, err := os.ReadFile(source)
		Must(j.t, err)
		hash.Write(text)
	}
	classes := Cached(j.t, fmt.Sprintf("classes-%s-%x", j.version, hash.Sum(nil)[:8]), func(dir string) {
		flags := []string{"-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", j.joinedClassPath(), "-d", dir}
		Output(j.t, exec.Command("javac", slices.Concat(flags, sources)...))
	})
	j.classPath = slices.Concat(j.classPath, []string{classes})
	return j
}

func (j Java) joinedClassPath() string {
	return strings.Join(j.classPath, string(os.PathListSeparator))
}

// Command returns the command that runs a main class, for Spawn or Output.
func (j Java) Command(class string, args ...string) *exec.Cmd {
	return exec.Command("java", slices.Concat(j.options, []string{"-cp", j.joinedClassPath(), class}, args)...)
}

// Run runs a main class to its end and returns its standard output.
func (j Java) Run(class string, args ...string) string {
	j.t.Helper()
	return Output(j.t, j.Command(class, args...))
}

// Start runs a main class in the background.
func (j Java) Start(class string, args ...string) *Process {
	j.t.Helper()
	return Spawn(j.t, class, j.Command(class, args...))
}
