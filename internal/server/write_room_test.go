package server

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/core"
)

func TestWritesOneAfterAnotherUseOneRoom(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		c, rooms := r.dial(), map[*writeRoom]int{}
		for range 3 {
			c.wantServed()
			synctest.Wait()
			for conn := range r.conns {
				for _, room := range conn.outbox.spare {
					rooms[room]++
				}
			}
		}
		equal(t, "uses of each room", slices.Collect(maps.Values(rooms)), []int{3})
	})
}

// A hook keeps the memory of requests from being used again, so a cluster with one is the reference.
func TestWritesThatShareMemoryShareNothingElse(t *testing.T) {
	faults := []string{
		"", "", "heal", "stall 2", "inject Produce error=NOT_ENOUGH_REPLICAS count=1", "inject Produce delay=1s count=2",
		"inject Produce error=REQUEST_TIMED_OUT after-apply count=1", "inject Produce throttle=1s count=1", "slow-disk 1 1s",
	}
	request := rapid.Custom(func(t *rapid.T) *kmsg.ProduceRequest {
		whole := produceTo("", rapid.SampledFrom([]int16{-1, 1}).Draw(t, "acks"), "")
		whole.Topics = nil
		for _, topic := range rapid.SliceOfN(rapid.SampledFrom([]string{"orders", "refunds", "none"}), 1, 3).Draw(t, "topics") {
			value := strings.Repeat(rapid.StringMatching("[ab]").Draw(t, "letter"), rapid.SampledFrom([]int{1, 9000}).Draw(t, "size"))
			whole.Topics = append(whole.Topics, produceTo(topic, 0, value).Topics...)
		}
		return whole
	})
	rapid.Check(t, func(rt *rapid.T) {
		bursts := rapid.SliceOfN(rapid.SliceOfN(request, 1, 4), 2, 6).Draw(rt, "bursts")
		before := rapid.SliceOfN(rapid.SampledFrom(faults), len(bursts), len(bursts)).Draw(rt, "faults")
		play := func(hooked bool) (seen []string) {
			inBubble(t, func(t *testing.T, r *rig) {
				r.run("topic refunds replicas=1,2,3")
				var kept []kmsg.Request
				if hooked {
					r.AddHook(func(_ context.Context, _ int32, _ string, request kmsg.Request) kmsg.Response {
						kept = append(kept, request)
						return nil
					})
				}
				c := r.dial()
				for i, burst := range bursts {
					if before[i] != "" {
						r.run("heal\n" + before[i])
					}
					var frames []byte
					for _, request := range burst {
						frames = append(frames, framed(request)...)
					}
					go c.send(frames)
					for _, request := range burst {
						seen = append(seen, fmt.Sprintf("%x", c.receive(request).AppendTo(nil)))
					}
					synctest.Wait()
				}
				for i, sent := range slices.Concat(bursts...)[:len(kept)] {
					equal(t, "the size of a request that a hook has kept", len(framed(kept[i])), len(framed(sent)))
				}
				r.Inspect(func(cluster *core.Cluster) { seen = append(seen, fmt.Sprint(cluster.Audit())) })
			})
			return seen
		}
		if got, want := play(false), play(true); !slices.Equal(got, want) {
			rt.Fatalf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})
}
