package saved

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"sort"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/replication"
)

// encoder writes the difference between a state and the one that its output holds.
type encoder struct {
	entryWriter
	cluster []byte
	image   *metadata.Image
	logs    map[node.Key][]*writtenLog
	// live is about the size that the state would have if it were written anew.
	live int64

	body, prefixes []byte
	parts          [][]byte
	runs           []run
	fresh          []*batch.Batch
}

// writtenLog is a replica as the output has it.
type writtenLog struct {
	broker  int32
	batches []*batch.Batch
	bytes   int64
	marks   replication.Marks
	outline replication.Outline
}

// run is some consecutive batches of a replica: those that a broker's log of the partition had at an index before this
// entry or, with fromEntries, the next ones from the entries of batches.
type run struct {
	broker       int32
	index, count int
}

const fromEntries = -1

// swapRunSource turns a run's broker into the file's number for it, and back. There 0 is fromEntries, and -1 broker 0.
func swapRunSource(broker int32) int32 {
	if broker == 0 || broker == fromEntries {
		return fromEntries - broker
	}
	return broker
}

func newEncoder(out io.Writer) *encoder {
	return &encoder{
		entryWriter: entryWriter{out: bufio.NewWriterSize(out, bufferSize)}, image: metadata.NewImage(),
		logs: map[node.Key][]*writtenLog{},
	}
}

// Write writes a snapshot as a file's content.
func Write(out io.Writer, s *core.Snapshot) error { return newEncoder(out).writeSnapshot(s) }

func (e *encoder) writeSnapshot(s *core.Snapshot) error {
	e.writeVersion()
	e.writeMetadata(s)
	for _, d := range s.Disks {
		for _, r := range d.Replicas {
			e.writeReplica(d.Broker, r)
		}
	}
	return e.commit(s.Clock, s.Controller.NextProducerID)
}

// assume takes a snapshot for what the output holds already. The next entry of each log will have its layout.
func (e *encoder) assume(s *core.Snapshot) {
	e.image = s.Controller.Image
	for _, d := range s.Disks {
		for _, r := range d.Replicas {
			batches := r.Log.Batches()
			e.changeLogs(r.Key, func() {
				e.logs[r.Key] = append(e.logs[r.Key],
					&writtenLog{broker: d.Broker, batches: batches, bytes: int64(batch.Size(batches))})
			})
		}
	}
}

func (e *encoder) encodeJSON(value any) []byte {
	text, err := json.Marshal(value)
	e.err = cmp.Or(e.err, err)
	return text
}

// writeMetadata reports whether anything differed.
func (e *encoder) writeMetadata(s *core.Snapshot) (changed bool) {
	if text := e.encodeJSON(describeCluster(s)); !bytes.Equal(text, e.cluster) {
		e.write(clusterEntry, text)
		e.cluster, changed = text, true
	}
	old, image := e.image, s.Controller.Image
	for _, t := range old.Topics() {
		if image.TopicByID(t.ID) == nil {
			e.write(topicGoneEntry, t.ID[:])
		}
	}
	for _, t := range image.Topics() {
		was := old.TopicByID(t.ID)
		if was == nil || !slices.Equal(was.Partitions, t.Partitions) || !maps.Equal(was.Config, t.Config) {
			e.write(topicEntry, e.encodeJSON(describeTopic(t)))
		}
	}
	e.image = image
	return changed || image.Offset != old.Offset
}

// commit makes what was written count.
func (e *encoder) commit(clock core.Clock, nextProducerID int64) error {
	c := counters{
		clock.Date.Unix(), int64(clock.Date.Nanosecond()), clock.Ahead, clock.Lived, e.image.Offset, nextProducerID,
	}
	e.body = appendNumbers(e.body[:0],
		c.dateSeconds, c.dateNanos, int64(c.ahead), int64(c.lived), c.metadataOffset, c.nextProducerID)
	e.write(commitEntry, e.body)
	return e.flush()
}

func appendNumbers(body []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		body = binary.AppendVarint(body, n)
	}
	return body
}

func (e *encoder) beginReplica(broker int32, key node.Key) {
	e.body = appendNumbers(append(e.body[:0], key.TopicID[:]...), int64(key.Index), int64(broker))
}

func (e *encoder) find(broker int32, key node.Key) int {
	return slices.IndexFunc(e.logs[key], func(w *writtenLog) bool { return w.broker == broker })
}

// changeLogs keeps live up to date. It counts the largest replica of a partition, as the others share its batches.
func (e *encoder) changeLogs(key node.Key, change func()) {
	largest := func() (size int64) {
		for _, w := range e.logs[key] {
			size = max(size, w.bytes)
		}
		return size
	}
	e.live -= largest()
	change()
	e.live += largest()
}

// dropReplica reports whether the output had it.
func (e *encoder) dropReplica(broker int32, key node.Key) bool {
	i := e.find(broker, key)
	if i < 0 {
		return false
	}
	e.changeLogs(key, func() {
		if e.logs[key] = slices.Delete(e.logs[key], i, i+1); len(e.logs[key]) == 0 {
			delete(e.logs, key)
		}
	})
	e.beginReplica(broker, key)
	e.write(replicaGoneEntry, e.body)
	return true
}

// writeReplica reports whether anything differed.
func (e *encoder) writeReplica(broker int32, r node.StoredReplica) bool {
	i := e.find(broker, r.Key)
	if i < 0 {
		i, e.logs[r.Key] = len(e.logs[r.Key]), append(e.logs[r.Key], &writtenLog{broker: broker})
	}
	old := e.logs[r.Key][i]
	now := writtenLog{broker: broker, batches: r.Log.Batches(), marks: r.Log.Marks(), outline: r.Log.Outline()}
	e.divide(now.batches, old, e.logs[r.Key])

	var kept run // the batches at its head that it had before
	if len(e.runs) > 0 && e.runs[0].broker == broker {
		kept = e.runs[0]
	}
	onlyGrew := kept.count == len(old.batches) && now.outline == old.outline && old.marks.End > 0
	if onlyGrew && len(now.batches) == kept.count && now.marks == old.marks {
		return false
	}
	now.bytes = old.bytes + int64(batch.Size(now.batches[kept.count:])-
		batch.Size(old.batches[:kept.index])-batch.Size(old.batches[kept.index+kept.count:]))
	e.changeLogs(r.Key, func() { *old = now })

	e.writeBatches(e.fresh)
	clear(e.fresh)
	e.beginReplica(broker, r.Key)
	e.body = appendNumbers(e.body, now.marks.End, now.marks.HighWatermark, now.marks.Modified, int64(len(e.runs)))
	for _, run := range e.runs {
		e.body = appendNumbers(e.body, int64(swapRunSource(run.broker)), int64(run.index), int64(run.count))
	}
	if !onlyGrew {
		e.body = append(e.body, e.encodeJSON(layoutJSON{r.Topic, r.Log.Layout()})...)
	}
	e.write(replicaEntry, e.body)
	return true
}

// divide sets runs to a replica's batches, and fresh to those among them that the output lacks.
func (e *encoder) divide(batches []*batch.Batch, own *writtenLog, all []*writtenLog) {
	e.runs, e.fresh = e.runs[:0], e.fresh[:0]
	for len(batches) > 0 {
		next := own.longestRun(batches)
		for _, other := range all {
			if next.count == 0 && other != own {
				next = other.longestRun(batches)
			}
		}
		if next.count == 0 {
			next, e.fresh = run{fromEntries, 0, 1}, append(e.fresh, batches[0])
		}
		if last := len(e.runs) - 1; next.broker == fromEntries && last >= 0 && e.runs[last].broker == fromEntries {
			e.runs[last].count++
		} else {
			e.runs = append(e.runs, next)
		}
		batches = batches[next.count:]
	}
}

// longestRun finds as many of the first batches as it can.
func (w *writtenLog) longestRun(batches []*batch.Batch) run {
	r := run{broker: w.broker}
	if n := len(w.batches); n == 0 || w.batches[n-1].Last < batches[0].Last {
		return r
	}
	if w.batches[0] != batches[0] {
		r.index = sort.Search(len(w.batches), func(i int) bool { return w.batches[i].Last >= batches[0].Last })
	}
	have := w.batches[r.index:]
	most := min(len(have), len(batches))
	if &have[0] == &batches[0] { // a log only ever appends to its list in place
		r.count = most
	}
	for r.count < most && isSame(have[r.count], batches[r.count]) {
		r.count++
	}
	return r
}

// isSame looks at the bytes too, as each replica compacts a copy of its own.
func isSame(a, b *batch.Batch) bool {
	return a == b || a.Skew == b.Skew && bytes.Equal(a.Bytes, b.Bytes)
}

// damagedFlag marks a batch that the step corrupt has damaged. Its bytes are saved as they were written.
const damagedFlag = 1

// writeBatches gives each entry a count, then the flags, skew and length of each batch, and then their bytes.
func (e *encoder) writeBatches(batches []*batch.Batch) {
	for len(batches) > 0 {
		count, size := 0, 0
		for ; count < len(batches) && size < pieceSize; count++ {
			size += len(batches[count].Bytes)
		}
		e.prefixes, e.parts = appendNumbers(e.prefixes[:0], int64(count)), append(e.parts[:0], nil)
		for _, b := range batches[:count] {
			var flags int64
			if b.IsDamaged() {
				flags = damagedFlag
			}
			e.prefixes = appendNumbers(e.prefixes, flags, int64(b.Skew), int64(len(b.Bytes)))
			e.parts = append(e.parts, b.Whole().Bytes)
		}
		e.parts[0] = e.prefixes
		e.write(batchesEntry, e.parts...)
		clear(e.parts)
		batches = batches[count:]
	}
}
