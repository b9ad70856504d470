package failures

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

// schedule is lines of steps. The cluster settles and is observed after each line; steps that follow each other
// without that are joined by "; ". Beside the faults of a script there are these, which go to every partition:
//
//	write acks=0|1|all    to every broker that answers, leader or not
//	elect preferred|unclean
type schedule []string

// scheduleTopics put each broker in each role under each setting, so one schedule is 24 experiments.
func scheduleTopics(l *lab) []topic {
	forward, backward := [][]int32{{1, 2, 3}, {2, 3, 1}, {3, 1, 2}}, [][]int32{{1, 3, 2}, {2, 1, 3}, {3, 2, 1}}
	unclean := "unclean.leader.election.enable=true"
	if _, simulated := l.target.(ksim); simulated && strings.HasPrefix(l.release, "3.6.") {
		unclean = "unclean.leader.election.enable=false" // the recorded controller ignores it, which ksim does not copy
	}
	return []topic{
		{"min1", forward, []string{"min.insync.replicas=1"}},
		{"min2", backward, []string{"min.insync.replicas=2"}},
		{"min3", forward, []string{"min.insync.replicas=3"}},
		{"unclean1", backward, []string{"min.insync.replicas=1", unclean}},
		{"unclean2", forward, []string{"min.insync.replicas=2", unclean}},
		{"unclean3", backward, []string{"min.insync.replicas=3", unclean}},
		{"pair", [][]int32{{1, 2}, {2, 3}, {3, 1}}, []string{"min.insync.replicas=2"}},
		{"single", [][]int32{{1}, {2}, {3}}, []string{"min.insync.replicas=2"}},
	}
}

func (s schedule) run(l *lab) {
	l.create(scheduleTopics(l)...)
	name := 'a'
	for _, line := range s {
		l.announce(line)
		var began time.Time
		for step := range strings.SplitSeq(line, "; ") {
			began = time.Now()
			switch verb, argument, _ := strings.Cut(step, " "); verb {
			case "write":
				l.writeEverywhere(name, map[string]int16{"acks=0": 0, "acks=1": 1, "acks=all": -1}[argument])
				name++
			case "elect":
				l.showAnswers("controller", l.elect(argument == "unclean", l.partitions), code.ElectionNotNeeded)
			case "sleep":
				l.sleep(must(time.ParseDuration(argument)))
			default:
				l.fail(step)
				began = time.Now()
			}
		}
		l.settle(began)
		l.showPartitions()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type answer struct {
	refusal int16
	offset  int64
}

type answers map[partition]answer

// showAnswers lists the partitions by their answer, and only counts those that got the usual one.
func (l *lab) showAnswers(from string, got answers, usual int16) {
	byCode := map[int16][]string{}
	for _, p := range l.partitions {
		a, answered := got[p]
		if text := p.String(); answered {
			if a.offset >= 0 {
				text += fmt.Sprint("@", a.offset)
			}
			byCode[a.refusal] = append(byCode[a.refusal], text)
		}
	}
	for _, refusal := range slices.Sorted(maps.Keys(byCode)) {
		if refusal == usual {
			byCode[refusal] = []string{fmt.Sprint(len(byCode[refusal]), " partitions")}
		}
		l.observe("%s: %s %s", from, code.Name(refusal), strings.Join(byCode[refusal], " "))
	}
}

// writeEverywhere gives each broker a value of its own, such as a1 for broker 1.
func (l *lab) writeEverywhere(name rune, acks int16) {
	var (
		sent      [4]record
		responses [4]*kmsg.ProduceResponse
		errs      [4]error
		writers   sync.WaitGroup
	)
	brokers := l.brokers.where(health.answers)
	for _, id := range brokers {
		sent[id] = record{timestamp: time.Now().UnixMilli(), value: fmt.Sprintf("%c%d", name, id)}
		writers.Go(func() {
			responses[id], errs[id] = call[*kmsg.ProduceResponse](l.target, id, l.produceRequest(sent[id], acks))
		})
	}
	writers.Wait()
	for _, id := range brokers {
		if acks == 0 && errors.Is(errs[id], io.EOF) {
			continue // no broker leads all partitions, and with acks=0 it can say so only by hanging up
		}
		l.check(errs[id])
		got := produceAnswers(responses[id])
		for p, a := range got {
			if a.refusal == code.None {
				l.acknowledged[p] = append(l.acknowledged[p], sent[id])
			}
		}
		l.showAnswers(fmt.Sprint("broker ", id), got, code.NotLeaderOrFollower)
	}
}

// produceRequest waits long enough for stalled followers to fall out.
func (l *lab) produceRequest(r record, acks int16) *kmsg.ProduceRequest {
	encoded := batch.Build(batch.Options{}, batch.Record{Timestamp: r.timestamp, Value: []byte(r.value)}).Bytes
	request := &kmsg.ProduceRequest{Version: 9, Acks: acks, TimeoutMillis: int32((l.timing.shrink() + calm).Milliseconds())}
	for _, group := range byTopic(l.partitions) {
		t := kmsg.ProduceRequestTopic{Topic: group[0].topic}
		for _, p := range group {
			t.Partitions = append(t.Partitions, kmsg.ProduceRequestTopicPartition{Partition: p.index, Records: encoded})
		}
		request.Topics = append(request.Topics, t)
	}
	return request
}

func produceAnswers(response *kmsg.ProduceResponse) answers {
	got := answers{}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			got[partition{t.Topic, p.Partition}] = answer{p.ErrorCode, p.BaseOffset}
		}
	}
	return got
}
