package protocol

import (
	"bytes"
	"compress/gzip"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
)

type subscribed = *kmsg.GetTelemetrySubscriptionsResponse

// subscriptionOf sends a request that a broker without a reporter answers, but does not advertise.
func (s *session) subscriptionOf(conn *observe.Conn, instance [16]byte) subscribed {
	s.need(&kmsg.ListConfigResourcesRequest{}) // which came with telemetry
	return observe.Send(s.Session, conn, &kmsg.GetTelemetrySubscriptionsRequest{ClientInstanceID: instance}).Wait()
}

func (s *session) push(conn *observe.Conn, to subscribed, changes ...func(*kmsg.PushTelemetryRequest)) {
	request := &kmsg.PushTelemetryRequest{
		ClientInstanceID: to.ClientInstanceID, SubscriptionID: to.SubscriptionID, Metrics: []byte("metrics"),
	}
	for _, change := range changes {
		change(request)
	}
	observe.Send(s.Session, conn, request).Wait()
}

// subscribe takes names and values in turn. It leaves the Sync to the caller.
func (s *session) subscribe(suffix string, settings ...string) {
	s.need(&kmsg.ListConfigResourcesRequest{})
	for i := 0; i < len(settings); i += 2 {
		quietly(s, 1, resource{kmsg.ConfigResourceTypeClientMetrics, s.Name(suffix)}.set(settings[i], settings[i+1]))
	}
}

func gzippedZeros(size int) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(make([]byte, size)) // a bytes.Buffer does not fail
	_ = w.Close()
	return packed.Bytes()
}

func terminating(r *kmsg.PushTelemetryRequest) { r.Terminating = true }

// Any change of a subscription makes a broker forget when its clients last asked, so these cases run alone.
func init() {
	var none [16]byte
	plain.addAlone("telemetry/pace", func(s *session) {
		conn := s.Dial(1)
		got := s.subscriptionOf(conn, none)
		s.subscriptionOf(conn, got.ClientInstanceID)
		s.push(conn, got)
		s.push(conn, got)
		s.subscriptionOf(conn, got.ClientInstanceID)
		s.subscriptionOf(s.Dial(2), got.ClientInstanceID)
		s.push(s.Dial(3), got)
		s.push(conn, got, terminating)
		s.push(conn, got, terminating)
		s.push(conn, got)
		s.push(conn, got)
	})
	plain.addAlone("telemetry/pushes-refused", func(s *session) {
		conn := s.Dial(1)
		for _, change := range []func(*kmsg.PushTelemetryRequest){
			func(r *kmsg.PushTelemetryRequest) { r.SubscriptionID++ },
			func(r *kmsg.PushTelemetryRequest) { r.CompressionType = 9 },
			func(r *kmsg.PushTelemetryRequest) { r.Metrics = make([]byte, 1<<20+1) },
			func(r *kmsg.PushTelemetryRequest) { r.ClientInstanceID = none },
			func(r *kmsg.PushTelemetryRequest) { r.ClientInstanceID = [16]byte{15: 1} },
		} {
			got := s.subscriptionOf(conn, none)
			s.push(conn, got, change)
			s.subscriptionOf(conn, got.ClientInstanceID)
			s.push(conn, got)
		}
	})
	plain.addAlone("telemetry/compressed", func(s *session) {
		conn := s.Dial(1)
		push := func(codec int8, metrics []byte) {
			got := s.subscriptionOf(conn, none)
			s.push(conn, got, func(r *kmsg.PushTelemetryRequest) { r.CompressionType, r.Metrics = codec, metrics })
		}
		for codec := int8(1); codec <= 4; codec++ {
			push(codec, []byte("not compressed"))
		}
		push(1, nil)
		push(1, gzippedZeros(1<<20))
		push(1, gzippedZeros(1<<20+1))
	})
	plain.addAlone("telemetry/subscriptions", func(s *session) {
		own := "client_id=" + s.Name("c")
		s.subscribe("a", "match", own+".*", "metrics", "b.,a.", "interval.ms", "200000")
		s.subscribe("b", "match", own+"1,client_source_address=127.*", "metrics", "a.,c.", "interval.ms", "100000")
		s.subscribe("c", "match", own+"2", "metrics", "*", "interval.ms", "400000")
		s.subscribe("d", "match", own+".*,client_software_name=observer", "metrics", "d.")
		s.Sync()
		for _, suffix := range []string{"c1", "c2", "c11", "other"} {
			s.subscriptionOf(s.dialAs(s.Name(suffix)), none)
		}
		conn, hello := s.dialAs(s.Name("c")), apiVersions(3, "observer")
		conn.Read(hello, conn.Write(hello), s.target.Wait)
		got := s.subscriptionOf(conn, none)
		s.subscribe("d", "metrics", "e.")
		s.Sync()
		s.push(conn, got)
		s.push(conn, s.subscriptionOf(conn, got.ClientInstanceID))
	})
	secured.addAlone("telemetry/needs-no-permission", func(s *session) {
		s.asAlice(nil, func() { s.push(s.Conn(1), s.subscriptionOf(s.Conn(1), none)) })
	})
}
