package requests

import (
	"cmp"
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
)

// Exchange is a request and its answer, as it reaches the client.
type Exchange struct {
	Client  string
	Request kmsg.Request
	// Response is nil for a write with acks=0.
	Response kmsg.Response
	// Records is 0 if the answer brings none. Otherwise it differs between answers that bring different ones.
	Records   Fingerprint
	Simulated bool
	// At is cluster time, and Lived the part of it that was not skipped. With Frozen, neither follows the real clock.
	At, Lived clock.Time
	Frozen    bool
	// Sent is when the request left its client, in cluster time.
	Sent clock.Time
}

// firstError spares the commonest APIs the cost of reflection.
func firstError(response kmsg.Response) int16 {
	switch r := response.(type) {
	case *kmsg.ProduceResponse:
		for i := range r.Topics {
			for j := range r.Topics[i].Partitions {
				if found := r.Topics[i].Partitions[j].ErrorCode; found != code.None {
					return found
				}
			}
		}
		return code.None
	case *kmsg.FetchResponse:
		for i := range r.Topics {
			for j := range r.Topics[i].Partitions {
				if found := r.Topics[i].Partitions[j].ErrorCode; found != code.None && r.ErrorCode == code.None {
					return found
				}
			}
		}
		return r.ErrorCode
	case *kmsg.MetadataResponse:
		found := r.ErrorCode
		for i := range r.Topics {
			found = cmp.Or(found, r.Topics[i].ErrorCode)
			for j := range r.Topics[i].Partitions {
				found = cmp.Or(found, r.Topics[i].Partitions[j].ErrorCode)
			}
		}
		return found
	}
	return firstErrorIn(reflect.ValueOf(response).Elem())
}

func firstErrorIn(entry reflect.Value) (found int16) {
	for i := range entry.NumField() {
		switch field := entry.Field(i); {
		case field.Kind() == reflect.Int16 && field.Int() != 0 && entry.Type().Field(i).Name == "ErrorCode":
			return int16(field.Int()) // an entry's own error explains those below it
		case field.Kind() == reflect.Slice && field.Type().Elem().Kind() == reflect.Struct:
			for j := 0; j < field.Len() && found == code.None; j++ {
				found = firstErrorIn(field.Index(j))
			}
		}
	}
	return found
}

// wrote reports whether it is a write of which some part was acknowledged.
func (x *Exchange) wrote() bool {
	r, ok := x.Response.(*kmsg.ProduceResponse)
	for i := 0; ok && i < len(r.Topics); i++ {
		for j := range r.Topics[i].Partitions {
			if r.Topics[i].Partitions[j].ErrorCode == code.None {
				return true
			}
		}
	}
	return x.Response == nil
}

// inVain reports whether to repeat the request at once would be a fault of its sender's.
func (x *Exchange) inVain(errorCode int16) bool {
	// Java's consumer and aiokafka fetch again at once after an error that they hide from the application, and have
	// no setting against it. These two they hand on.
	handedOn := errorCode == code.OffsetOutOfRange || errorCode == code.TopicAuthorizationFailed
	switch r := x.Request.(type) {
	case *kmsg.FetchRequest:
		longPoll := x.Records == 0 && r.MaxWaitMillis > 0 && r.MinBytes > 0
		return handedOn || errorCode == code.None && !longPoll
	case *kmsg.ShareFetchRequest:
		return handedOn
	case *kmsg.MetadataRequest, *kmsg.FindCoordinatorRequest, *kmsg.ApiVersionsRequest, *kmsg.ListOffsetsRequest,
		*kmsg.OffsetFetchRequest, *kmsg.OffsetForLeaderEpochRequest:
		return true // these change nothing, even if they succeed
	}
	return errorCode != code.None
}

// Fingerprint tells exchanges apart. It is FNV-1a over words.
type Fingerprint uint64

// With adds a number.
func (f Fingerprint) With(n int64) Fingerprint {
	const offset, prime = 14695981039346656037, 1099511628211
	return (f^Fingerprint(n))*prime + offset
}

func with[T string | []byte](f Fingerprint, text T) Fingerprint {
	for i := range len(text) {
		f = f.With(int64(text[i]))
	}
	return f
}

// fingerprint is equal for a request and its repeat, unless the answer tells of some progress.
func (x *Exchange) fingerprint(errorCode int16) Fingerprint {
	f := x.Records.With(int64(errorCode))
	switch r := x.Request.(type) {
	case *kmsg.ProduceRequest: // some clients stamp a retry anew, which changes the header of its batch
		for _, t := range r.Topics {
			for _, p := range t.Partitions {
				f = with(with(f, t.Topic), t.TopicID[:]).With(int64(p.Partition))
				f = with(f, p.Records[min(len(p.Records), batch.HeaderSize):])
			}
		}
	case *kmsg.FetchRequest: // its session's epoch grows with each repeat
		for i := range r.Topics {
			t := &r.Topics[i]
			f = with(with(f, t.Topic), t.TopicID[:])
			for j := range t.Partitions {
				f = f.With(int64(t.Partitions[j].Partition)).With(t.Partitions[j].FetchOffset)
			}
		}
	case *kmsg.ListOffsetsRequest, *kmsg.OffsetFetchRequest: // to watch an offset move is not in vain
		f = with(f, x.Response.AppendTo(r.AppendTo(nil)))
	default:
		f = with(f, r.AppendTo(nil))
	}
	return f
}
