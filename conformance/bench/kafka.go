//go:build bench && linux

package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/kafka"
)

const (
	kafkaRounds = 3
	// jitPeriod is how long a row runs on Kafka before its first sample.
	jitPeriod = 5 * time.Second
)

// measureKafka comes after the other targets, not between them: its four JVMs compile, collect and
// flush in the background, which would slow whatever ran beside them.
func (s *session) measureKafka(ctx context.Context) (err error) {
	defer catch(&err)
	s.progress("starting Kafka")
	began := time.Now()
	k := &kafkaTarget{ctx: ctx,
		Cluster: must(kafka.Config{JIT: true, Settings: []string{"log.segment.delete.delay.ms=0"}}.New(ctx))}
	defer k.Close()
	s.notes = append(s.notes, fmt.Sprintf("Kafka %s took %.0f s to start, and gave up to %d rounds after the others.",
		kafka.Latest, time.Since(began).Seconds(), kafkaRounds))

	// A restarted broker has lost its compiled code, so the crash is last.
	for _, r := range allRows {
		i := slices.IndexFunc(r.variants, func(v variant) bool { return v.target == realKafka })
		if i < 0 || !slices.Contains(s.rows, r) {
			continue
		}
		s.progress(r.name + " on Kafka")
		t := &trial{job: s.job(r, r.variants[i]), ctx: ctx, start: k.start}
		if slices.Contains(dataRows, r) {
			t.repeat(r, jitPeriod/time.Duration(s.shrink))
		}
		for range min(s.rounds, kafkaRounds) {
			s.results[r][realKafka] = append(s.results[r][realKafka], t.repeat(r, s.duration))
		}
	}
	return nil
}

// kafkaTarget gives each pass a new topic in place of a new cluster.
type kafkaTarget struct {
	*kafka.Cluster
	ctx    context.Context
	topics int
	killed []int32
}

func (k *kafkaTarget) start() *cluster {
	for _, id := range k.killed {
		check(k.Step(fmt.Sprint("start ", id)))
	}
	k.killed = nil
	k.topics++
	c := &cluster{addrs: k.Addrs(), topic: fmt.Sprint(topicName, "-", k.topics)}
	c.close = func() { k.deleteTopic(c.topic) }
	c.crash = func(id int32) {
		k.killed = append(k.killed, id)
		check(k.Step(fmt.Sprint("kill ", id)))
	}

	admin := k.dialRunning()
	defer admin.Close()
	checkCode(call[*kmsg.CreateTopicsResponse](admin, &kmsg.CreateTopicsRequest{
		Version: 7, TimeoutMillis: 30_000,
		Topics: []kmsg.CreateTopicsRequestTopic{{Topic: c.topic, NumPartitions: 1, ReplicationFactor: replicas}},
	}).Topics[0].ErrorCode)
	k.awaitTopic(c)
	return c
}

// awaitTopic waits until every broker knows the topic, and its leader serves it and has producer ids to give.
func (k *kafkaTarget) awaitTopic(c *cluster) {
	for _, address := range c.addrs {
		k.await(address, func(b *conn) bool { return describe(b, c.topic).Topics[0].ErrorCode == 0 })
	}
	_, leader := c.leader()
	k.await(leader, func(b *conn) bool {
		return call[*kmsg.FetchResponse](b, fetchRequest(c.topic, 0, 0)).Topics[0].Partitions[0].ErrorCode == 0 &&
			initProducer(b).ErrorCode == 0
	})
}

func (k *kafkaTarget) await(address string, ready func(*conn) bool) {
	ctx, cancel := context.WithTimeout(k.ctx, storyTimeout)
	defer cancel()
	b := dial(address)
	defer b.Close()
	for !ready(b) {
		check(ctx.Err())
		time.Sleep(10 * time.Millisecond)
	}
}

func (k *kafkaTarget) deleteTopic(topic string) {
	admin := k.dialRunning()
	defer admin.Close()
	request := &kmsg.DeleteTopicsRequest{Version: 5, TimeoutMillis: 30_000, TopicNames: []string{topic}}
	checkCode(call[*kmsg.DeleteTopicsResponse](admin, request).Topics[0].ErrorCode)
}

func (k *kafkaTarget) dialRunning() *conn {
	id := int32(1)
	for slices.Contains(k.killed, id) {
		id++
	}
	return dial(k.Addrs()[id-1])
}
