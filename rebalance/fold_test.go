package rebalance

import (
	"fmt"
	"testing"
	"time"

	"lagscope/collector/snapshot"
)

func TestSilenceTellsHowAMemberWent(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		rhythm, silence, session, poll time.Duration
		// background commits go on while it is silent; with idle, the others stop too.
		background, idle bool
		want             Cause
	}{
		"closed":                      {rhythm: 5 * s, silence: 3 * s, session: 45 * s, poll: 300 * s, want: MemberLeft},
		"killed":                      {rhythm: 5 * s, silence: 48 * s, session: 45 * s, poll: 300 * s, want: SessionTimeout},
		"blocked":                     {rhythm: 5 * s, silence: 303 * s, session: 45 * s, poll: 300 * s, want: MaxPollInterval},
		"blocked, sending no leave":   {rhythm: 5 * s, silence: 346 * s, session: 45 * s, poll: 300 * s, want: MaxPollInterval},
		"blocked, committing behind":  {rhythm: s, silence: 30 * s, session: 10 * s, poll: 30 * s, background: true, want: MaxPollInterval},
		"idle, committing behind":     {rhythm: s, silence: 30 * s, session: 10 * s, poll: 30 * s, background: true, idle: true, want: MemberRemoved},
		"time-outs too close":         {rhythm: s, silence: 10 * s, session: 10 * s, poll: 10 * s, want: MemberRemoved},
		"rhythm as long as a session": {rhythm: 5 * s, silence: 6 * s, session: 6 * s, poll: 300 * s, want: MemberRemoved},
		"fits nothing":                {rhythm: s, silence: 100 * s, session: 45 * s, poll: 300 * s, want: MemberRemoved},
		"the topic went quiet":        {rhythm: s, silence: 45 * s, session: 45 * s, poll: 300 * s, idle: true, want: MemberRemoved},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, OffsetsTopic, StateWatch)
			r.poll(classic(snapshot.Stable, worker("a", 0), worker("b", 1)))
			for offset := range int64(5) {
				r.pass(c.rhythm)
				r.commit(0, 896+offset)
				r.commit(1, 896+offset)
			}
			for n := range int64(c.silence / s) {
				if r.pass(s); !c.idle {
					r.commit(0, 901+n)
				}
				if c.background {
					r.commit(1, 900)
				}
			}
			// The time-outs are known only from the survivor.
			r.write(9, r.now, c.session, c.poll, worker("a", 0, 1))
			got := r.expect(fmt.Sprint(c.want, " b")).Recent[0]
			if *got.Moved != 1 || got.Scope != Eager || c.want.Eviction() && *got.Uncommitted != 100 {
				t.Errorf("%+v", got)
			}
		})
	}
}

func TestAReturningMemberExplainsTheLastOnesEviction(t *testing.T) {
	r := newRig(t, OffsetsTopic, StateWatch)
	r.poll(classic(snapshot.Stable, worker("a", 0)))
	for offset := range int64(5) {
		r.pass(time.Second)
		r.commit(0, offset)
	}
	r.pass(20 * time.Second)
	r.write(4, r.now, 0, 0)
	emptied := r.now
	if r.pass(10 * time.Second); !r.group().EmptiedAt.Equal(emptied) {
		t.Errorf("emptied at %s, want %s", r.group().EmptiedAt, emptied)
	}
	back := worker("a", 0)
	back.ID = "a-2"
	r.write(5, r.now, 10*time.Second, 20*time.Second, back)
	if g := r.expect("max_poll_interval a", "member_joined a"); g.Causes[2] != 1 || !g.EmptiedAt.IsZero() {
		t.Errorf("%+v", g)
	}
}

func TestASlowWatchStillBoundsTheSilence(t *testing.T) {
	r := newRig(t, OffsetsTopic, StateWatch)
	r.poll(classic(snapshot.Stable, worker("a", 0), worker("b", 1)))
	for offset := range int64(10) {
		r.pass(time.Second)
		if r.commit(0, offset); offset < 4 {
			r.commit(1, offset)
		}
	}
	r.Add(Event{Source: StateWatch, Kind: Listed, Group: simGroup, At: r.now.Add(time.Second), After: r.now.Add(-2 * time.Second)})
	r.pass(9 * time.Second) // by now the silence would fit a poll time-out
	r.write(9, r.now, simSession, 15*time.Second, worker("a", 0, 1))
	if got := r.expect("session_timeout b").Recent[0]; got.Seconds != nil {
		t.Errorf("a duration of %v s with no start seen", *got.Seconds)
	}
}

func TestAMemberThatBlocksOnItsFirstBatchIsTimedFromItsJoin(t *testing.T) {
	r := newRig(t, OffsetsTopic, StateWatch)
	r.poll(classic(snapshot.Stable, worker("a", 0)))
	for offset := range int64(5) {
		r.pass(time.Second)
		r.commit(0, offset)
	}
	for generation, name := range []string{"b", "c"} {
		r.pass(simPoll)
		r.write(int32(2*generation+4), r.now, 0, 0)
		r.pass(20 * time.Second)
		r.write(int32(2*generation+5), r.now, simSession, simPoll, worker(name, 0))
	}
	r.expect("max_poll_interval a", "member_joined b", "max_poll_interval b", "member_joined c")
}

func TestWhatBeganBeforeTheExporterShowsButDoesNotCount(t *testing.T) {
	r := newRig(t, OffsetsTopic, StateWatch)
	r.poll(classic(snapshot.PreparingRebalance, worker("a"), worker("b")))
	r.list(snapshot.Classic)
	if r.pass(time.Second); r.group().Open == nil {
		t.Error("a stuck group is not shown as rebalancing")
	}
	r.write(3, r.now, simSession, simPoll, worker("a", 0), worker("b", 1))
	r.describe(classic(snapshot.Stable, worker("a", 0), worker("b", 1)))
	if g := r.expect(); g.Open != nil || g.Generation != 3 {
		t.Errorf("%+v", g)
	}
}

func TestFailuresAreNotRebalances(t *testing.T) {
	settled := func(coordinator int32) *snapshot.Description {
		d := classic(snapshot.Stable, worker("a", 0), worker("b", 1))
		d.Coordinator = coordinator
		return d
	}
	t.Run("a group that the first poll missed", func(t *testing.T) {
		r := newRig(t)
		r.Observe(&snapshot.Cluster{At: r.now, Up: true})
		r.poll(settled(0))
		r.expect()
	})
	t.Run("a coordinator that moves", func(t *testing.T) {
		r := newRig(t, StateWatch)
		r.poll(settled(0))
		r.poll(settled(1))
		r.list(snapshot.Classic) // the old one thaws, and says what it last knew
		r.pass(time.Second)
		r.poll(settled(1))
		r.expect()
	})
	t.Run("a poll that is older than the watch", func(t *testing.T) {
		r := newRig(t, StateWatch)
		r.poll(settled(0))
		r.list(snapshot.Classic)
		r.pass(time.Second)
		r.describe(classic(snapshot.Stable, worker("a", 0, 1)))
		r.pass(time.Second)
		slow := pollOf(r.now, settled(0))
		slow.Duration = 3 * time.Second
		r.Observe(slow)
		r.poll(classic(snapshot.Stable, worker("a", 0, 1)))
		r.expect("member_removed b")
	})
	t.Run("logs that the offsets topic contradicts", func(t *testing.T) {
		r := newRig(t, OffsetsTopic, ClientLog)
		r.poll(settled(0))
		r.log(ClientLog, simGroup, Event{Kind: Departed, Cause: MaxPollInterval, Member: Member{ClientID: "a"}})
		r.log(ClientLog, simGroup, Event{Kind: Synced, Generation: 4, Member: Member{ClientID: "b"}})
		r.expect()
	})
}

func TestCountsGoOnWhileTheOffsetsTopicIsLost(t *testing.T) {
	r := newRig(t, OffsetsTopic, StateWatch)
	r.poll(classic(snapshot.Stable, worker("a", 0, 1)))
	r.list(snapshot.Classic)
	r.pass(time.Second)
	r.describe(classic(snapshot.Stable, worker("a", 0), worker("b", 1)))
	ended := r.now.Add(-time.Millisecond)
	if r.pass(silentRecords / 2); r.group().Total != 0 {
		t.Error("counted while the records could still come")
	}
	r.SetLive(OffsetsTopic, false, r.now)
	r.expect("member_joined b")
	r.SetLive(OffsetsTopic, true, r.now)
	now := r.now
	r.now = ended // the record comes after all
	r.write(5, ended, simSession, simPoll, worker("a", 0), worker("b", 1))
	r.now = now
	if g := r.expect("member_joined b"); g.Generation != 5 {
		t.Errorf("generation %d", g.Generation)
	}
}

func TestCountsGoOnIfNoRecordIsUnderstood(t *testing.T) {
	r := newRig(t, OffsetsTopic)
	r.poll(classic(snapshot.Stable, worker("a", 0, 1)))
	r.poll(classic(snapshot.Stable, worker("a", 0), worker("b", 1)))
	r.expect("member_joined b")
}

func TestANewGroupStartsAtZeroAndADeletedOneGoes(t *testing.T) {
	r := newRig(t, OffsetsTopic, StateWatch)
	r.poll()
	for range 2 {
		r.list(snapshot.Classic)
		if r.pass(time.Second); r.group().Total != 0 {
			t.Errorf("%+v", r.group())
		}
		r.write(1, r.now, simSession, simPoll, worker("a", 0))
		r.describe(classic(snapshot.Stable, worker("a", 0)))
		r.expect("member_joined a")
		r.pass(keepFor + time.Minute)
		if r.poll(); r.group() != nil {
			t.Error("a deleted group is still reported")
		}
	}
}

func TestAStaticRestartIsCountedOnceAndApart(t *testing.T) {
	for _, live := range [][]Source{nil, {OffsetsTopic}} {
		r := newRig(t, live...)
		r.poll(classic(snapshot.Stable, static("a", "1", 0), static("b", "1", 1)))
		if live != nil {
			r.write(7, epoch().Add(-time.Hour), simSession, simPoll, static("a", "2", 0), static("b", "1", 1))
		}
		r.log(ClientLog, simGroup, Event{Kind: Synced, Generation: 7, Member: Member{ClientID: "a"}})
		r.poll(classic(snapshot.Stable, static("a", "2", 0), static("b", "1", 1)))
		if s := r.expect().Static; s.Restarts != 1 || s.Conflicts != 0 {
			t.Errorf("with %v: %+v", live, s)
		}
	}
}

func TestTwoProcessesFightOverAnInstanceID(t *testing.T) {
	r := newRig(t)
	for process := range 1 + contestTakeovers {
		r.poll(classic(snapshot.Stable, static("a", fmt.Sprint(process), 0)))
	}
	r.log(BrokerLog, "", Event{Kind: InstanceFenced, Member: Member{InstanceID: "a"}})
	if s := r.expect().Static; s.Conflicts != 1 || s.Contested != "a" {
		t.Errorf("%+v", s)
	}
}

func TestAStaticMemberThatIsAwayIsShownAndIsNoRebalance(t *testing.T) {
	r := newRig(t, StateWatch)
	r.poll(modern(snapshot.Stable, 4, static("a", "1", 0)))
	away := static("a", "1", 0)
	away.Epoch = awayEpoch
	r.list(snapshot.Consumer)
	r.describe(modern(snapshot.Reconciling, 4, away))
	if g := r.expect(); g.Open != nil || len(g.Static.Absent) != 1 || !g.Static.Absent[0].Certain {
		t.Errorf("%+v %+v", g, g.Static)
	}
	r.describe(modern(snapshot.Empty, 5))
	if g := r.expect("session_timeout a"); len(g.Static.Absent) != 0 {
		t.Errorf("%+v", g.Static)
	}
}

func TestAStaticMembersGoingDoesNotTimeAnEarlierRebalance(t *testing.T) {
	r := newRig(t, StateWatch)
	r.poll(modern(snapshot.Stable, 4, static("a", "1", 0, 1)))
	away := static("b", "1", 1)
	away.Epoch = awayEpoch
	r.list(snapshot.Consumer)
	r.describe(modern(snapshot.Reconciling, 5, static("a", "1", 0), away))
	if got := r.expect("member_joined b").Recent[0]; got.Seconds != nil {
		t.Errorf("%+v", got)
	}
}

func TestAStaticMemberThatStopsCommittingIsShown(t *testing.T) {
	r := newRig(t, OffsetsTopic)
	group := func() *snapshot.Description {
		return classic(snapshot.Stable, static("a", "1", 0), static("b", "1", 1))
	}
	r.poll(group())
	for n := range 20 {
		r.pass(time.Second)
		if r.commit(0, 5); n < 10 {
			r.commit(1, 5)
		}
	}
	r.poll(group())
	if absent := r.group().Static.Absent; len(absent) != 1 || absent[0].Member.InstanceID != "b" || absent[0].Certain {
		t.Errorf("%+v", absent)
	}
	r.commit(1, 5)
	if r.poll(group()); len(r.group().Static.Absent) != 0 {
		t.Errorf("%+v", r.group().Static.Absent)
	}
}

func TestChangingProtocolIsPartOfTheRebalanceThatCausesIt(t *testing.T) {
	r := newRig(t, OffsetsTopic, StateWatch)
	r.poll(classic(snapshot.Stable, worker("a", 0, 1)))
	member := func(m snapshot.Member, epoch int32) {
		m.Epoch = epoch
		r.record(snapshot.Consumer, Event{Kind: MemberWritten, Record: &m})
		r.record(snapshot.Consumer, Event{Kind: AssignmentWritten, Record: &m, Reconciled: true})
	}
	bump := func(epoch int32) {
		r.record(snapshot.Consumer, Event{Kind: EpochBumped, Generation: epoch})
		r.record(snapshot.Consumer, Event{Kind: TargetWritten, Generation: epoch})
	}
	r.record(snapshot.Classic, Event{Kind: GroupDeleted})
	bump(6)
	member(worker("a", 0, 1), 6)
	member(worker("b"), 0)
	bump(7)
	r.pass(time.Second)
	member(worker("a", 0), 7)
	member(worker("b", 1), 7)
	r.expect("member_joined b")

	r.record(snapshot.Consumer, Event{Kind: MemberDeleted, Member: Member{ID: "a-1"}})
	r.record(snapshot.Consumer, Event{Kind: MemberDeleted, Member: Member{ID: "b-1"}})
	r.record(snapshot.Consumer, Event{Kind: GroupDeleted})
	r.write(7, r.now, simSession, simPoll, worker("a", 0))
	r.pass(time.Second)
	r.write(8, r.now, simSession, simPoll, worker("a", 0, 1))
	r.expect("member_joined b", "member_removed b")
}

func TestALineWithoutGroupZoneOrTimeFindsItsRebalance(t *testing.T) {
	for name, stamp := range map[string]func(time.Time) time.Time{
		"no time":      func(time.Time) time.Time { return time.Time{} },
		"another zone": func(at time.Time) time.Time { return at.Add(-5*time.Hour - 45*time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, OffsetsTopic, StateWatch, ClientLog)
			other := classic(snapshot.Stable, worker("rdkafka", 0))
			other.Name = "other"
			r.poll(classic(snapshot.Stable, worker("a", 0), worker("rdkafka", 1)), other)
			for _, client := range []string{"rdkafka", "stranger"} {
				r.Add(Event{
					Source: ClientLog, Kind: Departed, Cause: MaxPollInterval, Member: Member{ClientID: client},
					At: stamp(r.now), NoZone: true, Received: r.now, Evidence: Evidence{client + ".log", 7},
				})
			}
			r.pass(2 * time.Second)
			r.write(3, r.now, simSession, simPoll, worker("a", 0, 1))
			g := r.expect("max_poll_interval rdkafka")
			if got := g.Recent[0]; got.Basis != Logged || got.Evidence[0] != (Evidence{"rdkafka.log", 7}) || g.Causes[2] != 1 || r.Report().Unplaced != 1 {
				t.Errorf("%+v, %d unplaced", got, r.Report().Unplaced)
			}
		})
	}
}

func TestOneLineIsEnoughOffline(t *testing.T) {
	for want, e := range map[Cause]Event{
		MaxPollInterval: {Kind: Departed, Cause: MaxPollInterval},
		MemberJoined:    {Kind: Arrived},
		Fenced:          {Kind: InstanceFenced},
		Unknown:         {Kind: Synced, Generation: 3},
		"":              {Kind: CoordinatorLost},
	} {
		f := NewOffline()
		e.Source = ClientLog
		f.Add(e)
		if got := f.Flush(); want == "" && len(got) != 0 || want != "" && (len(got) != 1 || got[0].Cause != want) {
			t.Errorf("want %q, got %+v", want, got)
		}
	}
}

func TestFloodsAreBoundedAndExpire(t *testing.T) {
	r := newRig(t, ClientLog)
	for n := range 2 * MaxLogGroups {
		r.log(ClientLog, fmt.Sprint("invented-", n), Event{Kind: Arrived})
	}
	if report := r.Report(); len(report.Groups) != MaxLogGroups || report.Refused != MaxLogGroups {
		t.Fatalf("%d groups, %d refused", len(report.Groups), report.Refused)
	}
	for generation := range int32(2 * MaxGroupHistory) {
		for n := range 1 + MaxHistory/MaxGroupHistory {
			r.log(BrokerLog, fmt.Sprint("invented-", n), Event{Kind: Synced, Generation: generation + 1})
		}
		if r.now = r.now.Add(time.Second); generation%50 == 0 {
			r.Advance(r.now)
		}
	}
	for range 20 {
		r.now = r.now.Add(time.Minute)
		r.Advance(r.now)
	}
	if report := r.Report(); len(report.History("")) > MaxHistory || len(report.History("")) < trimmedHistory || report.Group("invented-1").Total < 2*MaxGroupHistory {
		t.Errorf("%d in the history, %d counted", len(report.History("")), report.Group("invented-1").Total)
	}
	r.Advance(r.now.Add(logGroupAge))
	if r.poll(); len(r.Report().Groups) != 0 || r.accounts != 0 || r.remembered != 0 {
		t.Errorf("%d groups, %d accounts and %d rebalances are left", len(r.Report().Groups), r.accounts, r.remembered)
	}
}

func TestACommitCostsNoAllocation(t *testing.T) {
	r := newRig(t, OffsetsTopic)
	r.poll(classic(snapshot.Stable, worker("a", 0)))
	c, topics := Commit{Group: []byte(simGroup), Partition: 3, At: r.now.UnixMilli()}, [][]byte{[]byte("x"), []byte("y")}
	allocations := testing.AllocsPerRun(100, func() {
		for _, c.Topic = range topics {
			r.Commit(c)
		}
	})
	if r.poll(classic(snapshot.Stable, worker("a", 0))); allocations != 0 || r.group().LastCommit.UnixMilli() != c.At {
		t.Errorf("%v allocations; last commit at %s", allocations, r.group().LastCommit)
	}
}
