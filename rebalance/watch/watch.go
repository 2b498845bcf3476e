// Package watch asks every broker, several times a second, which of its groups
// are rebalancing, and describes those. It needs only Describe rights.
package watch

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"lagscope/collector/groups"
	"lagscope/collector/snapshot"
	"lagscope/internal/beat"
	"lagscope/internal/kafka"
	"lagscope/rebalance"
)

const (
	// DefaultInterval costs a broker five requests a second, of about 100 bytes each.
	DefaultInterval = 200 * time.Millisecond
	// refreshEvery is how often a group is described while it stays in one state.
	refreshEvery = time.Second
	// failurePause spares a broker that does not answer. longPause is for what will
	// not change soon: a denial, which the broker logs, and a broker before 2.6.
	failurePause = time.Second
	longPause    = 10 * time.Minute
	// forgetAfter is when the polls are left to finish a group that cannot be described.
	forgetAfter = 30 * time.Second
)

// Config is what a Watcher needs beside its broker.
type Config struct {
	Interval time.Duration
	// Watches says whether a group is of interest.
	Watches func(group string) bool
	// Paused is rebalance.Fold's.
	Paused func(broker int32) []string
	Emit   func(...rebalance.Event)
	// Status is told the outcome of each look.
	Status func(broker int32, err error)
}

// Watcher watches the groups of one broker, so that a slow broker holds up no other.
type Watcher struct {
	client *kafka.Client
	broker int32
	config Config
	// lookedAt is when the last listing that succeeded was asked for.
	lookedAt time.Time
	pausedAt time.Time
	busy     map[string]*busyGroup
	denied   map[string]time.Time
}

// busyGroup is a group that was listed, and has not been described as settled since.
type busyGroup struct {
	groups.Listed
	// listedAt is when it was last listed, and goneAt when it first no longer was.
	listedAt, goneAt time.Time
	describedAt      time.Time
}

// New returns a Watcher. The client should serve nothing slow, since a connection carries one request at a time.
func New(client *kafka.Client, broker int32, config Config) *Watcher {
	return &Watcher{client: client, broker: broker, config: config, busy: map[string]*busyGroup{}, denied: map[string]time.Time{}}
}

// Run looks until the context ends.
func (w *Watcher) Run(ctx context.Context) {
	for {
		began := time.Now()
		next := beat.Next(began, w.config.Interval)
		err := w.Look(ctx)
		if ctx.Err() != nil {
			return
		}
		w.config.Status(w.broker, err)
		if errors.Is(err, groups.ErrNoStateFilter) || kafka.Denied(err) {
			next = began.Add(longPause)
		} else if err != nil && !errors.Is(err, kerr.CoordinatorLoadInProgress) { // loading takes milliseconds
			next = began.Add(max(w.config.Interval, failurePause))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(next)):
		}
	}
}

// Look lists and describes once. A listing that fails says nothing about any group.
func (w *Watcher) Look(ctx context.Context) error {
	asked := time.Now()
	listed, err := groups.List(ctx, w.client, w.broker, []string{
		snapshot.PreparingRebalance, snapshot.CompletingRebalance, snapshot.Assigning, snapshot.Reconciling,
	})
	if err != nil {
		return err
	}
	at := time.Now()
	maps.DeleteFunc(w.denied, func(_ string, since time.Time) bool { return at.Sub(since) > longPause })
	for _, group := range listed {
		w.note(group, at)
	}
	w.notePaused(at)
	described := w.describe(ctx, at)
	var events []rebalance.Event
	for _, group := range listed {
		if w.busy[group.Name] != nil {
			events = append(events, rebalance.Event{
				Source: rebalance.StateWatch, Kind: rebalance.Listed, Group: group.Name, Type: group.Type,
				Broker: w.broker, At: at, After: w.lookedAt,
			})
		}
	}
	for _, e := range described {
		if !e.Description.Rebalancing() {
			delete(w.busy, e.Group)
		}
	}
	w.lookedAt, events = asked, append(events, described...)
	if len(events) > 0 {
		w.config.Emit(events...)
	}
	return nil
}

func (w *Watcher) note(listed groups.Listed, at time.Time) {
	group := w.busy[listed.Name]
	if group == nil {
		if _, denied := w.denied[listed.Name]; denied || !w.config.Watches(listed.Name) {
			return
		}
		group = &busyGroup{}
		w.busy[listed.Name] = group
	}
	if group.Listed != listed {
		group.describedAt = time.Time{}
	}
	group.Listed, group.listedAt, group.goneAt = listed, at, time.Time{}
}

// notePaused keeps describing the groups that are between two rounds.
func (w *Watcher) notePaused(at time.Time) {
	if at.Sub(w.pausedAt) < refreshEvery/2 {
		return
	}
	for _, name := range w.config.Paused(w.broker) {
		if _, denied := w.denied[name]; !denied && w.busy[name] == nil {
			w.busy[name] = &busyGroup{Listed: groups.Listed{Name: name, Type: snapshot.Classic}, listedAt: w.pausedAt}
		}
	}
	w.pausedAt = at
}

// due returns the groups that are new, have changed state or are no longer
// listed. One with epochs can also begin another round without a change of state.
func (w *Watcher) due(at time.Time) (due []groups.Listed) {
	for name, group := range w.busy {
		gone := group.listedAt.Before(at)
		if gone && group.goneAt.IsZero() {
			group.goneAt, group.describedAt = at, time.Time{}
		}
		switch {
		case at.Sub(group.listedAt) > forgetAfter:
			delete(w.busy, name)
		case group.describedAt.IsZero(), (gone || group.Type != snapshot.Classic) && at.Sub(group.describedAt) >= refreshEvery:
			due, group.describedAt = append(due, group.Listed), at
		}
	}
	return due
}

func (w *Watcher) describe(ctx context.Context, at time.Time) (events []rebalance.Event) {
	due := w.due(at)
	if len(due) == 0 {
		return nil
	}
	for _, result := range groups.Describe(ctx, w.client, w.broker, due) {
		description := result.Description
		group := w.busy[description.Name]
		switch {
		case kafka.Denied(result.Err):
			w.denied[group.Name] = at
			delete(w.busy, group.Name)
		case errors.Is(result.Err, groups.ErrNotFound) && group.Type == snapshot.Classic:
			group.Type, group.describedAt = snapshot.Consumer, time.Time{} // upgraded, or else deleted
		case errors.Is(result.Err, groups.ErrNotFound):
			delete(w.busy, group.Name)
		case result.Err == nil:
			settledBy := group.goneAt
			if settledBy.IsZero() {
				settledBy = description.At
			}
			events = append(events, rebalance.Event{
				Source: rebalance.StateWatch, Kind: rebalance.Described, Group: group.Name, Description: &description,
				At: settledBy, After: group.listedAt,
			})
		}
	}
	return events
}
