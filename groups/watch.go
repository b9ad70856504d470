package groups

import (
	"maps"
	"slices"
)

// Watch reports every committed offset as of the high watermark, and from then on each change of one,
// with nil for a deletion. A move of the high watermark is noticed by CatchUp, if not before.
func (c *Coordinator) Watch(changed func(group string, p Partition, value Offset)) {
	committed := c.visible()
	for _, group := range slices.Sorted(maps.Keys(committed.offsets)) {
		for _, p := range committed.offsets[group].Partitions() {
			changed(group, p, committed.offsets[group][p])
		}
	}
	committed.watch = changed
}

// CatchUp takes in a move of the high watermark.
func (c *Coordinator) CatchUp() { c.visible() }

func (l *logState) changed(group string, p Partition, value Offset) {
	if l.watch != nil {
		l.watch(group, p, value)
	}
}
