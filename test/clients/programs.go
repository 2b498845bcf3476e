//go:build unix

package clients

import (
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"lagscope/test/lab"
)

// program builds what a library needs and returns the command that runs its consumer.
func program(t lab.T, library Library, version string) []string {
	source := filepath.Join(lab.Root(t), "test", "clients")
	switch library {
	case Java:
		return javaProgram(t, filepath.Join(source, "java"), version)
	case Streams, Connect:
		return frameworkProgram(t, filepath.Join(source, "java"), library)
	case Spring:
		return springProgram(t, source)
	case KafkaJS:
		return nodeProgram(t, filepath.Join(source, "node"))
	case FranzGo, Sarama, KafkaGo:
		return []string{goProgram(t, filepath.Join(source, "golang")), string(library)}
	case Librdkafka, KafkaPython, Aiokafka:
		script := "run_" + strings.ReplaceAll(string(library), "-", "_") + ".py"
		return []string{python(t), "-B", filepath.Join(source, "python", script)}
	}
	t.Fatalf("unknown library %q", library)
	return nil
}

func python(t lab.T) string {
	cache, err := os.UserCacheDir()
	lab.Must(t, err)
	path := filepath.Join(cache, "lagscope", "python", "bin", "python")
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("run make client-tools: %v", err)
	}
	return path
}

func goProgram(t lab.T, source string) string {
	return filepath.Join(built(t, source, func(dir string) {
		lab.Output(t, exec.Command("go", "-C", source, "build", "-buildvcs=false", "-o", filepath.Join(dir, "consumer"), "."))
	}), "consumer")
}

// javaProgram maps the classes that a consumer loads from an archive, which makes each start cheaper.
func javaProgram(t lab.T, source, version string) []string {
	release := lab.NewJava(t, version).With("-Xmx128m", "-Dlab.log.level=INFO")
	java := release.Compile(filepath.Join(source, "Script.java"), filepath.Join(source, "ScriptedConsumer.java"))
	archive := lab.Cached(t, "consumer-archive-"+version, func(dir string) {
		classes := filepath.Join(dir, "classes.txt")
		rehearse(t, java.With("-XX:DumpLoadedClassList="+classes))
		release.With("-Xshare:dump", "-XX:SharedClassListFile="+classes, "-XX:SharedArchiveFile="+filepath.Join(dir, "classes.jsa")).Run("ScriptedConsumer")
	})
	return java.With("-XX:SharedArchiveFile=" + filepath.Join(archive, "classes.jsa")).Command("ScriptedConsumer").Args
}

// rehearse runs a Java consumer briefly against a socket that never answers.
func rehearse(t lab.T, java lab.Java) {
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	lab.Must(t, err)
	defer silent.Close()
	config := Config{Group: "rehearsal", CommitEvery: Never}.withDefaults()
	cmd := java.Command("ScriptedConsumer", config.arguments(silent.Addr().String())...)
	cmd.Stdin = strings.NewReader("subscribe rehearsal\n")
	lab.Output(t, cmd)
}

func frameworkProgram(t lab.T, source string, library Library) []string {
	java, class := lab.NewJava(t, lab.Kafka4).With("-Dlab.log.level=INFO"), "ScriptedStreams"
	if library == Connect {
		java, class = java.With("-Dlog4j2.configurationFile="+filepath.Join(source, "connect-log4j2.properties")), "ScriptedConnect"
	}
	return java.Compile(filepath.Join(source, "Script.java"), filepath.Join(source, class+".java")).Command(class).Args
}

func springProgram(t lab.T, source string) []string {
	spring := filepath.Join(source, "spring")
	jars := filepath.Join(built(t, spring, func(dir string) {
		lab.Output(t, exec.Command("mvn", "--batch-mode", "--quiet", "--file", filepath.Join(spring, "pom.xml"),
			"dependency:copy-dependencies", "-DoutputDirectory="+dir))
	}), "*")
	classes := t.TempDir()
	lab.Output(t, exec.Command("javac", "-proc:none", "-cp", jars, "-d", classes,
		filepath.Join(source, "java", "Script.java"), filepath.Join(spring, "OrdersApplication.java")))
	return []string{"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classes + ":" + jars, "OrdersApplication"}
}

func nodeProgram(t lab.T, source string) []string {
	return []string{"node", filepath.Join(built(t, source, func(dir string) {
		lab.Must(t, os.CopyFS(dir, os.DirFS(source)))
		lab.Output(t, exec.Command("npm", "install", "--prefix", dir, "--no-audit", "--no-fund", "--ignore-scripts"))
	}), "consumer.js")}
}

// built returns the directory that build fills from source, once for each content of source's own files.
func built(t lab.T, source string, build func(dir string)) string {
	files, err := filepath.Glob(filepath.Join(source, "*.*"))
	lab.Must(t, err)
	digest := sha256.New()
	for _, file := range files {
		content, err := os.ReadFile(file)
		lab.Must(t, err)
		digest.Write(content)
	}
	return lab.Cached(t, fmt.Sprintf("consumer-%s-%x", filepath.Base(source), digest.Sum(nil)[:8]), build)
}
