package frontend

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A short request can name the same large thing many times, and its answer is built under the cluster's lock.
const (
	maxAnswerBytes = 64 << 20
	// entryBytes is what an entry of a list counts for, apart from the data of clients in it.
	entryBytes = 64
)

// Affords counts entries and clients' data towards the request's answer. If that makes it too large, it
// closes the connection and returns false.
func (r *Request) Affords(entries, dataBytes int) bool {
	if r.answerBytes > maxAnswerBytes {
		return false
	}
	if r.answerBytes += entries*entryBytes + dataBytes; r.answerBytes > maxAnswerBytes {
		r.Reject(fmt.Sprintf("the answer to its %s would pass ksim's limit of %d MiB",
			kmsg.NameForKey(r.Body.Key()), maxAnswerBytes>>20))
		return false
	}
	return true
}
