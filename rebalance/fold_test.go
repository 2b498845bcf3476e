package rebalance

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"lagscope/collector/snapshot"
)

// rig drives a fold by hand.
type rig struct {
	*Fold
	t      *testing.T
	now    time.Time
	offset int64
}

func newRig(t *testing.T, live ...Source) *rig {
	r := &rig{Fold: New(epoch()), t: t, now: epoch()}
	for _, source := range live {
		r.SetLive(source, true, r.now)
	}
	return r
}

func worker(name string, partitions ...int32) snapshot.Member {
	return snapshot.Member{
		ID: name + "-1", ClientID: name, Subscription: []string{simTopic},
		Assignment: []snapshot.TopicPartitions{{Topic: simTopic, Partitions: partitions}},
	}
}

func static(name, process string, partitions ...int32) snapshot.Member {
	m := worker(name, partitions...)
	m.ID, m.InstanceID, m.Host = name+"-"+process, name, "10.0.0.1"
	return m
}

func classic(state string, members ...snapshot.Member) *snapshot.Description {
	return &snapshot.Description{
		Name: simGroup, Type: snapshot.Classic, State: state, Assignor: "range", Epoch: snapshot.NoEpoch,
		Members: members, AssignmentKnown: state == snapshot.Stable || state == snapshot.Empty,
	}
}

func modern(state string, epoch int32, members ...snapshot.Member) *snapshot.Description {
	d := classic(state, members...)
	d.Type, d.Epoch, d.AssignmentEpoch, d.AssignmentKnown = snapshot.Consumer, epoch, epoch, true
	for i := range d.Members {
		if d.Members[i].Epoch == 0 {
			d.Members[i].Epoch = epoch
		}
	}
	return d
}

func (r *rig) pass(d time.Duration) {
	for until := r.now.Add(d); r.now.Before(until); {
		r.now = r.now.Add(100 * time.Millisecond)
		for _, q := range r.Advance(r.now).Questions {
			var records int64
			for _, p := range q.Positions {
				records += 1000 - p.Offset
			}
			r.Answer(q, &records, 0)
		}
	}
}

func (r *rig) poll(groups ...*snapshot.Description) {
	r.Observe(pollOf(r.now, groups...))
	r.pass(time.Second)
}

func (r *rig) list(kind snapshot.GroupType) {
	r.Add(Event{Source: StateWatch, Kind: Listed, Group: simGroup, Type: kind, At: r.now, After: r.now.Add(-200 * time.Millisecond)})
}

func (r *rig) describe(d *snapshot.Description) {
	d.At = r.now
	r.Add(Event{Source: StateWatch, Kind: Described, Group: simGroup, Description: d, At: r.now, After: r.now.Add(-200 * time.Millisecond)})
}

func (r *rig) record(kind snapshot.GroupType, e Event) {
	e.Source, e.Group, e.Type, e.At, e.Offset = OffsetsTopic, simGroup, kind, r.now, r.offset
	r.offset++
	r.Add(e)
}

// write is a classic group's record, whose state began at a moment.
func (r *rig) write(generation int32, since time.Time, session, poll time.Duration, members ...snapshot.Member) {
	e := Event{Kind: GenerationWritten, After: since, Description: classic(snapshot.Stable, members...)}
	e.Description.Epoch, e.Description.Coordinator, e.Description.At = generation, -1, r.now
	for i := range members {
		e.Timeouts = append(e.Timeouts, Timeouts{identify(&members[i]), session, poll})
	}
	r.record(snapshot.Classic, e)
}

func (r *rig) commit(partition int32, offset int64) {
	r.Commit(Commit{[]byte(simGroup), []byte(simTopic), partition, offset, r.now.UnixMilli()})
}

func (r *rig) log(source Source, group string, e Event) {
	e.Source, e.Group, e.At, e.Evidence = source, group, r.now, Evidence{string(source), 1}
	r.Add(e)
}

func (r *rig) group() *Group { return r.Report().Group(simGroup) }

// expect lets the causes settle, and compares the history as "cause client".
func (r *rig) expect(want ...string) *Group {
	r.t.Helper()
	r.pass(maxSettleDelay + recordsDelay + time.Second)
	g := r.group()
	var got []string
	for _, b := range g.Recent {
		got = append(got, fmt.Sprint(b.Cause, " ", b.ClientID))
	}
	if !reflect.DeepEqual(got, want) || int(g.Total) != len(want) {
		r.t.Errorf("counted %d: %q, want %q", g.Total, got, want)
	}
	return g
}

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
	ended := r.now
	r.expect()
	r.SetLive(OffsetsTopic, false, r.now)
	r.expect("member_joined b")
	r.SetLive(OffsetsTopic, true, r.now)
	now := r.now
	r.now = ended // the record comes after all
	r.write(5, ended, simSession, simPoll, worker("a", 0), worker("b", 1))
	r.now = now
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
	if report := r.Report(); len(report.History("")) != MaxHistory || report.Group("invented-1").Total < 2*MaxGroupHistory {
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
