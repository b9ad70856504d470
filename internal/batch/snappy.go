package batch

import (
	"bytes"
	"errors"
	"io"

	"github.com/golang/snappy" // the compress module's decoder also takes S2's codes, which Kafka refuses
)

const (
	// A stream in Java's framing has a header, and then blocks that each follow their length.
	xerialMagic      = "\x82SNAPPY\x00"
	xerialHeaderSize = 16
	// maxSnappyRatio is more than the format can reach: a copy of 64 bytes takes 3.
	maxSnappyRatio = 22
)

var (
	errSnappyLength = errors.New("it declares more bytes than it can hold")
	errXerialHeader = errors.New("a further snappy stream has a wrong header")
)

func (b *Budget) unsnappy(data []byte) ([]byte, error) {
	var size int64
	err := eachSnappyBlock(data, func(block []byte) error {
		n, err := snappy.DecodedLen(block)
		if size += int64(n); n/maxSnappyRatio > len(block) {
			return errSnappyLength
		}
		return err
	})
	if err == nil {
		err = b.spend(size)
	}
	if err != nil {
		return nil, err
	}
	out := b.buffer(int(size))
	rest := out
	return out, eachSnappyBlock(data, func(block []byte) error {
		decoded, err := snappy.Decode(rest, block)
		rest = rest[len(decoded):]
		return err
	})
}

// eachSnappyBlock visits one bare block, or those of any number of streams. As in Java, only a later
// stream's version matters, and a length that is cut off ends the data.
func eachSnappyBlock(data []byte, visit func(block []byte) error) error {
	if len(data) < xerialHeaderSize || !bytes.HasPrefix(data, []byte(xerialMagic)) {
		return visit(data)
	}
	for rest := data[xerialHeaderSize:]; len(rest) >= 4; {
		if bytes.HasPrefix(rest, []byte(xerialMagic[:4])) {
			if len(rest) < xerialHeaderSize || !bytes.HasPrefix(rest, []byte(xerialMagic)) ||
				int32(bigEndian.Uint32(rest[len(xerialMagic):])) < 1 {
				return errXerialHeader
			}
			rest = rest[xerialHeaderSize:]
			continue
		}
		end := 4 + int64(bigEndian.Uint32(rest))
		if end > int64(len(rest)) {
			return io.ErrUnexpectedEOF
		}
		if err := visit(rest[4:end]); err != nil {
			return err
		}
		rest = rest[end:]
	}
	return nil
}
