//go:build lab

package failures

import (
	"errors"
	"net/http"
	"testing"

	"lagscope/test/lab"
)

func TestBrokerFrozenThenKilled(t *testing.T) {
	s := newScene(t, lab.Options{Brokers: 3})
	w := s.watch()
	// The first broker is the one that the exporter asks first.
	victim, healthy := s.Brokers[0], s.Brokers[1:]

	victim.Freeze()
	w.awaitOutageOf(victim, healthy)
	victim.Thaw()
	w.awaitRecovery()
	s.AwaitInSync()
	s.electPreferred()
	w.awaitRecovery()

	victim.Kill()
	w.awaitOutageOf(victim, healthy)
	victim.Restart()
	w.finish()
}

// awaitOutageOf waits until the cluster has written a broker off, and checks
// that the lags which only it knew stand still while all others move.
func (w *witness) awaitOutageOf(victim *lab.Broker, healthy []*lab.Broker) {
	w.t.Helper()
	w.awaitStale()
	before := w.AwaitPage("the broker to be fenced", func(page lab.Page) error {
		return errors.Join(page.Expect(float64(len(healthy)), "kafka_brokers"),
			page.Expect(1, up), page.Expect(float64(len(w.scene.groups)), stale))
	})
	after := w.awaitGrowth(w.scene.groups, healthy...)
	for _, group := range w.scene.groups {
		if was, is := pinnedLag(before, group, victim), pinnedLag(after, group, victim); was != is {
			w.t.Errorf("the stale lag of %s went from %v to %v", group, was, is)
		}
	}
}

func TestKafkaDownAtStart(t *testing.T) {
	cluster := lab.Start(t, lab.Options{})
	cluster.CreateTopic("orders", 1)
	cluster.Produce("orders", 0, 10)
	cluster.Commit("billing", "orders", 3)
	broker := cluster.Brokers[0]
	_ = broker.Stop()

	exporter := cluster.Exporter(fastPolls)
	exporter.AwaitLog("level=WARN")
	exporter.AwaitPage("a failed poll", func(page lab.Page) error {
		return errors.Join(page.Expect(0, up), page.Absent(lag), page.Absent("kafka_brokers"))
	})
	for _, path := range []string{"/healthz", "/-/healthy", "/-/ready"} {
		lab.Eventually(t, path, func() error {
			status, body, err := lab.Get(t.Context(), exporter.URL(path))
			if err == nil && status != http.StatusOK {
				err = errors.New(string(body))
			}
			return err
		})
	}

	broker.Restart()
	exporter.AwaitPage("the lag", func(page lab.Page) error {
		return errors.Join(page.Expect(1, up), page.Expect(7, lag, "consumergroup", "billing"), page.Expect(0, rebalances))
	})
}
