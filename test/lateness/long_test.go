//go:build lab && long

package lateness_test

import "testing"

// TestErrorOfAges gives the table in docs/lag.md. It runs long enough for the history to be thinned.
func TestErrorOfAges(t *testing.T) { measureErrors(t, startCluster(t), 240) }
