package lagcalc

import "math"

// trend follows the lowest backlog of each half trend window. The lows ignore
// the sawtooth of commits, and climb through the dips of a growing backlog.
type trend struct {
	// low is that of the running period, and step the low to which the backlog last climbed.
	low, step float32
	// climbs counts the steps up in a row, and periods those since the last.
	climbs, periods uint8
}

const (
	noLow = math.MaxFloat32
	// One step up may be a burst.
	climbsToRise = 2
	// Where commits are rare, a period's growth is lost in their noise, so a step may take several.
	maxStepPeriods = 4
)

func newTrend() trend { return trend{low: noLow, step: noLow} }

func (t *trend) rising() bool { return t.climbs == climbsToRise }

func (t *trend) observe(backlog int64) {
	if t.low = min(t.low, float32(backlog)); t.low < t.step {
		t.climbs = 0
	}
}

// roll starts a new period. It takes the offsets written between two polls, and between two commits.
func (t *trend) roll(perPoll, perCommit float32) {
	t.periods++
	noise := max(perPoll*float32(t.periods), perCommit) / 2
	if t.rising() { // or growth near the limit would come and go
		noise /= 2
	}
	switch {
	case t.low != noLow && t.low-t.step > noise:
		*t = trend{step: t.low, climbs: min(t.climbs+1, climbsToRise)}
	case t.low <= t.step || t.periods == maxStepPeriods:
		*t = trend{step: t.low}
	}
	t.low = noLow
}

// pace holds a group's rates on one topic as sums that fade, in offsets and seconds.
type pace struct {
	produced, consumed, elapsed float32
	// drained covers only the time since the backlog last peaked, so that a burst does not hide the recovery.
	drained, draining float32
}

func (p *pace) observe(produced, consumed int64, elapsed, timeConstant millis) {
	weight, span := float32(decay(elapsed, timeConstant)), float32(seconds(elapsed))
	p.produced = p.produced*weight + float32(produced)
	p.consumed = p.consumed*weight + float32(consumed)
	p.elapsed = p.elapsed*weight + span
	p.drained = p.drained*weight + float32(consumed-produced)
	p.draining = p.draining*weight + span
	if p.drained < 1 {
		p.drained, p.draining = 0, 0
	}
}

func (p *pace) rates() (produce, consume Figure) {
	if p.elapsed == 0 {
		return Figure{}, Figure{}
	}
	return known(float64(p.produced / p.elapsed)), known(float64(p.consumed / p.elapsed))
}

// catchUp needs the backlog to have shrunk for longer than one commit period, or it would be the sawtooth.
func (p *pace) catchUp(backlog int64, period millis) Figure {
	if float64(p.draining) < 1.25*seconds(period) {
		return Figure{}
	}
	return known(float64(backlog) * float64(p.draining/p.drained))
}
