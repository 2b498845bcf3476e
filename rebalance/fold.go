// Package rebalance folds evidence from the cluster and from logs into
// rebalances. It does no I/O and reads no clock.
package rebalance

import "time"

// Fold turns events into rebalances. It is not safe for concurrent use.
//
// Only its signatures are here so far.
type Fold struct{}

// New returns a fold for a running exporter. What ended before start does not count.
func New(_ time.Time) *Fold { return &Fold{} }

// NewOffline returns a fold for logs of the past: Add every event, then Flush.
func NewOffline() *Fold { return &Fold{} }

// Add takes one piece of evidence.
func (f *Fold) Add(Event) {}

// GroupOf returns the one group that is known to have the member.
func (f *Fold) GroupOf(Member) (string, bool) { return "", false }

// Flush returns every rebalance of an offline fold, oldest first, finished or
// not. Lines whose group cannot be told make rebalances with an empty Group.
func (f *Fold) Flush() []*Rebalance { return []*Rebalance{} }

// Report returns the present state.
func (f *Fold) Report() *Report { return &Report{} }
