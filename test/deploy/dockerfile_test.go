//go:build lab

package deploy

import (
	"regexp"
	"testing"
)

func TestTheDockerfileSuitsTheClassicBuilder(t *testing.T) {
	needsBuildKit := regexp.MustCompile(`--platform=|--(mount|chmod|link)\b|<<`)
	if found := needsBuildKit.FindAll(read(t, "Dockerfile"), -1); len(found) > 0 {
		t.Errorf("only BuildKit understands %q", found)
	}
}
