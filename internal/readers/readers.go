// Package readers works out for which group a real client fetches. A fetch names no group, and clients that keep their
// library's client id all have the same. So it goes by when, where and how each connection began to read a partition,
// against what the groups' consumers were told. Its instants are in the ledger's order.
package readers

import (
	"slices"

	"github.com/ksim/ksim/internal/retries"
)

// The limits that keep a book bounded.
const (
	maxEntries  = 100_000 // of each table
	maxArrivals = 8       // of a client id
	maxRecent   = 256     // stays of a crew; runs and placings of a scene
)

// Partition goes by its topic's name, as a member keeps its assignment when the topic is created again.
type Partition struct {
	Topic string
	Index int32
}

// Book is the account of one cluster's real consumers. The zero Book is empty.
type Book struct {
	crewsOf map[string][]*crew // by group
	ids     map[string]*clientID
	scenes  map[sceneKey]*scene
	// crews and suitors are counts.
	crews, suitors int
	// Full says that there was no room for some consumer.
	Full bool
}

// clientID is one that has had to do with a group.
type clientID struct {
	groups       int
	firstGroupAt int64
	// arrivals are the latest connections that were opened to ask for metadata, as each client does when it starts.
	arrivals []*arrival
}

// arrival is the start of a client.
type arrival struct {
	at int64
	// produces says that a new producer has followed it, so that it need be no consumer's.
	produces bool
}

// arrivedBefore returns the latest that can be the start of a connection's client. It is zero if there is none.
func (id *clientID) arrivedBefore(on *retries.Connection) *arrival {
	latest := new(arrival)
	for _, a := range id.arrivals {
		if latest.at < a.at && a.at <= on.Opened() {
			latest = a
		}
	}
	return latest
}

func (b *Book) hasRoom(entries int) bool {
	b.Full = b.Full || entries >= maxEntries
	return entries < maxEntries
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// peer is a connection without its runs. Stays and placings keep only that, so that the past forms no chain.
type peer struct {
	*retries.Connection
	// Software is the library's name and version, if it has told them.
	Software string
	// It has asked for the start of a log, or for the end. Tools and some consumers ask for both.
	knowsStarts, knowsEnds bool
}

func (p *peer) knowsBothEnds() bool { return p.knowsStarts && p.knowsEnds }

// Line is a connection of a real consumer, or of a tool that looks like one.
type Line struct {
	*peer
	// Client is the client id of its latest request.
	Client string

	book  *Book
	order *retries.Recogniser
	runs  map[sceneKey]*Run
	// fetched is when it last asked for records.
	fetched int64
	// suitors is the book's count at that time.
	suitors int
	// strays says that its fetch session has a partition which no group wants under its client id.
	strays bool
}

// Line opens the account of a connection.
func (b *Book) Line(order *retries.Recogniser, on *retries.Connection) *Line {
	return &Line{peer: &peer{Connection: on}, book: b, order: order}
}

// Arrives notes that a connection's first business is to ask for metadata.
func (b *Book) Arrives(client string, on *retries.Connection) {
	if id := b.ids[client]; id != nil && id.arrivedBefore(on).at != on.Opened() {
		id.arrivals = append(id.arrivals[max(0, len(id.arrivals)-maxArrivals+1):], &arrival{at: on.Opened()})
	}
}

// BeginsToProduce notes a request for a producer id.
func (b *Book) BeginsToProduce(client string, on *retries.Connection) {
	if id := b.ids[client]; id != nil {
		id.arrivedBefore(on).produces = true
	}
}

func (l *Line) now() int64 { return l.order.Order(nil, 1) }

// isForeignTo reports whether the two are plainly different programs.
func (l *Line) isForeignTo(other *peer) bool {
	return l.Software != other.Software && l.Software != "" && other.Software != ""
}

// hasMembers reports whether a client has asked to join the group.
func (b *Book) hasMembers(group string) bool {
	return slices.ContainsFunc(b.crewsOf[group], func(cr *crew) bool { return cr.joined > 0 })
}
