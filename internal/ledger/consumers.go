package ledger

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
)

// Read notes that consecutive batches of a log have reached a client.
func (p *Partition) Read(client string, batches []*batch.Batch) {
	l, read := p.ledger, p.readBy[client]
	if read == nil && !l.full(l.readers, "what later consumers read") {
		read = new(spans[struct{}])
		put(&p.readBy, client, read)
		l.readers++
	}
	for len(batches) > 0 {
		epoch, n := batches[0].LeaderEpoch(), len(batches)
		if batches[n-1].LeaderEpoch() != epoch {
			n = slices.IndexFunc(batches, func(b *batch.Batch) bool { return b.LeaderEpoch() != epoch })
		}
		s := stretch{epoch, batches[0].Base, batches[n-1].Last + 1}
		p.fetched.keep(p, s, struct{}{}, "the oldest reads")
		if read != nil {
			read.keep(p, s, struct{}{}, "the oldest reads")
		}
		batches = batches[n:]
	}
}

// Receipt marks how far a partition of __consumer_offsets was committed when its leader answered.
type Receipt struct{ last place }

// Receipt returns the mark for a log whose high watermark is end.
func (p *Partition) Receipt(log Log, end int64) Receipt {
	return Receipt{place{p, stretch{p.tipAt(log, end).epochAt(end - 1), end - 1, end}}}
}

// commit is a group's latest acknowledged commit of one partition.
type commit struct {
	partition     *Partition
	group, client string
	offset        int64
	receipt       Receipt
}

// Committed notes that a client was told that its commit is stored.
func (p *Partition) Committed(group, client string, offset int64, receipt Receipt) {
	l, previous := p.ledger, p.commits[group]
	if previous == nil {
		if l.full(len(l.commits), "the commits of later groups") {
			return
		}
		previous = &commit{offset: -1}
		l.commits = append(l.commits, previous)
		put(&p.commits, group, previous)
	} else if previous.receipt.last.epoch != receipt.last.epoch {
		if f, lost := previous.judge(); lost {
			l.settle(f)
		}
	}
	from := previous.offset
	*previous = commit{p, group, client, offset, receipt}
	if offset > from {
		previous.findSkipped(from)
	} else if offset < from {
		l.settle(previous.finding(audit.RewoundCommit, fmt.Sprintf("offset %d was committed after offset %d", offset, from)))
	}
}

func (c *commit) finding(kind audit.Kind, cause string) audit.Finding {
	p := c.partition
	return audit.Finding{Kind: kind, Topic: p.topic, Partition: p.key.Index, Count: 1, Offset: -1, LastOffset: -1, Client: c.client, Group: c.group, Cause: cause}
}

// findSkipped goes by the batches in the log, so that markers, and deleted and aborted records, do not count.
func (c *commit) findSkipped(from int64) {
	p := c.partition
	log := p.view().log
	if log == nil {
		return
	}
	from = max(from, log.Start())
	var skipped spans[struct{}]
	for _, b := range log.From(from) {
		if b.Base >= c.offset {
			break
		}
		if !b.IsControl() && !log.Aborted(b) {
			for _, s := range p.fetched.missing(stretch{b.LeaderEpoch(), b.Base, b.Last + 1}.within(from, c.offset)) {
				skipped.add(s, struct{}{})
			}
		}
	}
	for _, s := range skipped {
		c.noteSkipped(s.stretch)
	}
}

// noteSkipped counts a record once for each group, however often the group goes back.
func (c *commit) noteSkipped(s stretch) {
	p := c.partition
	if p.skippedBy[c.group] == nil {
		put(&p.skippedBy, c.group, new(spans[struct{}]))
	}
	known := p.skippedBy[c.group]
	for _, fresh := range known.missing(s) {
		f := p.finding(audit.Skipped, fresh)
		f.Client, f.Group, f.Cause = c.client, c.group, "a commit went past them before any client had fetched them"
		p.ledger.settle(f)
	}
	known.keep(p, s, struct{}{}, "the oldest skipped records, which it may now count again")
}

// judge reads __consumer_offsets only if that has lost something from before the commit's answer.
func (c *commit) judge() (f audit.Finding, lost bool) {
	last := c.receipt.last
	v := last.view()
	if c.partition.gone || v.keeps(last.stretch) {
		return f, false
	}
	left, remains := c.storedOffset(v.log), "none"
	if left == c.offset {
		return f, false
	}
	if left >= 0 {
		remains = fmt.Sprint("offset ", left)
	}
	fate := v.fateOf(last.stretch)
	f = c.finding(audit.LostCommit, fmt.Sprintf("the commit of offset %d is gone, leaving %s, as %s/%d lost records: %s", c.offset, remains, v.topic, v.key.Index, fate.cause()))
	f.Replicas = fate.had
	return f, true
}

// storedOffset returns what a log says of the group's offset as of the commit's epoch, or -1.
func (c *commit) storedOffset(log Log) int64 {
	if log == nil {
		return -1
	}
	for _, b := range slices.Backward(log.From(0)) {
		if b.LeaderEpoch() > c.receipt.last.epoch || b.IsControl() || b.IsTransactional() && log.Outcome(b.ProducerID(), b.Base) != batch.Committed {
			continue
		}
		for _, r := range slices.Backward(b.StoredRecords()) {
			var key kmsg.OffsetCommitKey
			if key.ReadFrom(r.Key) != nil || key.Version > 1 || key.Group != c.group || key.Topic != c.partition.topic || key.Partition != c.partition.key.Index {
				continue
			}
			var value kmsg.OffsetCommitValue
			if value.ReadFrom(r.Value) != nil {
				return -1 // a tombstone
			}
			return value.Offset
		}
	}
	return -1
}
