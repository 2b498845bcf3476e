package lagcalc

// rhythm is how long a group usually lets data wait before its commit moves.
// A long wait counts once it has recurred, so that one outage does not teach
// the tracker to put up with the next.
type rhythm struct {
	// last is the latest wait if it ended as a periodic commit does, with all that had been waiting.
	last           millis
	longest, usual sighting
	samples        int64
}

// sighting is a wait that is remembered for three times its length, and for at least eight commits.
type sighting struct {
	wait, at millis
	sample   int64
}

func (s sighting) forgotten(by sighting) bool {
	return by.at-s.at > 3*s.wait && by.sample-s.sample > 8
}

// waits is how long data had waited on the partitions that one poll found moved.
type waits struct {
	longest millis
	// cleared counts only those where the commit took all that had been waiting.
	cleared millis
}

func (w *waits) add(state *positionState, age float32, cleared bool, now millis) {
	wait := state.waited(now)
	w.longest = max(w.longest, wait)
	if !cleared {
		return
	}
	if !state.has(proven) { // the wait began before the watching did
		wait = max(wait, millis(age*1000))
	}
	w.cleared = max(w.cleared, wait)
}

func (r *rhythm) observe(w waits, now millis, l limits) {
	r.last, r.samples = min(w.cleared, l.watchFor), r.samples+1
	if w.cleared > 2*l.watchFor { // an outage or old data: the patience that it would buy could not cover the next such wait
		r.last = 0
	}
	seen := sighting{w.longest, now, r.samples}
	if r.longest.forgotten(seen) {
		r.longest = sighting{}
	}
	// Partitions come back from one outage at different polls. That is one wait, not two.
	if began := now - seen.wait; began < r.longest.at-l.interval {
		r.longest.wait = max(r.longest.wait, seen.wait)
		return
	}
	if recurred := min(seen.wait, r.longest.wait); recurred >= r.usual.wait*3/4 || r.usual.forgotten(seen) {
		r.usual = sighting{recurred, now, r.samples}
	}
	if seen.wait >= r.longest.wait*3/4 {
		r.longest = seen
	}
}

// period is the wait to expect, at least one poll.
func (r *rhythm) period(l limits) millis { return max(r.last, r.usual.wait, l.interval) }

// patience is how long data may wait under an unmoved commit.
func (r *rhythm) patience(selfAssigned bool, l limits) millis {
	patience := max(l.stallAfter, 2*r.period(l)+l.interval)
	if !selfAssigned {
		return patience
	}
	// Commits are the only sign of life of such a job, and it may well be a periodic one.
	const enoughSamples = 5
	if r.samples < enoughSamples {
		return max(patience, l.watchFor)
	}
	return max(patience, min(2*r.longest.wait, l.watchFor))
}
