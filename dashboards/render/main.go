// Command render writes the dashboards' JSON into the working directory.
package main

import (
	"log"
	"os"

	"lagscope/dashboards"
)

func main() {
	files, err := dashboards.Render()
	if err != nil {
		log.Fatal(err)
	}
	for name, content := range files {
		if err := os.WriteFile(name, content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
