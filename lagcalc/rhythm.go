package lagcalc

// rhythm is how long a group usually lets data wait before its commit moves.
// A long wait counts once it has recurred, so that one outage does not teach
// the tracker to put up with the next.
type rhythm struct {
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

func (r *rhythm) observe(wait, now millis) {
	r.last, r.samples = wait, r.samples+1
	seen := sighting{wait, now, r.samples}
	if r.longest.forgotten(seen) {
		r.longest = sighting{}
	}
	if recurred := min(wait, r.longest.wait); recurred >= r.usual.wait*3/4 || r.usual.forgotten(seen) {
		r.usual = sighting{recurred, now, r.samples}
	}
	if wait >= r.longest.wait*3/4 {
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
