// Package requests counts clients' requests and their errors, and finds the clients that spin on one request.
package requests

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// A tally costs about tallyBytes and the length of its client id. Together they may take maxBytes.
const (
	tallyBytes = 256
	maxBytes   = 4 << 20
)

// Key says which requests a tally counts.
type Key struct {
	Broker int32
	API    kmsg.Key
	Client string
	// Others stands in for Client once the book is full.
	Others bool
}

// Tally counts the requests of one key.
type Tally struct {
	Key
	// Sent includes those that are still waiting, and those that were lost.
	Sent int
	// Answers counts those that reached the client by their first error, which may be none.
	Answers []Answers

	// progress is shared by the tallies of a client id. It grows when the client writes or reads records.
	progress *int
	redials  *redials
}

// Answers counts those with one error code.
type Answers struct {
	Code  int16
	Count int
}

// Answered returns how many answers had an error code.
func (t *Tally) Answered(errorCode int16) int {
	for _, a := range t.Answers {
		if a.Code == errorCode {
			return a.Count
		}
	}
	return 0
}

func (t *Tally) noteAnswer(errorCode int16) {
	for i := range t.Answers {
		if t.Answers[i].Code == errorCode {
			t.Answers[i].Count++
			return
		}
	}
	t.Answers = append(t.Answers, Answers{errorCode, 1})
}

// Book is the account of one cluster's requests. The zero Book is ready to use.
type Book struct {
	tallies  map[Key]*Tally
	inOrder  []*Tally
	progress map[string]*int
	// othersProgress is that of all the clients for which there was no room.
	othersProgress int
	bytes          int
	used           [kmsg.MaxKey + 1]bool

	storms storms
	// clears tells a connection that what it remembers is out of date.
	clears int
}

// Clear begins all counts anew, and forgets the storms.
func (b *Book) Clear() { *b = Book{used: b.used, clears: b.clears + 1} }

func (b *Book) tally(key Key) *Tally {
	if t := b.tallies[key]; t != nil {
		return t
	}
	if b.tallies == nil {
		b.tallies, b.progress = map[Key]*Tally{}, map[string]*int{}
	}
	t := &Tally{Key: key, progress: &b.othersProgress}
	if !key.Others {
		if b.bytes >= maxBytes {
			return b.tally(Key{Broker: key.Broker, API: key.API, Others: true})
		}
		b.bytes += tallyBytes + len(key.Client)
		if b.progress[key.Client] == nil {
			b.progress[key.Client] = new(int)
		}
		t.progress = b.progress[key.Client]
	}
	b.tallies[key], b.used[key.API], b.inOrder = t, true, append(b.inOrder, t)
	return t
}

// Used reports whether any client has sent a request of an API.
func (b *Book) Used(api kmsg.Key) bool { return b.used[api] }

// Tallies returns the counts, by API, client and broker. They must not be changed.
func (b *Book) Tallies() []*Tally {
	return slices.SortedStableFunc(slices.Values(b.inOrder), func(a, b *Tally) int {
		return cmp.Or(cmp.Compare(a.API, b.API), strings.Compare(a.Client, b.Client), cmp.Compare(a.Broker, b.Broker))
	})
}

// Filter chooses requests. A field that is nil matches all.
type Filter struct {
	API     *kmsg.Key
	Client  *string
	Brokers []int32
	// Error chooses those whose answer has reached the client with this code.
	Error *int16
}

// Count returns the number of requests that match. It is not exact if the book had no room for some of the client's.
func (b *Book) Count(f Filter) (count int, exact bool) {
	exact = true
	for _, t := range b.inOrder {
		switch key := t.Key; {
		case f.API != nil && *f.API != key.API, f.Brokers != nil && !slices.Contains(f.Brokers, key.Broker):
		case f.Client != nil && key.Others:
			exact = exact && b.tallies[Key{Broker: key.Broker, API: key.API, Client: *f.Client}] != nil
		case f.Client != nil && *f.Client != key.Client:
		case f.Error != nil:
			count += t.Answered(*f.Error)
		default:
			count += t.Sent
		}
	}
	return count, exact
}

// Connection is the book's view of one connection.
type Connection struct {
	book   *Book
	broker int32
	// latest spares most requests the look-up.
	latest  *Tally
	streaks []streak
	clears  int
	closed  bool
}

// Connect begins the account of a connection to a broker.
func (b *Book) Connect(broker int32) Connection { return Connection{book: b, broker: broker} }

// Close notes that either end has closed it.
func (c *Connection) Close() { c.closed = true }

// Sent counts a request.
func (c *Connection) Sent(api kmsg.Key, client string) *Tally {
	if c.clears != c.book.clears {
		c.latest, c.streaks, c.clears = nil, nil, c.book.clears
	}
	if t := c.latest; t == nil || t.API != api || t.Client != client || t.Others {
		c.latest = c.book.tally(Key{Broker: c.broker, API: api, Client: client})
	}
	c.latest.Sent++
	return c.latest
}

// Answered counts the answer to a request that Sent has counted in t. It returns the text of a storm that begins with
// this answer, if one does.
func (c *Connection) Answered(t *Tally, x *Exchange) (storm string) {
	errorCode := code.None
	if x.Response != nil {
		errorCode = firstError(x.Response)
	}
	t.noteAnswer(errorCode)
	if x.Simulated {
		return "" // it is ksim's own, and backs off
	}
	return c.watch(t, x, errorCode)
}
