// Package beat lets periodic work fall due together. Waking an idle process
// costs more than a small request does, so the loops share their wake-ups.
package beat

import "time"

// Next returns the multiple of period, on the wall clock, that is nearest to one period after began.
func Next(began time.Time, period time.Duration) time.Time {
	// Adding a difference keeps began's monotonic reading, which Round drops.
	return began.Add(began.Add(period).Round(period).Sub(began))
}
