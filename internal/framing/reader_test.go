package framing

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"

	"pgregory.net/rapid"
)

// trickle gives its bytes in pieces of the sizes that it has, in turn.
type trickle struct {
	bytes.Buffer
	pieces []int
	reads  int
}

func (s *trickle) Read(p []byte) (int, error) {
	s.reads++
	return s.Buffer.Read(p[:min(len(p), s.pieces[s.reads%len(s.pieces)])])
}

func TestFramesAreWholeHoweverTheyArrive(t *testing.T) {
	sizes := rapid.SampledFrom([]int{
		0, 1, 5000, readBufferSize - 5, readBufferSize - 4, readBufferSize, 100_000, trustedFrameSize - 4, trustedFrameSize + 1,
	})
	content := bytes.Repeat([]byte("0123456789abcdefg"), trustedFrameSize/16)
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(rapid.SampledFrom([]int{1, 3, 4000, 1 << 30}), 0, 3).Draw(t, "pieces")
		source, sent := &trickle{pieces: append(pieces, 70_000)}, rapid.SliceOfN(sizes, 0, 6).Draw(t, "sizes")
		for i, size := range sent {
			source.Write(binary.BigEndian.AppendUint32(nil, uint32(size)))
			source.Write(content[i : i+size])
		}
		f := Reader{Source: source}
		for i, want := range sent {
			held, reads := f.HoldsFrame(), source.reads
			size, _ := f.NextSize()
			if frame, err := f.Take(size); err != nil || !bytes.Equal(frame, content[i:i+want]) {
				t.Fatalf("frame %d has %d bytes of %d, or other ones: %v", i, len(frame), want, err)
			}
			if held != (source.reads == reads) {
				t.Fatalf("frame %d was held: %v, and took %d reads", i, held, source.reads-reads)
			}
		}
		if _, err := f.NextSize(); !errors.Is(err, io.EOF) || cap(f.buffer) > trustedFrameSize {
			t.Fatalf("at the end: %v, with a buffer of %d bytes", err, cap(f.buffer))
		}
	})
}
