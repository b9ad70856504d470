package core_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
)

func TestThrottledFetchIsEmptyAndLosesNoNews(t *testing.T) {
	l := newLab(t)
	throttled := func(req *kmsg.FetchRequest) *kmsg.FetchResponse {
		l.fault(faults.Inject{API: "fetch", Throttle: time.Second, Count: 1})
		resp := ask[*kmsg.FetchResponse](l.dial(1), req)
		l.equal("topics", len(resp.Topics), 0)
		return resp
	}
	req := fetchRequest("t", 0)
	req.MaxWaitMillis, req.SessionEpoch = 0, 0
	l.equal("session", throttled(req).SessionID, int32(0))

	req.SessionID, req.SessionEpoch = ask[*kmsg.FetchResponse](l.dial(1), req).SessionID, 1
	l.produce(1, -1, "a")
	l.equal("session", throttled(req).SessionID, req.SessionID)
	req.SessionEpoch, req.Topics[0].Partitions[0].FetchOffset = 2, 1
	l.equal("high watermark", ask[*kmsg.FetchResponse](l.dial(1), req).Topics[0].Partitions[0].HighWatermark, int64(1))
}

func TestDeniedTopicDoesNotEndTheWaitForAnAllowedOne(t *testing.T) {
	l := guardedLab(t)
	l.topic("secret")
	l.grant("allow alice read topic=t")
	l.as("root").write("secret", "a")
	req := fetchRequest("t", 0)
	req.MaxWaitMillis, req.MinBytes, req.Topics = 500, 1, append(fetchRequest("secret", 0).Topics, req.Topics...)
	waiting := l.as("alice").send(req)
	l.wantWaiting(waiting)
	l.produce(1, -1, "b")
	topics := answerTo[*kmsg.FetchResponse](l, waiting).Topics
	l.equal("values", fetchedValues(topics[0].Partitions[0]), []string{"b"})
	l.wantCode(topics[1].Partitions[0].ErrorCode, code.TopicAuthorizationFailed)
}
