package readers

import (
	"slices"

	"github.com/ksim/ksim/internal/retries"
)

// Run is one consumer's reading of a partition on one connection.
type Run struct {
	Line *Line
	// Began is when it first asked, whether or not there were records.
	Began int64
	// It began at the offset first, and stands at next.
	first, next int64
	// asked is when it last asked, and lookedUp when its connection last asked where the log starts or ends.
	asked, lookedUp int64
	// scene is nil until it has asked while some group wants the partition.
	scene *scene
	// chances are those of the groups that wanted the partition when it began.
	chances []chance
	// accompanied says that another which may be a member's has been under way at its broker at the same time.
	accompanied bool
	// committed says that a commit has rested on it.
	committed bool

	// What follows is evidence that it is no member's. See Reader.Suspicion.

	// placing has told it where to begin, if any has. earlier are those that came before that.
	placing *placing
	earlier []*placing
	// arrived is the latest that can be the start of its client.
	arrived *arrival
	// newcomer is when a client arrived that may have asked where the log starts or ends, and begun this run there.
	newcomer int64
	// beside are the runs that were under way at its broker, if it is not plainly the member's.
	beside []neighbour
	// These are those of the scene when it began.
	expected int
	assigned int64
	// atEnd says that it began where the log was said to end. resets says that its connection had asked only that.
	atEnd, resets bool
	// strays says that it was fetched together with a partition that no group wants.
	strays bool
	// follows says that it goes on from a run that was no member's, or may have been none's.
	follows bool
}

// chance is how a group stood when a run began.
type chance struct {
	*Suitor
	// tenure is nil if no member had the partition.
	tenure *tenure
	looked bool
	// foreign says that the member is another program.
	foreign bool
	// borrowed says that the connection was in use for a member of another group, which is still there.
	borrowed bool
}

// neighbour is what a run keeps of another, so that runs form no chain.
type neighbour struct {
	*retries.Connection
	began     int64
	committed bool
	chances   []chance
}

// Position is where a fetch asks for records.
type Position struct {
	Partition
	Offset int64
}

// Fetches notes a request for records. One that is incremental adds to those before it.
func (l *Line) Fetches(positions []Position, incremental bool) {
	l.fetched, l.strays = l.now(), l.strays && incremental
	if l.suitors != l.book.suitors { // a session goes on with the partitions that it does not name
		l.suitors = l.book.suitors
		for key, run := range l.runs {
			run.enter(l.book.scenes[key])
		}
	}
	for _, at := range positions {
		if l.asks(at).scene == nil {
			l.strays = true
		}
	}
	for i := 0; l.strays && i < len(positions); i++ {
		if run := l.runs[sceneKey{positions[i].Partition, l.Client}]; run.scene != nil {
			run.strays = true
		}
	}
}

// Run returns the run to which an answer from an offset on belongs.
func (l *Line) Run(at Position) *Run {
	if run := l.runs[sceneKey{at.Partition, l.Client}]; run != nil {
		return run
	}
	return l.asks(at)
}

// Got notes that the records below an offset have reached it.
func (r *Run) Got(end int64) { r.next = end }

// Committed notes that a commit rests on it.
func (r *Run) Committed() { r.committed = true }

func (l *Line) asks(at Position) *Run {
	key, now := sceneKey{at.Partition, l.Client}, l.now()
	run := l.runs[key]
	if run != nil && run.scene != nil && at.Offset == run.next && run.lookedUp < run.asked {
		run.asked = now
		return run
	}
	sc := l.book.scenes[key]
	if run == nil || sc != nil && run.mayBeTakenOver(sc, at.Offset) {
		before := run
		run = &Run{Line: l, Began: now, first: at.Offset}
		if put(&l.runs, key, run); sc != nil {
			run.begin(sc, before)
		}
	}
	run.enter(sc)
	run.next, run.asked = at.Offset, now
	return run
}

func (r *Run) enter(sc *scene) {
	if sc != nil && r.scene == nil {
		if r.scene, sc.runs = sc, append(sc.runs, r); len(sc.runs) > maxRecent {
			sc.runs = slices.Delete(sc.runs, 0, maxRecent/2)
		}
	}
}

// mayBeTakenOver reports whether a group that has come since may now be using the connection. Some libraries let
// several consumers share a client, and a consumer can join a group late.
func (r *Run) mayBeTakenOver(sc *scene, offset int64) bool {
	return (offset != r.next || r.lookedUp > r.asked) && slices.ContainsFunc(sc.suitors, func(s *Suitor) bool {
		return s.Since > r.Began || s.tenure != nil && s.tenure.began > r.Began && r.chance(s.crew).tenure == nil
	})
}

// isStillInUse leaves out the libraries that let consumers share a connection, which ask for both ends of a log.
func (r *Run) isStillInUse(now int64) bool {
	isThere := func(c chance) bool { return c.tenure != nil && c.tenure.Covers(now) }
	return !r.Line.knowsBothEnds() && slices.ContainsFunc(r.chances, isThere)
}

func (r *Run) chance(cr *crew) chance {
	if i := slices.IndexFunc(r.chances, func(c chance) bool { return c.crew == cr }); i >= 0 {
		return r.chances[i]
	}
	return chance{}
}

// BeganAtEnd reports whether it began at an offset because the log was said to end there, and no member was told it.
func (r *Run) BeganAtEnd(offset int64) bool {
	return r.first == offset && r.atEnd && r.placing == nil && r.assigned > 0
}

// MayResume reports whether it can be the same consumer's as a run that had got to where it begins.
func (r *Run) MayResume(other *Run) bool {
	stoppedEarly := r.atEnd && other.Line.fetched < r.assigned && !other.IsMembers()
	return other.Line != r.Line && !other.Line.Beside(r.Line.Connection) && !r.resets && !stoppedEarly
}

// IsApartFrom reports whether the two are plainly different consumers'. One that has a place does not ask for another.
func (r *Run) IsApartFrom(other *Run) bool {
	asksAgain := r.resets && r.Line != other.Line && r.assigned == other.assigned && r.assigned > 0
	return asksAgain || r.Line.Beside(other.Line.Connection)
}

// IsMembers reports whether nothing speaks against its being a group's.
func (r *Run) IsMembers() bool {
	return slices.ContainsFunc(r.chances, func(c chance) bool {
		return c.looked || c.inherited || c.tenure != nil && r.suspicion(c) == ""
	})
}
