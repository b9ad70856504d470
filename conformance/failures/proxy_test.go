package failures

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// proxy does the request faults of a script between the clients and a target that has none of its own.
type proxy struct {
	latency [4]time.Duration // by broker
	next    []fate           // of the coming Produce requests
}

// fate is what the proxy does to one request. To drop is to close the connection.
type fate struct {
	dropRequest, dropResponse, hold bool
	refusal                         int16
}

func (p *proxy) add(s step) error {
	if s.verb == "latency" && len(s.words) == 3 && s.words[0] == "clients" {
		p.latency[must(strconv.Atoi(s.words[1]))] = must(time.ParseDuration(s.words[2]))
		return nil
	}
	f := fate{
		dropRequest: s.options["drop"] == "request", dropResponse: s.options["drop"] == "response",
		hold: slices.Contains(s.words, "hold") && slices.Contains(s.words, "after-apply"),
	}
	if refusal, ok := code.ByName(s.options["error"]); ok {
		f.refusal = refusal
	}
	count, err := strconv.Atoi(s.options["count"])
	if err != nil || s.words[0] != "produce" || f == (fate{}) {
		return fmt.Errorf("the proxy cannot do %q", s.line)
	}
	p.next = append(p.next, slices.Repeat([]fate{f}, count)...)
	return nil
}

func (p *proxy) fateOf(request kmsg.Request) (f fate) {
	if request.Key() == kmsg.Produce.Int16() && len(p.next) > 0 {
		f, p.next = p.next[0], p.next[1:]
	}
	return f
}

func refuse(request *kmsg.ProduceRequest, refusal int16) kmsg.Response {
	response := request.ResponseKind().(*kmsg.ProduceResponse)
	for _, t := range request.Topics {
		refused := kmsg.ProduceResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			answer := kmsg.NewProduceResponseTopicPartition()
			answer.Partition, answer.ErrorCode, answer.BaseOffset = p.Partition, refusal, -1
			refused.Partitions = append(refused.Partitions, answer)
		}
		response.Topics = append(response.Topics, refused)
	}
	return response
}
