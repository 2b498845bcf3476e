package cli

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"

	"lagscope/internal/metrics"
)

const generated = "<!-- Generated from the code: UPDATE=1 go test ./internal/cli -->\n"

func code(words ...string) string {
	if len(words) == 0 || words[0] == "" {
		return ""
	}
	return "`" + strings.Join(words, "`, `") + "`"
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func TestMetricReference(t *testing.T) {
	page := generated + `# Metrics

A value that is not known has no sample; [architecture.md](architecture.md#rules-for-values) has the rules. With
[several clusters](configuration.md), every series but the process's also has the label ` + "`kafka_cluster`" + `.
Detail is the least ` + "`--metrics.detail`" + ` at which a family is exported.
`
	for _, section := range metrics.Catalogue() {
		page += "\n## " + section.Title + "\n\n| Name | Type | Labels | Detail | Meaning |\n|---|---|---|---|---|\n"
		for _, family := range section.Families {
			page += row(code(family.Name), string(family.Type), code(family.Labels...), strings.TrimSuffix(family.Detail.String(), "cluster"), family.Help)
		}
	}
	page += "\n## The process\n\nBeside the usual `go_*`, `process_*` and `promhttp_*` families:\n\n| Name | Meaning |\n|---|---|\n"
	families, err := metrics.NewProcess().Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		if strings.HasPrefix(family.GetName(), "lagscope_") {
			page += row(code(family.GetName()), family.GetHelp())
		}
	}
	expectFile(t, "../../docs/metrics.md", page)
}

func TestFlagReference(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the reference includes a flag that only Linux has")
	}
	page := generated + "# Commands and flags\n\nA boolean is written `--name`, `--no-name` or `--name=false`. Every command takes `--help` and `--version`.\n" +
		"[migration.md](migration.md) lists the flags of kafka_exporter that are accepted and ignored.\n"
	var exporterRows []string
	for _, command := range commands() {
		app, _ := command.parser()
		page += fmt.Sprintf("\n## `%s`\n\n%s\n\n| Argument | Default | Meaning |\n|---|---|---|\n", app.Name, command.summary)
		for _, arg := range app.Model().Args {
			page += row(code(strings.ToUpper(arg.Name)), code(arg.Default...), arg.Help)
		}
		var shared []string
		for _, flag := range slices.DeleteFunc(app.Model().Flags, func(flag *kingpin.FlagModel) bool {
			return flag.Hidden || flag.Name == "help" || flag.Name == "version"
		}) {
			switch line := row(code("--"+flag.Name), code(flag.Default...), flag.Help); {
			case command.name == "":
				page, exporterRows = page+line, append(exporterRows, line)
			case slices.Contains(exporterRows, line):
				shared = append(shared, "--"+flag.Name)
			default:
				page += line
			}
		}
		if len(shared) > 0 {
			page += "\nAs for the exporter: " + code(shared...) + ".\n"
		}
	}
	expectFile(t, "../../docs/flags.md", page)
}
