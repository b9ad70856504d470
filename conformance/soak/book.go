//go:build clients

package main

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
)

const (
	recordBytes = 1000
	perBatch    = 5
	// idFormat begins each value, with its producer and its number.
	idFormat = "%d:%d:"
	// lastValue follows the last record of each partition, and tells a reader that it has seen all.
	lastValue = "last"
)

// fate is what a producer was told about a record.
type fate uint8

const (
	unanswered fate = iota // or given up
	stored                 // acknowledged, and committed if in a transaction
	aborted                // acknowledged in a transaction that was aborted
	undecided              // acknowledged in a transaction whose end failed
)

// entry is all that the clients know of a record.
type entry struct {
	fate fate
	// reads counts by reader. The witness reads each offset once, so its count is that of the copies.
	reads [readers]uint16
}

// book is the clients' own record of the topic events. It takes nothing from the cluster but their results.
type book struct {
	mu      sync.Mutex
	entries [producers][]entry
	// reached is the highest record number that each reader has had from each producer on each partition.
	reached [producers][readers * partitions]int
	ended   [readers * partitions]bool
	strange int // records that no producer sent
	// reordered counts the records whose first copy the witness found behind a later one of their producer.
	reordered int
}

// batch is records of one producer for one partition.
type batch struct {
	producer, first int
	partition       int32
}

func (b batch) values() (values [][]byte) {
	for i := range perBatch {
		value := bytes.Repeat([]byte{'_'}, recordBytes)
		copy(value, fmt.Sprintf(idFormat, b.producer, b.first+i))
		values = append(values, value)
	}
	return values
}

func (b *book) next(producer int) batch {
	b.mu.Lock()
	defer b.mu.Unlock()
	first := len(b.entries[producer])
	b.entries[producer] = append(b.entries[producer], make([]entry, perBatch)...)
	return batch{producer, first, int32(first / perBatch / writers[producer].stay % partitions)}
}

func (b *book) told(of batch, f fate) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range perBatch {
		b.entries[of.producer][of.first+i].fate = f
	}
}

// identify finds a value's entry, or nil.
func (b *book) identify(value []byte) (e *entry, producer, number int) {
	_, err := fmt.Sscanf(string(value[:min(len(value), 20)]), idFormat, &producer, &number)
	if err != nil || uint(producer) >= producers || uint(number) >= uint(len(b.entries[producer])) {
		return nil, 0, 0
	}
	return &b.entries[producer][number], producer, number
}

// acknowledged is told for one record, of a producer that does not wait for its batches.
func (b *book) acknowledged(value []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e, _, _ := b.identify(value)
	e.fate = stored
}

func (b *book) read(reader int, partition int32, value []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	place := reader*partitions + int(partition)
	switch e, producer, number := b.identify(value); {
	case string(value) == lastValue:
		b.ended[place] = true
	case e == nil:
		b.strange++
	default:
		if reader == witness && e.reads[witness] == 0 && number < b.reached[producer][place] {
			b.reordered++
		}
		e.reads[reader]++
		b.reached[producer][place] = max(b.reached[producer][place], number)
	}
}

// progress returns how many records a producer has sent, and how far the slowest reader is behind it.
func (b *book) progress(producer int) (sent, backlog int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	sent = len(b.entries[producer])
	return sent, sent - slices.Min(b.reached[producer][:])
}

func (b *book) allRead() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return !slices.Contains(b.ended[:], false)
}

// tally counts the book's records.
type tally struct {
	acknowledged, unanswered, lost, duplicated, reordered int
	// missed were read by the witness and not by some group. Phantoms were read, but aborted or never sent.
	missed, phantoms int
	// broken are lost with acks=all, or duplicated with idempotence.
	broken int
}

func (b *book) tally() tally {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := tally{phantoms: b.strange, reordered: b.reordered}
	for producer, entries := range b.entries {
		for _, e := range entries {
			t.add(e, writers[producer].promise)
		}
	}
	return t
}

func (t *tally) add(e entry, p promise) {
	copies := int(e.reads[witness])
	if e.fate == unanswered {
		t.unanswered++
	} else {
		t.acknowledged++
	}
	lost := e.fate == stored && copies == 0
	if lost {
		t.lost++
	}
	t.duplicated += max(0, copies-1)
	if lost && p >= atLeastOnce || copies > 1 && p == exactlyOnce {
		t.broken++
	}
	if e.fate == aborted && slices.Max(e.reads[kafkaGoGroup+1:]) > 0 {
		t.phantoms++
	} else if copies > 0 && slices.Contains(e.reads[:], 0) {
		t.missed++
	}
}
