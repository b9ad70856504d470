package server

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/trace"
)

// freeze leaves the server as a host that stood still would: its last look at the clock is long ago.
func (r *rig) freeze(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clock.last = r.clock.last.Add(-d)
}

func TestFrozenHostChangesNoISRAndEvictsNoMember(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.run("topic __consumer_offsets replicas=1,2,3")
		c := r.dial()
		c.wantServed()
		joined := c.ask(&kmsg.JoinGroupRequest{
			Version: 3, Group: "g", SessionTimeoutMillis: 6000, RebalanceTimeoutMillis: 6000,
			ProtocolType: "test", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "p"}},
		}).(*kmsg.JoinGroupResponse)
		c.ask(&kmsg.SyncGroupRequest{Group: "g", MemberID: joined.MemberID, Generation: joined.Generation})
		heartbeat := func() int16 {
			return c.ask(&kmsg.HeartbeatRequest{Group: "g", MemberID: joined.MemberID, Generation: joined.Generation}).(*kmsg.HeartbeatResponse).ErrorCode
		}
		var before int64
		r.Inspect(func(c *core.Cluster) { before = c.Metadata().Offset })

		time.Sleep(3 * time.Second)
		r.freeze(30 * time.Second)
		equal(t, "heartbeat after the freeze", heartbeat(), 0)
		r.Inspect(func(c *core.Cluster) {
			equal(t, "cluster time", c.Now(), 33*time.Second)
			equal(t, "the controller's decisions", c.Metadata().Offset, before)
		})

		time.Sleep(30 * time.Second)
		if heartbeat() == 0 {
			t.Fatal("a member that is silent on a running host stays in its group")
		}
	})
}

func TestAViewThatPanicsIsToldAndEndsOnlyTheServer(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		told := make(chan error, 1)
		r.options.Broken = func(err error) { told <- err }
		r.Inspect(func(*core.Cluster) { panic("a bad view") })
		if err := <-told; !strings.Contains(err.Error(), "a bad view") {
			t.Errorf("told %v", err)
		}
	})
}

func TestBrokenInvariantStopsTheServerAndIsTold(t *testing.T) {
	for want, breach := range map[string]func(*core.Cluster){
		"high watermark past the log end": func(*core.Cluster) { panic("high watermark past the log end") },
		"two leaders":                     func(c *core.Cluster) { c.Notice(1, "breaks an invariant: two leaders") },
	} {
		inBubble(t, func(t *testing.T, r *rig) {
			told := make(chan error, 1)
			r.options.Broken = func(err error) { told <- err }
			r.run("check-invariants")
			c := r.dial()
			c.wantServed()
			r.Inspect(func(c *core.Cluster) {
				c.Record(trace.Event{Kind: trace.Step, Note: "the last step"})
				c.Queue().NewTimer(nil, func() { breach(c) }).Reset(time.Second) // so that no caller is there to be told
			})
			err := <-told
			for _, part := range []string{"ksim has a bug", want, "the last step"} {
				if !strings.Contains(err.Error(), part) {
					t.Errorf("the report lacks %q:\n%v", part, err)
				}
			}
			c.wantClosed()
			r.Close()
			equal(t, "what later calls return", r.Do(nil).Error(), err.Error())
			equal(t, "what the server remembers", r.Broken().Error(), err.Error())
		})
	}
}

func TestNoticeMayCloseTheServer(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		closed := false
		r.options.Notice = func(string) { r.Close(); closed = true }
		r.dial().send([]byte("GET "))
		synctest.Wait()
		equal(t, "Close has returned", closed, true)
	})
}
