package simclient

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
)

const transactionHeader = "ksim-transaction"

// Intents remembers which transactions their applications have asked to commit. It knows what the
// cluster does not, so it can tell an aborted read however the cluster has come to allow one.
type Intents struct {
	// commits says of each transaction, by its number, whether a commit was asked for.
	commits map[string]bool
}

// Begin returns the header for the records of a new transaction.
func (in *Intents) Begin() kmsg.Header {
	if in.commits == nil {
		in.commits = map[string]bool{}
	}
	number := strconv.Itoa(len(in.commits) + 1)
	in.commits[number] = false
	return kmsg.Header{Key: transactionHeader, Value: []byte(number)}
}

// Commit notes that the transaction with that header may become visible.
func (in *Intents) Commit(h kmsg.Header) { in.commits[string(h.Value)] = true }

// Forbids reports whether a record, or one that it is a copy of, is of a transaction that nobody
// has asked to commit.
func (in *Intents) Forbids(r batch.Record) bool {
	return slices.ContainsFunc(r.Headers, func(h kmsg.Header) bool {
		asked, known := in.commits[string(h.Value)]
		return h.Key == transactionHeader && known && !asked
	})
}
