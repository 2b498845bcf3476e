package parse

import (
	"slices"
	"strings"
)

// allowedSettings lists the settings that may be kept. Dumps also hold
// addresses, principals and paths to keys, so nothing else is.
func allowedSettings() []string {
	return []string{
		"group.id", "client.id", "group.instance.id", "client.rack",
		"group.protocol", "group.remote.assignor", "partition.assignment.strategy",
		"max.poll.records", "max.poll.interval.ms", "session.timeout.ms", "heartbeat.interval.ms",
		"enable.auto.commit", "auto.commit.interval.ms", "auto.offset.reset", "isolation.level",
		"fetch.min.bytes", "fetch.max.wait.ms", "fetch.max.bytes", "max.partition.fetch.bytes",
		"request.timeout.ms", "default.api.timeout.ms", "metadata.max.age.ms",
		"receive.buffer.bytes", "send.buffer.bytes",
	}
}

func settingRows() []row {
	all := []row{
		{kind: ConsumerDump, template: "ConsumerConfig values:"},
		{kind: OtherDump, template: "Config values:"},
		{kind: ConsumerDump, template: "#consumer-{_}Client configuration:"},
		{kind: OtherDump, template: "#producer-{_}Client configuration:"},
	}
	for _, key := range allowedSettings() {
		all = append(all, row{kind: Setting, template: key + " = "})
	}
	return all
}

// readSettings finds the allowed settings in a line, or in a dump that a layout has folded into one.
func (t *Table) readSettings(text string) map[string]string {
	var settings map[string]string
	for line := range strings.Lines(t.unfold.Replace(text)) {
		left, value, _ := strings.Cut(line, " = ")
		key, value := left[strings.LastIndexAny(left, " \t")+1:], name(strings.TrimSpace(value))
		if i := slices.Index(t.allowed, key); i >= 0 && value != "" && value != "[]" {
			if settings == nil {
				settings = map[string]string{}
			}
			settings[t.allowed[i]] = value
		}
	}
	return settings
}

// newUnfolder undoes what syslog and one-line layouts do to line breaks.
func newUnfolder() *strings.Replacer {
	return strings.NewReplacer("#012", "\n", "#011", "\n", `\n`, "\n", `\r`, "\n", `\t`, "\n", "\t", "\n", "\u2028", "\n")
}
