package server

import (
	"encoding/binary"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/testrequests"
)

// harmless sends bytes on one connection, and requires that the server, a record and another client
// are as they were. The record's topic has a name that the bytes cannot guess.
func harmless(t *testing.T, stream []byte) {
	inBubble(t, func(t *testing.T, r *rig) {
		const kept = "kept-5c1e0b7a93d24f68"
		r.run("topic " + kept + " replicas=1\ntopic __consumer_offsets replicas=1\ntopic __transaction_state replicas=1 min.insync.replicas=1\ncheck-invariants")
		bystander, c := r.dial(), r.dial()
		bystander.ask(produceTo(kept, -1, "precious"))
		go io.Copy(io.Discard, c)
		go c.Write(stream)
		synctest.Wait()
		c.Close()
		synctest.Wait()

		must(t, r.Broken())
		if strings.Contains(r.told(), "after a panic") {
			t.Fatal(r.told())
		}
		r.run("expect replica " + kept + "/0 broker=1 values=precious")
		for _, request := range []kmsg.Request{askMetadata(), &kmsg.ListGroupsRequest{Version: 5}, &kmsg.ListTransactionsRequest{}} {
			bystander.ask(request)
		}
		equal(t, "connections", r.connections(), 1)
	})
}

func FuzzFraming(f *testing.F) {
	whole := framed(produceTo("orders", 1, "a"))
	for _, seed := range []string{"", "\x00\x00\x00\x00", "\x7f\xff\xff\xff", "\xff\xff\xff\xff", "\x16\x03\x01\x02\x00", "\x00\x00\x00\x0a\x00\x12\x7f\xff\x00\x00\x00\x01\xff\xff"} {
		f.Add(append([]byte(seed), whole...))
	}
	f.Add(append(framed(askMetadata()), whole[:len(whole)-1]...))
	f.Fuzz(harmless)
}

// FuzzHandlers gets the frame right, so that changed bytes reach decoders and handlers.
func FuzzHandlers(f *testing.F) {
	for _, request := range append(testrequests.Newest(f), produceTo("orders", -1, "a")) {
		f.Add(uint8(request.Key()), uint8(request.GetVersion()), request.AppendTo(nil))
	}
	f.Fuzz(func(t *testing.T, key, version uint8, body []byte) {
		frame := []byte{0, 0, 0, 0, 0, key, 0, version, 0, 0, 0, 1, 0, 0}
		if request := kmsg.RequestForKey(int16(key)); request != nil {
			if request.SetVersion(int16(version)); request.IsFlexible() {
				frame = append(frame, 0)
			}
		}
		frame = append(frame, body...)
		binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
		harmless(t, frame)
	})
}
