package ledger

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
)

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
	// fromOutside says that it was made as no member, as by a tool.
	fromOutside bool
	// reached is the log that it has passed.
	reached tip
}

// Committed notes that a client was told that its commit is stored.
func (p *Partition) Committed(group, client string, offset int64, receipt Receipt, fromOutside bool) {
	l, previous := p.ledger, p.commits[group]
	if previous == nil {
		if l.full(len(l.commits), "the commits of later groups", audit.LostCommit, audit.RewoundCommit, audit.Skipped) {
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
	if p.newDisputes >= maxPasses/4 {
		p.pruneDisputes()
	}
	from, reached := previous.offset, previous.reached
	*previous = commit{
		partition: p, group: group, client: client, offset: offset, receipt: receipt, fromOutside: fromOutside,
	}
	if previous.findSkipped(reached); offset < from {
		l.settle(previous.finding(audit.RewoundCommit, fmt.Sprintf("offset %d was committed after offset %d", offset, from)))
	}
}

func (c *commit) finding(kind audit.Kind, cause string) audit.Finding {
	p := c.partition
	return audit.Finding{Kind: kind, Topic: p.topic, Partition: p.key.Index, Count: 1, Offset: -1, LastOffset: -1,
		Client: c.client, Group: c.group, Cause: cause}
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
	f = c.finding(audit.LostCommit, fmt.Sprintf("the commit of offset %d is gone, leaving %s, as %s/%d lost records: %s",
		c.offset, remains, v.topic, v.key.Index, fate.cause()))
	f.Replicas = fate.had
	return f, true
}

// storedOffset returns what a log says of the group's offset as of the commit's epoch, or -1.
func (c *commit) storedOffset(log Log) int64 {
	if log == nil {
		return -1
	}
	for _, b := range slices.Backward(log.From(0)) {
		if b.LeaderEpoch() > c.receipt.last.epoch || b.IsControl() ||
			b.IsTransactional() && log.Outcome(b.ProducerID(), b.Base) != batch.Committed {
			continue
		}
		for _, r := range slices.Backward(b.StoredRecords()) {
			var key kmsg.OffsetCommitKey
			if key.ReadFrom(r.Key) != nil || key.Version > 1 || key.Group != c.group || key.Topic != c.partition.topic ||
				key.Partition != c.partition.key.Index {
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
