package web

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
)

func TestSilentClientsCannotLockAScraperOut(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	config := Config{Listen: &toolkit.FlagConfig{WebListenAddresses: &[]string{"127.0.0.1:0"}, WebConfigFile: new("")}}
	bound, stopped := make(chan string, 1), make(chan error)
	go func() {
		stopped <- Serve(ctx, config, http.HandlerFunc(answerOK), slog.New(slog.DiscardHandler), func(a net.Addr) { bound <- a.String() })
	}()
	address := <-bound
	var silent []net.Conn
	for range maxConnections + 20 {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		silent = append(silent, conn)
	}
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("the scraper got %v, %v", response, err)
	}
	// The deadline is shorter than the server's own, so only eviction ends this read in time.
	_ = silent[0].SetReadDeadline(time.Now().Add(readTimeout / 2))
	if _, err := io.ReadAll(silent[0]); err != nil {
		t.Errorf("the oldest connection was not closed: %v", err)
	}
	for _, conn := range silent {
		_ = conn.Close()
	}
	cancel()
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}

func TestPagesOverTheLimitAreRefused(t *testing.T) {
	var handler http.Handler
	inner := httptest.NewRecorder()
	handler = limited(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { handler.ServeHTTP(inner, r) }), 1)
	for range 2 {
		outer := httptest.NewRecorder()
		handler.ServeHTTP(outer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
		if outer.Code != http.StatusOK || inner.Code != http.StatusServiceUnavailable {
			t.Errorf("the first request got %d, and the one beside it %d", outer.Code, inner.Code)
		}
	}
}
