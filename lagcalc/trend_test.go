package lagcalc

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// A slow consumer works off one fetch after another, so each partition's backlog is a sawtooth under a steadily growing sum.
func TestLagThatGrowsOnPartitionsReadInTurn(t *testing.T) {
	for _, partitions := range []int{2, 4, 7} {
		for turn := 1; turn <= 6; turn++ {
			for _, percent := range []int{50, 70, 85} {
				t.Run(fmt.Sprintf("%d partitions, %d polls each, %d%% read", partitions, turn, percent), func(t *testing.T) {
					s := started(t, partitions)
					seen := s.run(2*time.Hour, func(poll int) {
						for partition := range partitions {
							s.produce(partition, 20)
						}
						s.consume(poll/turn%partitions, int64(20*partitions*percent/100))
					})
					// The first long waits are stalls, until the rhythm is learnt.
					if slices.Index(seen, FallingBehind) != len(seen)-1 {
						t.Errorf("statuses were %v", seen)
					}
				})
			}
		}
	}
}

func TestSmallDeficitUnderRareCommits(t *testing.T) {
	for polls := 2; polls <= 3; polls++ {
		s := started(t, 1)
		went(t, s.run(3*time.Hour, every(s, polls, func() { s.consume(0, 92*int64(polls)) })), OK, FallingBehind)
	}
}

func TestBacklogThatStopsGrowingIsOKAgain(t *testing.T) {
	for phase := range 10 {
		s := started(t, 1)
		went(t, s.run(20*time.Minute+time.Duration(phase)*interval, func(poll int) { s.feed(poll); s.consume(0, 50) }), OK, FallingBehind)
		steady := func(poll int) { s.feed(poll); s.consume(0, 100) }
		s.run(15*time.Minute, steady)
		went(t, s.run(time.Hour, steady), OK)
	}
}

func TestCreepIsNoise(t *testing.T) {
	s := started(t, 1)
	went(t, s.run(3*time.Hour, func(poll int) { s.feed(poll); s.consume(0, 97) }), OK)
}
