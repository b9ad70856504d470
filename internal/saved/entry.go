// Package saved turns a cluster's durable state into bytes and back, for snapshot files and the data folder.
//
// Both have one format, which docs/saved-state.md describes: a line with its version, and then commits. The first
// commit holds a whole cluster, and each later one what has changed. What a release has written, every later release
// must read. So a new field or kind of entry raises the version, and gets new samples in testdata beside the old ones.
// A folder of an older version must then be written anew before anything is appended to it.
package saved

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"
)

const (
	magic   = "ksim-state "
	version = 1
)

// kind says what an entry holds.
type kind byte

const (
	clusterEntry     kind = 'C'
	topicEntry       kind = 'T'
	topicGoneEntry   kind = 't'
	batchesEntry     kind = 'B'
	replicaEntry     kind = 'R'
	replicaGoneEntry kind = 'r'
	commitEntry      kind = '.'
)

// An entry's header has its kind, the length and the checksum of its body, and its own checksum. The last keeps a
// damaged length from passing for a torn tail.
const (
	lengthAt    = 1
	bodySumAt   = 5
	headerSumAt = 9
	headerSize  = 13
)

const bufferSize = 64 << 10

// pieceSize is about how much is read into one piece of memory, which is freed with the last of its batches.
const pieceSize = 1 << 20

var (
	bigEndian  = binary.BigEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// entryWriter keeps its first error until flush.
type entryWriter struct {
	out    *bufio.Writer
	header [headerSize]byte
	err    error
}

func (w *entryWriter) writeVersion() { _, _ = fmt.Fprintf(w.out, "%s%d\n", magic, version) }

// write takes the body in parts, which it does not join.
func (w *entryWriter) write(k kind, parts ...[]byte) {
	var length int64
	var sum uint32
	for _, part := range parts {
		length, sum = length+int64(len(part)), crc32.Update(sum, castagnoli, part)
	}
	if length > math.MaxUint32 {
		w.err = fmt.Errorf("an entry of %d bytes does not fit the format", length)
		return
	}
	w.header[0] = byte(k)
	bigEndian.PutUint32(w.header[lengthAt:], uint32(length))
	bigEndian.PutUint32(w.header[bodySumAt:], sum)
	bigEndian.PutUint32(w.header[headerSumAt:], crc32.Checksum(w.header[:headerSumAt], castagnoli))
	_, _ = w.out.Write(w.header[:])
	for _, part := range parts {
		_, _ = w.out.Write(part)
	}
}

func (w *entryWriter) flush() error {
	if w.err != nil {
		return w.err
	}
	return w.out.Flush()
}

// errTorn says that the input ends within a commit.
var errTorn = errors.New("it is cut off")

// entry is one that was read, at a position in its file.
type entry struct {
	kind kind
	body []byte
	at   int64
}

// entryReader reads straight into the memory in which the batches stay, as copying them would double an opening's time.
type entryReader struct {
	in       io.Reader
	at, size int64
	// ahead holds the bytes from at on that were read already.
	ahead []byte
}

// peek returns the next n bytes, which the input must have. Small entries share a piece of memory.
func (r *entryReader) peek(n int64) ([]byte, error) {
	if n > int64(len(r.ahead)) {
		size := n + headerSize
		if n < pieceSize/8 {
			size = pieceSize
		}
		piece := make([]byte, min(size, r.size-r.at))
		if _, err := io.ReadFull(r.in, piece[copy(piece, r.ahead):]); err != nil {
			return nil, err
		}
		r.ahead = piece
	}
	return r.ahead[:n:n], nil
}

func (r *entryReader) skip(n int64) { r.ahead, r.at = r.ahead[n:], r.at+n }

func (r *entryReader) readVersion() error {
	const longestLine = 64
	head, err := r.peek(min(longestLine, r.size))
	if err != nil {
		return err
	}
	line, _, _ := strings.Cut(string(head), "\n")
	digits, ours := strings.CutPrefix(line, magic)
	found, badNumber := strconv.Atoi(digits)
	switch {
	case ours && strings.HasSuffix(digits, "\r"):
		return errors.New("its line ends were converted, as for a text file; mark it as binary in .gitattributes")
	case !ours || badNumber != nil || found < 1:
		return errors.New("it is not saved state of ksim")
	case found > version:
		return fmt.Errorf("it has version %d of the format, and this ksim reads up to %d; use a newer ksim",
			found, version)
	}
	r.skip(int64(min(len(line)+1, len(head))))
	return nil
}

// read returns io.EOF between entries, and errTorn within one.
func (r *entryReader) read() (entry, error) {
	switch left := r.size - r.at; {
	case left == 0:
		return entry{}, io.EOF
	case left < headerSize:
		return entry{}, errTorn
	}
	header, err := r.peek(headerSize)
	if err != nil {
		return entry{}, err
	}
	if crc32.Checksum(header[:headerSumAt], castagnoli) != bigEndian.Uint32(header[headerSumAt:]) {
		return entry{}, r.mismatch(headerSize)
	}
	size := headerSize + int64(bigEndian.Uint32(header[lengthAt:]))
	if size > r.size-r.at {
		return entry{}, errTorn
	}
	whole, err := r.peek(size)
	if err != nil {
		return entry{}, err
	}
	e := entry{kind(header[0]), whole[headerSize:], r.at}
	if crc32.Checksum(e.body, castagnoli) != bigEndian.Uint32(header[bodySumAt:]) {
		return entry{}, r.mismatch(size)
	}
	r.skip(size)
	return e, nil
}

// entriesAtOnce is about how many entries readCommits hands over together.
const entriesAtOnce = 4096

// readCommits applies the entries of whole commits in order, and returns where the last one ends. It applies them
// while it reads the next, which saves time for a file of many small commits.
func (r *entryReader) readCommits(apply func(entry) error) (end int64, err error) {
	var applying sync.WaitGroup
	var applyErr error
	var pending, spare []entry
	whole := 0 // how many of pending are in commits that have ended
	handOver := func() {
		if applying.Wait(); applyErr != nil {
			err = applyErr
			return
		}
		entries := pending[:whole]
		pending, spare, whole = spare[:0], pending, 0
		applying.Go(func() {
			for _, e := range entries {
				if err := apply(e); err != nil {
					applyErr = damaged(e.at, err)
					return
				}
			}
		})
	}
	for err == nil {
		var e entry
		if e, err = r.read(); err != nil {
			break
		}
		if pending = append(pending, e); e.kind == commitEntry {
			if whole, end = len(pending), r.at; whole >= entriesAtOnce {
				handOver()
			}
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, errTorn) {
		err = nil
	}
	handOver()
	applying.Wait()
	return end, cmp.Or(applyErr, err)
}

// mismatch tells damage in the next n bytes from the zeros that end a file whose host lost power before it had written
// the last blocks.
func (r *entryReader) mismatch(n int64) error {
	rest := bufio.NewReader(io.MultiReader(bytes.NewReader(r.ahead[n:]), r.in))
	b, err := rest.ReadByte()
	for b == 0 && err == nil {
		if b, err = rest.ReadByte(); errors.Is(err, io.EOF) {
			return errTorn
		}
	}
	return damaged(r.at, errors.New("a checksum does not match"))
}

func damaged(at int64, why error) error { return fmt.Errorf("it is damaged at byte %d: %w", at, why) }
