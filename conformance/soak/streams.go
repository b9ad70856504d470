//go:build clients

package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The producers here have no idempotence and do not wait for their batches, so retries meet later records.

func franzStream(acks kgo.Acks) func(context.Context, producer) error {
	return func(ctx context.Context, p producer) error {
		client, err := franzClient(p.name, p.brokers, kgo.RequiredAcks(acks), kgo.DisableIdempotentWrite(),
			kgo.ProducerBatchMaxBytes(segmentBytes/2), kgo.MaxProduceRequestsInflightPerBroker(5), kgo.ProducerLinger(0))
		if err != nil {
			return err
		}
		defer client.Close()
		ctx, fail := context.WithCancelCause(ctx)
		defer fail(nil)
		for b, more := p.next(); more && ctx.Err() == nil; b, more = p.next() {
			for _, value := range b.values() {
				client.Produce(ctx, &kgo.Record{Topic: events, Partition: b.partition, Value: value},
					func(_ *kgo.Record, err error) {
						if err != nil {
							fail(err)
						} else {
							p.acknowledged(value)
						}
					})
			}
		}
		return errors.Join(client.Flush(ctx), context.Cause(ctx))
	}
}

// librdkafkaStream gives a job to the program of the client matrix. conformance/README.md has the protocol.
func librdkafkaStream(acks string) func(context.Context, producer) error {
	return func(ctx context.Context, p producer) error {
		program := exec.CommandContext(ctx, p.librdkafka)
		stdin, inErr := program.StdinPipe()
		stdout, outErr := program.StdoutPipe()
		if err := errors.Join(inErr, outErr, program.Start()); err != nil {
			return fmt.Errorf("has clients/install.sh run? %w", err)
		}
		var port string
		_, err := fmt.Fscanln(stdout, &port)
		if err == nil {
			err = p.streamTo("127.0.0.1:"+port, acks)
		}
		return errors.Join(err, stdin.Close(), program.Wait())
	}
}

func (p producer) streamTo(address, acks string) error {
	job, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer job.Close()
	go func() { // a write fails only if the job has ended, and its last line says why
		fmt.Fprintln(job, strings.Join([]string{
			"role=stream", "bootstrap=" + strings.Join(p.brokers, ","), "topic=" + events, "acks=" + acks,
			"batch.num.messages=3", // so that even a slow producer has two requests in flight
			"message.timeout.ms=0", "retry.backoff.max.ms=200", "reconnect.backoff.max.ms=200",
			fmt.Sprint("batch.size=", segmentBytes/2),
			fmt.Sprint("socket.timeout.ms=", requestTimeout.Milliseconds()),
			fmt.Sprint("request.timeout.ms=", requestTimeout.Milliseconds()/2),
		}, "\t"))
		for b, more := p.next(); more; b, more = p.next() {
			fmt.Fprintf(job, "%d %s\n", b.partition, bytes.Join(b.values(), []byte(" ")))
		}
		_ = job.(*net.TCPConn).CloseWrite()
	}()
	lines := bufio.NewScanner(job)
	for lines.Scan() && lines.Text() != "done" {
		var partition, offset int
		var value []byte
		if _, err := fmt.Sscan(lines.Text(), &partition, &offset, &value); err != nil {
			return errors.New(lines.Text())
		}
		p.acknowledged(value)
	}
	return lines.Err()
}
