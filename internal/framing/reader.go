// Package framing is the bytes on a connection: it cuts requests out of a stream, screens them before they are
// decoded, and lays out replies for writing.
package framing

import (
	"encoding/binary"
	"io"
)

const (
	// readBufferSize is what a connection starts with.
	readBufferSize = 16 << 10
	// trustedFrameSize is how much is allocated on a client's word, once it has begun to send, and the largest buffer
	// that is kept. It fits the largest batch that a default topic takes.
	trustedFrameSize = 1<<20 + 64<<10
	// framesPerRead is how many of a connection's largest frames its buffer has room for, so that one read takes in
	// all that a producer has in flight.
	framesPerRead = 16

	sizeField = 4
)

// Reader cuts a stream into frames, each of which follows its size.
type Reader struct {
	Source io.Reader
	// buffer holds what has been read. Before start, that is handed out.
	buffer []byte
	start  int
}

func (f *Reader) unread() []byte { return f.buffer[f.start:] }

// NextSize waits for the size of the next frame.
func (f *Reader) NextSize() (int, error) {
	if err := f.await(sizeField); err != nil {
		return 0, err
	}
	return int(int32(binary.BigEndian.Uint32(f.unread()))), nil
}

// Take waits for the frame whose size was the last one read. It is valid until the next call of either.
func (f *Reader) Take(size int) ([]byte, error) {
	if err := f.await(sizeField + size); err != nil {
		return nil, err
	}
	frame := f.unread()[sizeField : sizeField+size : sizeField+size]
	f.start += sizeField + size
	return frame, nil
}

// HoldsFrame reports whether the next has arrived whole, so that reading it will not wait.
func (f *Reader) HoldsFrame() bool {
	unread := f.unread()
	return len(unread) >= sizeField && int64(binary.BigEndian.Uint32(unread)) <= int64(len(unread)-sizeField)
}

func (f *Reader) await(n int) error {
	for len(f.unread()) < n {
		f.makeRoom(n)
		read, err := f.Source.Read(f.buffer[len(f.buffer):cap(f.buffer)])
		if f.buffer = f.buffer[:len(f.buffer)+read]; read == 0 && err != nil {
			return err
		}
	}
	return nil
}

// makeRoom leaves room for a part of n bytes. The buffer grows only once the client has filled it.
func (f *Reader) makeRoom(n int) {
	unread, size := f.unread(), cap(f.buffer)
	switch {
	case size == 0 || size > trustedFrameSize && n <= trustedFrameSize:
		size = max(readBufferSize, len(unread)+1)
	case len(unread) == size:
		size = max(min(framesPerRead*min(n, trustedFrameSize), trustedFrameSize), min(n, 4*size))
	case len(unread) > 0 && f.start+n <= size || f.start == 0:
		return
	}
	if size != cap(f.buffer) {
		f.buffer = make([]byte, size)
	}
	f.buffer, f.start = append(f.buffer[:0], unread...), 0
}
