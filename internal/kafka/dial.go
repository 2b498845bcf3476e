package kafka

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"time"
)

// connectTimeout is below DefaultTimeout, so that a failure is reported
// with its cause before the request that waits for it gives up.
const connectTimeout = DefaultTimeout - time.Second

// Dialer opens connections to brokers, with the TLS files as they are at that moment.
type Dialer struct {
	seeds    []string
	tls      *tlsSource // nil for plaintext
	refusals refusals
}

// NewDialer validates the TLS settings and reads their files.
func NewDialer(config Config, log *slog.Logger) (*Dialer, error) {
	dialer := &Dialer{seeds: config.Seeds()}
	if config.UsesTLS() {
		var err error
		if dialer.tls, err = newTLSSource(config.TLS, log); err != nil {
			return nil, fmt.Errorf("TLS: %w", err)
		}
	}
	return dialer, nil
}

// DialError is a failure to reach a broker, or to agree on TLS with it.
type DialError struct {
	Address string
	// Advertised is set for an address that came from the cluster rather than from the settings.
	Advertised bool
	// Handshake is set when the address answered and TLS failed.
	Handshake bool
	Err       error
}

func (e *DialError) Error() string {
	if e.Handshake {
		return fmt.Sprintf("TLS handshake with %s: %v", e.Address, e.Err)
	}
	return e.Err.Error()
}

func (e *DialError) Unwrap() error { return e.Err }

// Dial connects and, if TLS is on, completes the handshake.
func (d *Dialer) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if err := d.refusals.recent(address); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	host, _, _ := net.SplitHostPort(address)
	advertised := !slices.Contains(d.seeds, address) && !slices.Contains(d.seeds, host)
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, &DialError{Address: address, Advertised: advertised, Err: err}
	}
	if d.tls == nil {
		return conn, nil
	}
	secured := tls.Client(conn, d.tls.configFor(host))
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, &DialError{Address: address, Advertised: advertised, Handshake: true, Err: err}
	}
	return secured, nil
}
