package rebalance

import (
	"testing"
	"time"
)

func TestAnotherMembersTimeOutDoesNotMakeItTheCulprit(t *testing.T) {
	r := newRig(t, OffsetsTopic)
	stays, goes := static("a", "1", 0), static("b", "1", 1)
	r.pass(time.Second)
	r.poll(classic("Stable", stays, goes))
	r.log(ClientLog, simGroup, Event{Kind: Departed, Cause: SessionTimeout, Member: Member{ClientID: "a"}})
	r.pass(3 * time.Second)
	r.log(BrokerLog, simGroup, Event{Kind: Started, Generation: 5, Cause: SessionTimeout, Member: Member{ID: goes.ID}})
	r.log(BrokerLog, simGroup, Event{Kind: Synced, Generation: 5})
	r.write(5, r.now, 6*time.Second, time.Minute, static("a", "1", 0, 1))
	r.expect("session_timeout b")
}
