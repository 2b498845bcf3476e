package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
)

func TestCheckCommand(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	address, file := cluster.ListenAddrs()[0], filepath.Join(t.TempDir(), "clusters.yml")
	clusters := fmt.Appendf(nil, "clusters:\n- {name: bad, servers: [%[1]q], sasl: {enabled: true}}\n- {name: good, servers: [%[1]q]}\n", address)
	if err := os.WriteFile(file, clusters, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, run := range []struct {
		args   []string
		status int
		texts  []string
	}{
		{[]string{"--kafka.server=" + address, "--web.listen-address=127.0.0.1:0", "--kafka.version=4.0.0", "--log.enable-sarama", "--principal=User:x"}, 0, []string{"as User:x"}},
		{[]string{"--config.file=" + file}, exitFailure, []string{"Cluster bad\nFAIL  settings", "Cluster good\nok"}},
	} {
		var out strings.Builder
		status := Main(t.Context(), append([]string{"check"}, run.args...), Streams{Out: &out, Err: &out})
		for _, text := range run.texts {
			if status != run.status || !strings.Contains(out.String(), text) {
				t.Errorf("%q: want status %d and %q, got %d:\n%s", run.args, run.status, text, status, &out)
			}
		}
	}
}
