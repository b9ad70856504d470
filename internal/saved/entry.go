// Package saved turns a cluster's durable state into bytes and back, for snapshot files and the data folder.
//
// Both have one format, which docs/saved-state.md describes: a line with its version, and then commits. The first
// commit holds a whole cluster, and each later one what has changed. What a release has written, every later release
// must read. So a new field or kind of entry raises the version, and gets new samples in testdata beside the old ones.
// A folder of an older version must then be written anew before anything is appended to it.
package saved

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strconv"
	"strings"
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

type entryReader struct {
	in       *bufio.Reader
	at, size int64
	header   [headerSize]byte
}

func (r *entryReader) readVersion() error {
	line, err := r.in.ReadSlice('\n')
	digits, ours := strings.CutPrefix(strings.TrimSuffix(string(line), "\n"), magic)
	found, badNumber := strconv.Atoi(digits)
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull):
		return err
	case ours && strings.HasSuffix(digits, "\r"):
		return errors.New("its line ends were converted, as for a text file; mark it as binary in .gitattributes")
	case !ours || badNumber != nil || found < 1:
		return errors.New("it is not saved state of ksim")
	case found > version:
		return fmt.Errorf("it has version %d of the format, and this ksim reads up to %d; use a newer ksim",
			found, version)
	}
	r.at = int64(len(line))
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
	header := r.header[:]
	if _, err := io.ReadFull(r.in, header); err != nil {
		return entry{}, err
	}
	if crc32.Checksum(header[:headerSumAt], castagnoli) != bigEndian.Uint32(header[headerSumAt:]) {
		return entry{}, r.mismatch()
	}
	length := int64(bigEndian.Uint32(header[lengthAt:]))
	if length > r.size-r.at-headerSize {
		return entry{}, errTorn
	}
	e := entry{kind(header[0]), make([]byte, length), r.at}
	if _, err := io.ReadFull(r.in, e.body); err != nil {
		return entry{}, err
	}
	if crc32.Checksum(e.body, castagnoli) != bigEndian.Uint32(header[bodySumAt:]) {
		return entry{}, r.mismatch()
	}
	r.at += headerSize + length
	return e, nil
}

// mismatch tells damage from the zeros that end a file whose host lost power before it had written the last blocks.
func (r *entryReader) mismatch() error {
	b, err := r.in.ReadByte()
	for b == 0 && err == nil {
		if b, err = r.in.ReadByte(); errors.Is(err, io.EOF) {
			return errTorn
		}
	}
	return damaged(r.at, errors.New("a checksum does not match"))
}

func damaged(at int64, why error) error { return fmt.Errorf("it is damaged at byte %d: %w", at, why) }
