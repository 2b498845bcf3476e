package cli

import (
	"github.com/alecthomas/kingpin/v2"

	"lagscope/rebalance/logs"
)

// addLogSourceFlags registers where the logs of consumers and brokers are.
func addLogSourceFlags(app *kingpin.Application, sources *[]logs.Source) {
	app.Flag("logs.path", "Glob of consumer and broker logs to follow, in which ** crosses directories. Repeatable. Quote it, so that later files match too.").
		PlaceHolder("GLOB").SetValue(sourceList{sources, func(glob string) logs.Source { return logs.Source{Path: glob} }})
	app.Flag("logs.topic", "Topic to which logs are shipped. It is read without a group. Repeatable.").
		PlaceHolder("TOPIC").SetValue(sourceList{sources, func(topic string) logs.Source { return logs.Source{Topic: topic} }})
}

// sourceList is a repeatable flag. It skips the empty values that templates produce.
type sourceList struct {
	sources *[]logs.Source
	source  func(string) logs.Source
}

func (l sourceList) Set(text string) error {
	if text == "" {
		return nil
	}
	*l.sources = append(*l.sources, l.source(text))
	return l.source(text).Validate()
}

func (sourceList) String() string     { return "" }
func (sourceList) IsCumulative() bool { return true }
