package lagcalc

// sum builds Totals, keeping track of what makes them unknown.
type sum struct {
	Totals
	withdrawn bool
	// pending is true while an age is missing that the greatest should wait for.
	pending bool
	// behind is true if the age is more than commits explain; notDraining if some such part has no CatchUp.
	behind, notDraining bool
}

func (s *sum) add(c counts, partition *PartitionReport) {
	s.Counted = true
	s.Backlog += c.backlog
	s.Expired += c.expired
	s.Unverified += c.unverified
	s.Held += c.held
	s.HeldFor, s.Headroom = max(s.HeldFor, c.heldFor), least(s.Headroom, c.headroom)
	if !partition.Unverified {
		s.MaxAge.Value = max(s.MaxAge.Value, float64(partition.Age))
	}
}

func (s *sum) merge(part *sum) {
	s.withdrawn, s.pending = s.withdrawn || part.withdrawn, s.pending || part.pending
	if !part.Counted {
		return
	}
	s.add(counts{part.Backlog, part.Expired, part.Unverified, part.Held, part.HeldFor, part.Headroom}, &PartitionReport{Age: float32(part.MaxAge.Value)})
	s.ProduceRate, s.ConsumeRate = plus(s.ProduceRate, part.ProduceRate), plus(s.ConsumeRate, part.ConsumeRate)
	if part.CatchUp.Known {
		s.CatchUp = known(max(s.CatchUp.Value, part.CatchUp.Value))
	} else if part.behind {
		s.notDraining = true
	}
}

func (s *sum) totals() Totals {
	if s.withdrawn || !s.Counted {
		return Totals{}
	}
	totals := s.Totals
	if totals.MaxAge.Known = !s.pending; s.pending {
		totals.MaxAge.Value = 0
	}
	if s.notDraining {
		totals.CatchUp = Figure{}
	}
	return totals
}

// plus and least pass over a figure that is not known.
func plus(a, b Figure) Figure { return Figure{Value: a.Value + b.Value, Known: a.Known || b.Known} }

func least(a, b Figure) Figure {
	if !a.Known || b.Known && b.Value < a.Value {
		return b
	}
	return a
}
