package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"

	"lagscope/internal/kafka/testca"
)

func TestExplainsTheWrongKindOfListener(t *testing.T) {
	secure := startBroker(t, kfake.TLS(testca.New(t, "ca").Issue("broker").Server(nil)))
	wantExplained(t, logIn(t, connectorFor(t, secure, Config{})), "expects TLS")
	guarded := startBroker(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "me", "secret"))
	wantExplained(t, logIn(t, connectorFor(t, guarded, Config{})), "expects a SASL login")
}

func TestExplain(t *testing.T) {
	for want, err := range map[string]error{
		"a:1 refuses connections: the broker is down or cut off, or --kafka.server": &DialError{Address: "a:1", Err: syscall.ECONNREFUSED},
		"the cluster advertises a:1, which has a host name that does not resolve":   &DialError{Address: "a:1", Advertised: true, Err: &net.DNSError{}},
		"the cluster advertises a:1, which does not answer":                         &DialError{Address: "a:1", Advertised: true, Err: context.DeadlineExceeded},
		"an ACL is missing":                kerr.GroupAuthorizationFailed,
		"did not answer in time":           context.DeadlineExceeded,
		`the broker said \x1b[2J\nno more`: errors.New("the broker said \x1b[2J\nno more"),
	} {
		wantExplained(t, fmt.Errorf("wrapped: %w", err), want)
	}
}
