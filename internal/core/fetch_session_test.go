package core_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

// fetcher is a consumer with a fetch session on broker 1.
type fetcher struct {
	*client
	id, epoch int32
}

// next sends the next request of the session, and returns the topics in the response.
func (f *fetcher) next(req *kmsg.FetchRequest) (listed []string) {
	f.t.Helper()
	req.SessionID, req.SessionEpoch, req.MaxWaitMillis = f.id, f.epoch, 0
	resp := ask[*kmsg.FetchResponse](f.client, req)
	f.wantCode(resp.ErrorCode, code.None)
	f.id, f.epoch = resp.SessionID, f.epoch+1
	for _, topic := range resp.Topics {
		listed = append(listed, topic.Topic)
	}
	return listed
}

func unchangedFetch() *kmsg.FetchRequest {
	req := fetchRequest("", 0)
	req.Topics = nil
	return req
}

func TestSessionListsOnlyPartitionsWithNews(t *testing.T) {
	l := newLab(t)
	l.assign("elsewhere", []int32{2})
	f := &fetcher{client: l.dial(1)}
	l.equal("full", f.next(longPoll(0, "t", "elsewhere")), []string{"t", "elsewhere"})
	l.equal("an error repeats", f.next(unchangedFetch()), []string{"elsewhere"})
	forget := unchangedFetch()
	forget.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{Topic: "elsewhere", Partitions: []int32{0}}}
	l.equal("forgotten", f.next(forget), []string{})
	l.commit("a")
	l.equal("records", f.next(unchangedFetch()), []string{"t"})
	l.equal("caught up", f.next(fetchRequest("t", 1)), []string{})
}

func TestSessionMovesServedPartitionsToTheBack(t *testing.T) {
	l := newLab(t)
	l.topic("u")
	l.commit("a")
	l.dial(1).send(produceRequest("u", -1, l.batch(batch.Options{}, "b")))
	f := &fetcher{client: l.dial(1)}
	f.next(longPoll(0, "t", "u"))
	for _, want := range []string{"t", "u", "t"} {
		req := unchangedFetch()
		req.MaxBytes = 1
		l.equal("served", f.next(req), []string{want})
	}
}

func TestSessionErrors(t *testing.T) {
	l := newLab(t)
	f := &fetcher{client: l.dial(1)}
	f.next(fetchRequest("t", 0))
	want := func(broker int32, version int16, epoch int32, refusal int16) {
		t.Helper()
		req := unchangedFetch()
		req.Version, req.SessionID, req.SessionEpoch = version, f.id, epoch
		l.wantCode(ask[*kmsg.FetchResponse](l.dial(broker), req).ErrorCode, refusal)
	}
	want(2, 12, 1, code.FetchSessionIDNotFound)
	want(1, 12, 2, code.InvalidFetchSessionEpoch)
	want(1, 13, 1, code.FetchSessionTopicIDError)
	want(1, 12, 1, code.None)
	want(1, 12, -1, code.None)
	want(1, 12, 2, code.FetchSessionIDNotFound)
}

func TestFullSessionCacheDeclinesUntilOneIsStale(t *testing.T) {
	l := newLab(t, "max.incremental.fetch.session.cache.slots=1")
	granted := func() bool {
		f := &fetcher{client: l.dial(1)}
		f.next(fetchRequest("t", 0))
		return f.id != 0
	}
	l.equal("granted", []bool{granted(), granted()}, []bool{true, false})
	l.skip(3 * time.Minute)
	l.equal("granted", granted(), true)
}
