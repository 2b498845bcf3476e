package cli

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"golang.org/x/crypto/bcrypt"

	"lagscope/internal/kafka/testca"
	"lagscope/internal/testcluster"
)

// nowhere is a loopback address at which nothing listens.
const nowhere = "--kafka.server=127.0.0.1:1"

func saveAs(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func clusterWithLag(t *testing.T, lag int, options ...kfake.Opt) *testcluster.Cluster {
	t.Helper()
	cluster := testcluster.Start(t, options...)
	cluster.Topic("orders", lag+1)
	cluster.Commit("app", "orders", 1)
	return cluster
}

func TestCommandLinesOfOtherDeploymentsStart(t *testing.T) {
	dir, ca := t.TempDir(), testca.New(t, "ca")
	identity := ca.Issue("exporter")
	files := fmt.Sprintf("--tls.ca-file=%s --tls.cert-file=%s --tls.key-file=%s",
		saveAs(t, dir, "ca.crt", ca.CertPEM()), saveAs(t, dir, "tls.crt", identity.CertPEM()), saveAs(t, dir, "tls.key", identity.KeyPEM()))
	for name, line := range map[string]string{
		"Strimzi": "--kafka.version=4.3.0 --group.filter=.* --topic.filter=.* --group.exclude=x --topic.exclude=y --tls.enabled " + files +
			" --log.enable-sarama --no-offset.show-all --verbosity=1",
		"the community chart": "--verbosity=0 --kafka.server=127.0.0.1:2 --kafka.version=2.0.0 --kafka.labels=my-cluster --tls.enabled " + files +
			" --tls.server-name=kafka --sasl.enabled --sasl.handshake=false --sasl.username=u --sasl.password=p --sasl.mechanism=scram-sha512",
		"kafka_exporter's chart": "--kafka.version=1.0.0 --sasl.enabled --sasl.handshake=false --sasl.username=u --sasl.password @p --sasl.mechanism=plain " +
			"--sasl.oauthbearer-token-url= --tls.enabled --tls.insecure-skip-tls-verify --verbosity=0 --log.enable-sarama",
		"tuning flags": "--refresh.metadata 30s --concurrent.enable --topic.workers=10 --group.workers=10 --group.metrics.timeout=5m " +
			"--kafka.allow-auto-topic-creation=true --no-use.consumelag.zookeeper --zookeeper.server=a:1 --zookeeper.server=b:1",
	} {
		t.Run(name, func(t *testing.T) {
			d := startDaemon(t, append(strings.Fields(line), nowhere)...)
			d.awaitPage("\nlagscope_up 0\n")
			if d.get("/"); d.get("/healthz") != "ok" || d.get("/-/healthy") != "ok" {
				t.Error("a probe does not answer ok while Kafka is down")
			}
		})
	}
}

func TestRefusedCommandLines(t *testing.T) {
	for line, want := range map[string]string{
		"--use.consumelag.zookeeper":            "offsets in ZooKeeper",
		"--group.filter=(":                      "group.filter: error parsing regexp",
		"--kafka.labels=topic=x":                `label "topic" is taken`,
		"--kafka.labels=a-b=x":                  "not a label name",
		"--poll.interval=0s":                    "the poll interval is 0s",
		"--shard=2 --total-shards=2":            "--shard is 2",
		"--metrics.detail=fine":                 "partition, topic or group",
		"--server.tls.enabled":                  "HTTPS needs",
		"--server.tls.mutual-auth-enabled":      "HTTPS needs",
		"--web.config.file=/no/such/web.yml":    "/no/such/web.yml",
		"--config.file=/no/such/file.yml":       "/no/such/file.yml",
		"--config.check --web.telemetry-path=x": "must start with /",
		"--web.telemetry-path=metrics":          "must start with /",
		"check":                                 "a command comes before its flags",
	} {
		status, output := runToEnd(t, append([]string{nowhere, "--web.listen-address=127.0.0.1:0"}, strings.Fields(line)...)...)
		if status == 0 || !strings.Contains(output, want) {
			t.Errorf("%s gave status %d and %q, want %q", line, status, output, want)
		}
	}
}

func TestHTTPSWithoutTheEnablingFlag(t *testing.T) {
	dir, ca := t.TempDir(), testca.New(t, "ca")
	server, client := ca.Issue("server"), ca.Issue("client")
	d := startDaemon(t, nowhere, "--server.tls.mutual-auth-enabled=true", "--server.tls.ca-file="+saveAs(t, dir, "ca", ca.CertPEM()),
		"--server.tls.cert-file="+saveAs(t, dir, "crt", server.CertPEM()), "--server.tls.key-file="+saveAs(t, dir, "key", server.KeyPEM()))
	if status, _, _, _ := d.try("/healthz"); status == http.StatusOK {
		t.Error("plain HTTP was served")
	}
	d.url = strings.Replace(d.url, "http", "https", 1)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ca.CertPEM()))
	d.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	if _, _, _, err := d.try("/healthz"); err == nil {
		t.Error("a client without a certificate was served")
	}
	d.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: client.Server(nil).Certificates}}
	d.get("/healthz")
}

func TestWebConfigFile(t *testing.T) {
	hash, _ := bcrypt.GenerateFromPassword([]byte("pw"), bcrypt.MinCost)
	d := startDaemon(t, nowhere, "--web.config.file="+saveAs(t, t.TempDir(), "web.yml", fmt.Sprintf("basic_auth_users: {prom: %q}", hash)))
	if status, _, _, _ := d.try("/metrics"); status != http.StatusUnauthorized {
		t.Errorf("without a password the status is %d", status)
	}
	d.url = strings.Replace(d.url, "//", "//prom:pw@", 1)
	d.get("/metrics")
}

func TestSeveralClustersAndReload(t *testing.T) {
	dir, entry := t.TempDir(), "- {name: %s, servers: [%q]}\n"
	east := fmt.Sprintf(entry, "east", clusterWithLag(t, 3).ListenAddrs()[0])
	west := fmt.Sprintf(entry, "west", clusterWithLag(t, 5).ListenAddrs()[0])
	down := fmt.Sprintf(entry, "down", "127.0.0.1:1")
	const eastLag, westLag = `lag_sum{kafka_cluster="east",consumergroup="app",topic="orders"} 3`, `lag_sum{kafka_cluster="west",consumergroup="app",topic="orders"} 5`
	d := startDaemon(t, "--poll.interval=5m", "--config.file="+saveAs(t, dir, "c.yml", "clusters:\n"+down+east))
	page := d.awaitPage(eastLag, `lagscope_up{kafka_cluster="down"} 0`)
	// The time of the only poll shows that the cluster was never restarted.
	_, polledAt, _ := strings.Cut(page, `lagscope_last_poll_timestamp_seconds{kafka_cluster="east"}`)
	polledAt, _, _ = strings.Cut(polledAt, "\n")

	reload := func(text, message string) {
		saveAs(t, dir, "c.yml", text)
		if err := syscall.Kill(os.Getpid(), syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
		d.awaitLog(message)
	}
	reload("clusters:\n"+west+"- {name: x, servers: ['127.0.0.1:1'], group_filter: (}", "Reload failed")
	if page := d.awaitPage(eastLag, polledAt, "lagscope_config_last_reload_successful 0"); strings.Contains(page, "west") {
		t.Error("part of a bad file took effect")
	}
	reload("", "Reload failed")
	reload("clusters:\n"+east+west, "Reloaded")
	page = d.awaitPage(eastLag, westLag, polledAt, "lagscope_config_last_reload_successful 1")
	if strings.Contains(page, `"down"`) || strings.Count(page, "# TYPE kafka_consumergroup_lag ") != 1 {
		t.Errorf("a removed cluster is left, or a family is split:\n%s", page)
	}
	if status, _, _, _ := d.try("/api/v1/rebalances?cluster=down"); status != http.StatusNotFound {
		t.Errorf("an unknown cluster gives %d", status)
	}
}

func TestDetailAndTheCapOnSeries(t *testing.T) {
	cluster := clusterWithLag(t, 3)
	cluster.Commit("zebra", "orders", 1)
	for flag, test := range map[string]struct {
		present []string
		absent  string
	}{
		"--metrics.detail=topic":   {[]string{"kafka_consumergroup_lag_sum{", "kafka_consumergroup_backlog{"}, `partition="`},
		"--metrics.max-series=100": {[]string{`status{consumergroup="app"`, "lagscope_dropped_groups 1", `dropped{detail="topic"} 1`}, "zebra"},
	} {
		if page := startDaemon(t, "--kafka.server="+cluster.ListenAddrs()[0], flag).awaitPage(test.present...); strings.Contains(page, test.absent) {
			t.Errorf("with %s the page has %s", flag, test.absent)
		}
	}
}
