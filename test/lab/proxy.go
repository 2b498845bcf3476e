//go:build unix

package lab

import (
	"io"
	"net"
)

// Proxied returns the options with one more plaintext listener, which each
// broker advertises behind a TCP proxy, and a function that gives those
// proxies' addresses once the cluster runs. The proxies pass the connection of
// each client through wrap, which may count or delay its traffic.
func Proxied(t T, options Options, wrap func(net.Conn) net.Conn) (Options, func() []string) {
	var addresses []string
	options.Listeners = map[string]string{"PROXIED": "PLAINTEXT"}
	options.Advertise = func(_ int32, _, target string) string {
		address := FreeAddress(t)
		listener, err := net.Listen("tcp", address)
		Must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		go accept(listener, target, wrap)
		addresses = append(addresses, address)
		return address
	}
	return options, func() []string { return addresses }
}

func accept(listener net.Listener, target string, wrap func(net.Conn) net.Conn) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go relay(wrap(client), target)
	}
}

func relay(client net.Conn, target string) {
	defer client.Close()
	broker, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(broker, client)
		_ = broker.Close()
	}()
	_, _ = io.Copy(client, broker)
}
