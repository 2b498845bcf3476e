package rebalance

import (
	"math"
	"time"

	"lagscope/collector/snapshot"
)

const (
	// tick is the resolution of a mark.
	tick = 100 * time.Millisecond
	// maxPartitions is far above any real topic, and bounds what one record can allocate.
	maxPartitions = 1 << 17
	// keepCommits is how long a topic's marks outlive its last commit.
	keepCommits = 2 * time.Hour
)

// mark is the last commit on one partition. There is one for every
// group-partition in the cluster, so it is kept to 16 bytes.
type mark struct {
	offset int64
	// at is in ticks since the fold's origin; zero if there was no commit.
	at uint32
	// rhythm is the longest recent gap between commits; zero before the second one.
	rhythm uint16
	// stalled is for how long commits have repeated the offset.
	stalled uint16
}

type topicMarks struct {
	name  string
	marks []mark
	at    uint32
}

func ticks(n uint32) uint16 { return uint16(min(n, math.MaxUint16)) }

func (m *mark) commit(offset int64, at uint32) {
	if m.at > 0 {
		if at < m.at {
			return
		}
		gap := at - m.at
		m.rhythm = max(ticks(gap), m.rhythm/2, 1)
		m.stalled = ticks(uint32(m.stalled) + gap)
		if offset != m.offset {
			m.stalled = 0
		}
	}
	m.offset, m.at = offset, at
}

// Commit takes a commit from the offsets topic. It allocates only for a partition's first.
func (f *Fold) Commit(c Commit) {
	// A commit request makes a run of records with the same group and topic.
	if f.committer == nil || f.committer.name != string(c.Group) {
		if f.committer, f.committed = f.groups[string(c.Group)], nil; f.committer == nil {
			return
		}
	}
	if f.committed == nil || f.committed.name != string(c.Topic) {
		if f.committed = f.committer.commits[string(c.Topic)]; f.committed == nil {
			f.committed = f.committer.addMarks(string(c.Topic))
		}
	}
	f.committer.lastCommit = max(f.committer.lastCommit, c.At)
	f.committed.commit(c.Partition, c.Offset, f.toTicks(c.At))
}

func (g *group) addMarks(topic string) *topicMarks {
	t := &topicMarks{name: topic}
	if known := g.fold.cluster.Topic(topic); known != nil {
		t.name, t.marks = known.Name, make([]mark, 0, min(len(known.Partitions), 1024))
	}
	if g.commits == nil {
		g.commits = map[string]*topicMarks{}
	}
	g.commits[t.name] = t
	return t
}

func (t *topicMarks) commit(partition int32, offset int64, at uint32) {
	if partition < 0 || partition >= maxPartitions {
		return
	}
	for int(partition) >= len(t.marks) {
		t.marks = append(t.marks, mark{})
	}
	t.marks[partition].commit(offset, at)
	t.at = max(t.at, at)
}

func (f *Fold) toTicks(milliseconds int64) uint32 {
	return uint32(min(max((milliseconds-f.originMillis)/tick.Milliseconds(), 1), math.MaxUint32))
}

func (f *Fold) fromTicks(at uint32) time.Time {
	return time.UnixMilli(f.originMillis + int64(at)*tick.Milliseconds())
}

func (g *group) markOf(topic string, partition int32) mark {
	if t := g.commits[topic]; t != nil && partition >= 0 && int(partition) < len(t.marks) {
		return t.marks[partition]
	}
	return mark{}
}

// activity is how a member has been committing.
type activity struct {
	// committed is its last commit, and moved the last that changed an offset.
	committed, moved time.Time
	// rhythm is the longest that it has lately gone between commits; zero if it has none.
	rhythm time.Duration
}

// steady reports whether the member commits even when there is nothing new.
func (a activity) steady() bool { return a.moved.Before(a.committed) }

func (g *group) activityOf(member *snapshot.Member) (a activity) {
	for _, topic := range member.Assignment {
		for _, number := range topic.Partitions {
			m := g.markOf(topic.Topic, number)
			if m.at == 0 {
				continue
			}
			a.committed = later(a.committed, g.fold.fromTicks(m.at))
			a.moved = later(a.moved, g.fold.fromTicks(m.at-min(uint32(m.stalled), m.at)))
			if rhythm := time.Duration(m.rhythm) * tick; rhythm > 0 && (a.rhythm == 0 || rhythm < a.rhythm) {
				a.rhythm = rhythm
			}
		}
	}
	return a
}

func (g *group) expireCommits() {
	for name, t := range g.commits {
		if g.fold.now.Sub(g.fold.fromTicks(t.at)) > keepCommits {
			delete(g.commits, name)
		}
	}
}
