// Package gcpace sizes the heap by what is live between polls. During a poll two
// snapshots are live, and a fixed GOGC would add its headroom on top of that peak.
package gcpace

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
)

const (
	// restingPercent is the headroom between polls, half of Go's default.
	restingPercent = 50
	// leastPercent bounds the work of collecting while the heap is at its peak or growing.
	leastPercent = 12
	// remembered is more collections than one poll causes, so that one of them was at rest.
	remembered = 16
	// smallHeap is not worth collecting more often.
	smallHeap = 8 << 20
)

// Start sets the collector's headroom after each collection, until the context ends.
func Start(ctx context.Context) {
	debug.SetGCPercent(restingPercent)
	afterCollection(ctx, nil)
}

func afterCollection(ctx context.Context, lives []uint64) {
	// An object with a pointer is not batched with others, so the next collection frees it.
	runtime.AddCleanup(new(*int), func(lives []uint64) {
		if ctx.Err() != nil {
			return
		}
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		lives = append(lives[max(len(lives)-remembered+1, 0):], live[0].Value.Uint64())
		debug.SetGCPercent(percent(lives))
		afterCollection(ctx, lives)
	}, lives)
}

// percent takes the live heap after the recent collections, the latest last.
func percent(lives []uint64) int {
	goal := max(slices.Min(lives), smallHeap) * (100 + restingPercent)
	return min(max(int(goal/max(lives[len(lives)-1], 1))-100, leastPercent), restingPercent)
}
