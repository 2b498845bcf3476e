package cli

import (
	"context"
	"fmt"
	"net"

	"github.com/alecthomas/kingpin/v2"

	"lagscope/internal/demo"
	"lagscope/internal/monitor"
)

func defineDemo(app *kingpin.Application) action {
	var listen webFlags
	addWebFlags(app, "127.0.0.1:9308", &listen)
	newLogger := addLogFlags(app)
	return func(ctx context.Context, streams Streams) error {
		config, err := monitorConfig("--poll.interval=2s")
		if err != nil {
			return err
		}
		cluster, err := demo.Start(ctx)
		if err != nil {
			return err
		}
		defer cluster.Close()
		config.Kafka.Servers = cluster.Addresses()
		load := func() ([]monitor.Config, error) { return []monitor.Config{config}, nil }
		return newExporter(listen, load, newLogger(streams.Err)).run(ctx, func(address net.Addr) {
			_, _ = fmt.Fprintf(streams.Out, "The demo is running. Open http://%s/ (metrics at %s). Ctrl-C stops it.\n", address, listen.metricsPath)
		})
	}
}

// monitorConfig returns the settings that the exporter would have with these flags.
func monitorConfig(flags ...string) (monitor.Config, error) {
	var config monitor.Config
	app := kingpin.New("lagscope", "")
	addMonitorFlags(app, &config)
	_, err := app.Parse(flags)
	return config, err
}
