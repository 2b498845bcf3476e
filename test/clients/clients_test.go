//go:build lab && long

package clients_test

import (
	"fmt"
	"sync"
	"testing"

	"lagscope/test/clients"
	"lagscope/test/lab"
)

func TestEveryLibraryObeysUnderEveryProtocol(t *testing.T) {
	cluster := lab.Start(t, lab.Options{})
	cluster.CreateTopic("orders", 4)
	cluster.CreateTopic("returns", 2)
	fleet := clients.NewFleet(t, t.TempDir(), cluster.Addresses()...)
	var groups sync.WaitGroup
	for _, library := range []clients.Library{clients.Java, clients.FranzGo, clients.Librdkafka} {
		for _, protocol := range []clients.Protocol{clients.Range, clients.Cooperative, clients.KIP848} {
			config := clients.Config{Library: library, Protocol: protocol, Group: fmt.Sprint(library, "-", protocol), Topics: []string{"orders"}}
			groups.Go(func() { t.Run(config.Group, func(t *testing.T) { share(t, fleet, config) }) })
		}
	}
	groups.Wait()
}

func share(t *testing.T, fleet *clients.Fleet, config clients.Config) {
	first := fleet.Start(t, config)
	lab.Must(t, first.WaitAssigned(4))
	second := fleet.Start(t, config)
	lab.Must(t, second.WaitAssigned(2))
	lab.Must(t, first.WaitAssigned(2))
	lab.Must(t, first.Close())
	lab.Must(t, second.WaitAssigned(4))
	lab.Must(t, second.Block())
	lab.Must(t, second.Commit())
	lab.Must(t, second.Resume())
	lab.Must(t, second.Subscribe("returns"))
	lab.Must(t, second.WaitAssigned(2))
}
