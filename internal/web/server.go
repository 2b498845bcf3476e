// Package web serves the metrics, the API and the pages.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
)

const (
	readTimeout     = 10 * time.Second
	writeTimeout    = time.Minute
	idleTimeout     = 5 * time.Minute
	shutdownTimeout = 5 * time.Second
	maxHeaderBytes  = 64 << 10
	// maxStreams is for HTTP/2, whose default would let each connection hold 250 replies.
	maxStreams = 8
)

// Config says where and how to listen.
type Config struct {
	Listen *toolkit.FlagConfig
	TLS    TLS
}

// TLS is kafka_exporter's way to ask for HTTPS.
type TLS struct {
	// Enabled is nil unless it was given; any of the other settings then implies it.
	Enabled                   *bool
	CertFile, KeyFile, CAFile string
	MutualAuth                bool
}

func (t TLS) wanted() bool {
	if t.Enabled != nil {
		return *t.Enabled
	}
	return t != TLS{}
}

// Validate reads the files that the settings name.
func (c Config) Validate() error {
	if !c.TLS.wanted() {
		if err := toolkit.Validate(*c.Listen.WebConfigFile); err != nil {
			return fmt.Errorf("--web.config.file: %w", err)
		}
		return nil
	}
	if *c.Listen.WebConfigFile != "" || *c.Listen.WebSystemdSocket {
		return errors.New("the --server.tls flags do not combine with --web.config.file or --web.systemd-socket: put the TLS settings into --web.config.file")
	}
	_, err := c.TLS.load()
	return err
}

func (t TLS) load() (*tls.Config, error) {
	if t.CertFile == "" || t.KeyFile == "" {
		return nil, errors.New("HTTPS needs --server.tls.cert-file and --server.tls.key-file")
	}
	settings := toolkit.TLSConfig{TLSCertPath: t.CertFile, TLSKeyPath: t.KeyFile, MinVersion: tls.VersionTLS12}
	if t.MutualAuth {
		if t.CAFile == "" {
			return nil, errors.New("--server.tls.mutual-auth-enabled needs --server.tls.ca-file")
		}
		settings.ClientAuth, settings.ClientCAs = "RequireAndVerifyClientCert", t.CAFile
	}
	config, err := toolkit.ConfigToTLSConfig(&settings)
	if err != nil {
		return nil, fmt.Errorf("--server.tls: %w", err)
	}
	return config, nil
}

// Serve answers requests until the context ends, then lets those under way
// finish. It calls listening with each address once that is bound.
func Serve(ctx context.Context, config Config, handler http.Handler, log *slog.Logger, listening func(net.Addr)) error {
	server := &http.Server{
		Handler: handler, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeaderBytes, ConnState: newConnections(maxConnections).track,
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: maxStreams},
		// Each failed handshake would be a line, which any client could multiply.
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		BaseContext: func(listener net.Listener) context.Context {
			listening(listener.Addr())
			return context.WithoutCancel(ctx)
		},
	}
	failed := make(chan error, 1)
	go func() { failed <- listenAndServe(ctx, server, config, log) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

func listenAndServe(ctx context.Context, server *http.Server, config Config, log *slog.Logger) error {
	if !config.TLS.wanted() {
		return toolkit.ListenAndServe(server, config.Listen, log)
	}
	// Loading for each handshake picks up renewed certificates and CAs.
	server.TLSConfig = &tls.Config{
		MinVersion:         tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return config.TLS.load() },
	}
	failed := make(chan error, len(*config.Listen.WebListenAddresses))
	for _, address := range *config.Listen.WebListenAddresses {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil {
			return err
		}
		log.Info("Listening on", "address", listener.Addr().String(), "tls", true)
		go func() { failed <- server.Serve(tls.NewListener(listener, server.TLSConfig)) }()
	}
	return <-failed
}
