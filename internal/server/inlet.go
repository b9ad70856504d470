package server

import (
	"bytes"
	"io"
	"sync"
)

// maxReadAhead bounds what is read only to see whether the client's hang-up is behind it. It is more
// than a socket buffers, and a hang-up behind more than that has not left the client's host.
const maxReadAhead = 8 << 20

// inlet is what a client sends. It belongs to the connection's reading goroutine.
type inlet struct {
	source   io.Reader
	routines *sync.WaitGroup

	ahead   bytes.Buffer
	scratch []byte
	// pending is not nil while a read into scratch is under way.
	pending chan readResult
	// err is what follows the bytes in ahead.
	err error
}

type readResult struct {
	n   int
	err error
}

func (in *inlet) Read(p []byte) (int, error) {
	if in.ahead.Len() == 0 && in.pending != nil {
		in.take(<-in.pending)
	}
	switch {
	case in.ahead.Len() > 0:
		return in.ahead.Read(p)
	case in.err != nil:
		return 0, in.err
	}
	in.ahead = bytes.Buffer{}
	return in.source.Read(p)
}

func (in *inlet) take(result readResult) {
	in.ahead.Write(in.scratch[:result.n])
	in.pending, in.err = nil, result.err
}

// watch reads ahead until done is closed. It reports false if the stream ends first.
func (in *inlet) watch(done <-chan struct{}) bool {
	for in.err == nil {
		if in.pending == nil && in.ahead.Len() < maxReadAhead {
			in.startRead()
		}
		select {
		case <-done:
			return true
		case result := <-in.pending:
			in.take(result)
		}
	}
	return false
}

func (in *inlet) startRead() {
	if in.scratch == nil {
		in.scratch = make([]byte, 16<<10)
	}
	result := make(chan readResult, 1)
	in.pending = result
	in.routines.Go(func() {
		n, err := in.source.Read(in.scratch)
		result <- readResult{n, err}
	})
}
