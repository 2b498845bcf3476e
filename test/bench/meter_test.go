//go:build unix

package main

import (
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestMeterCountsRequestsHoweverTheyAreSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, clientID := range []string{"", "x", "an-exporter-with-a-long-name", loadClientID} {
		formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))
		var stream []byte
		for i := range int32(50) {
			describe := &kmsg.DescribeGroupsRequest{Groups: []string{strings.Repeat("g", random.IntN(200))}}
			stream = append(stream, formatter.AppendRequest(nil, describe, i)...)
			stream = append(stream, formatter.AppendRequest(nil, &kmsg.ListGroupsRequest{}, i)...)
		}
		want := traffic{map[kmsg.Key]int{kmsg.DescribeGroups: 50, kmsg.ListGroups: 50}, len(stream)}
		if clientID == loadClientID {
			want = traffic{}
		}

		client, server := net.Pipe()
		go func() {
			defer client.Close()
			for len(stream) > 0 {
				n, _ := client.Write(stream[:min(len(stream), 1+random.IntN(40))])
				stream = stream[n:]
			}
		}()
		var m meter
		if _, err := io.Copy(io.Discard, m.wrap(server)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, m.take(), cmp.AllowUnexported(traffic{})); diff != "" {
			t.Errorf("client %q: %s", clientID, diff)
		}
	}
}
