package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/pierrec/lz4/v4"
)

// Kafka reads a narrower lz4 than the library does: one frame of the present format, with independent blocks.

const lz4Magic = "\x04\x22\x4d\x18"

// The bits of a frame's flags, and those of its block size that must not be set.
const (
	lz4Version1        = 0x40
	lz4Independent     = 0x20
	lz4BlockChecksum   = 0x10
	lz4ContentSize     = 0x08
	lz4ContentChecksum = 0x04
	lz4ReservedInSize  = 0x8f
)

var (
	errLZ4Magic  = errors.New("it does not begin with an lz4 frame; Kafka reads neither legacy nor skippable ones")
	errLZ4Linked = errors.New("its lz4 blocks are linked, and Kafka reads only independent ones")
	errLZ4Flags  = errors.New("its lz4 frame has a version, a dictionary or a reserved bit that Kafka does not read")
)

// lz4Blocks returns the first frame up to its end mark. Kafka never looks at what follows that.
func lz4Blocks(data []byte) ([]byte, error) {
	const flagsAt, blockSizeAt, plainHeader, sizeMask = 4, 5, 7, 1<<31 - 1
	switch {
	case len(data) < plainHeader:
		return nil, io.ErrUnexpectedEOF
	case !bytes.HasPrefix(data, []byte(lz4Magic)):
		return nil, errLZ4Magic
	case data[flagsAt]&lz4Independent == 0:
		return nil, errLZ4Linked
	case data[flagsAt]&^(lz4BlockChecksum|lz4ContentSize|lz4ContentChecksum) != lz4Version1|lz4Independent,
		data[blockSizeAt]&lz4ReservedInSize != 0:
		return nil, errLZ4Flags
	}
	flagged := func(bit byte, size int64) int64 { return size * int64(data[flagsAt]&bit/bit) }
	for at := plainHeader + flagged(lz4ContentSize, 8); at+4+flagged(lz4ContentChecksum, 4) <= int64(len(data)); {
		size := int64(binary.LittleEndian.Uint32(data[at:]) & sizeMask)
		if size == 0 {
			return data[:at], nil
		}
		at += 4 + size + flagged(lz4BlockChecksum, 4)
	}
	return nil, io.ErrUnexpectedEOF
}

// lz4Reader reads what lz4Blocks returns. The library never sees an end mark, and so does not check the
// content's size and checksum, which Kafka ignores.
type lz4Reader struct{ frame *lz4.Reader }

var errLZ4End = errors.New("the blocks have ended")

type lz4End struct{}

func (lz4End) Read([]byte) (int, error) { return 0, errLZ4End }

func (r lz4Reader) Reset(blocks io.Reader) error {
	r.frame.Reset(io.MultiReader(blocks, lz4End{}))
	return nil
}

func (r lz4Reader) Read(p []byte) (int, error) {
	n, err := r.frame.Read(p)
	if errors.Is(err, errLZ4End) {
		err = io.EOF
	}
	return n, err
}
