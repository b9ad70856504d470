// Package failures does the same faults to ksim and to Apache Kafka, and compares what can be observed.
// See results.md for the method.
package failures

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
)

// target is a cluster of brokers 1 to 3. All else is done through the protocol, by the same code for each.
type target interface {
	dial(broker int32) (net.Conn, error)
	// step does a fault, written as in a script.
	step(line string) error
	// failsRequests reports whether step takes inject and latency. If not, a proxy does them.
	failsRequests() bool
	// stored reads the data records on a broker's disk, whether or not the broker runs.
	stored(p partition, broker int32) []record
}

var allBrokers = []int32{1, 2, 3}

type partition struct {
	topic string
	index int32
}

func (p partition) String() string { return fmt.Sprintf("%s/%d", p.topic, p.index) }

type record struct {
	offset, timestamp int64
	key, value        string
	// corrupt says that its batch fails its checksum. The value is the one that was written.
	corrupt bool
}

type ksim struct{ *broker.Cluster }

// onKsim runs an experiment in fake time, so the waits that Kafka needs cost nothing.
func onKsim(t *testing.T, release string, timing timing, experiment func(*lab)) (transcript string) {
	synctest.Test(t, func(t *testing.T) {
		c, err := broker.New(broker.InMemory(), broker.ColdStart(), broker.KafkaVersion(release[:3]), broker.Set(timing.settings()...))
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		transcript = newLab(t, ksim{c}, release, timing).run(experiment)
	})
	return transcript
}

func (k ksim) dial(broker int32) (net.Conn, error) {
	return k.Dial(context.Background(), "tcp", k.Addrs()[broker-1])
}

func (k ksim) step(line string) error { return k.Run(context.Background(), line) }

func (ksim) failsRequests() bool { return true }

func (k ksim) stored(p partition, broker int32) (records []record) {
	for _, r := range k.Records(p.topic, p.index, broker) {
		records = append(records, record{r.Offset, r.Timestamp.UnixMilli(), string(r.Key), string(r.Value), r.Corrupt})
	}
	return records
}

// answerTimeout outlasts the minute for which a broker tries to reach the controller.
const answerTimeout = 90 * time.Second

// call sends a request on a connection of its own.
func call[R kmsg.Response](on target, broker int32, request kmsg.Request) (response R, err error) {
	conn, err := on.dial(broker)
	if err != nil {
		return response, err
	}
	defer conn.Close()
	conn.SetDeadline(time.Now().Add(answerTimeout))
	if _, err := conn.Write(encodeRequest(request, "observer")); err != nil {
		return response, err
	}
	frame, err := readFrame(conn)
	if err != nil {
		return response, err
	}
	answer, err := decodeResponse(frame, request)
	response, _ = answer.(R)
	return response, err
}

func encodeRequest(request kmsg.Request, client string) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID(client)).AppendRequest(nil, request, 0)
}

func isAnswered(request kmsg.Request) bool {
	produce, ok := request.(*kmsg.ProduceRequest)
	return !ok || produce.Acks != 0
}

func readFrame(conn net.Conn) ([]byte, error) {
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(conn, frame)
	return frame, err
}

func decodeResponse(frame []byte, request kmsg.Request) (kmsg.Response, error) {
	response, body := request.ResponseKind(), frame[4:] // after the correlation id
	if response.IsFlexible() && request.Key() != kmsg.ApiVersions.Int16() {
		body = body[1:] // after the header's empty list of tags
	}
	return response, response.ReadFrom(body)
}
