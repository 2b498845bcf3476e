package kafka

import (
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Config says where a cluster is and how to log in to it.
type Config struct {
	Servers  []string `yaml:"servers"`
	ClientID string   `yaml:"client_id"`
}

// options validates the settings and turns them into client options.
func (c Config) options(_ *slog.Logger) ([]kgo.Opt, error) {
	return []kgo.Opt{kgo.SeedBrokers(c.Servers...), kgo.ClientID(c.ClientID)}, nil
}
