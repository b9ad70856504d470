package ledger

// lateRoom is the gap that the end of a connection leaves in the ledger's order, for what is read from it afterwards.
const lateRoom = 1 << 24

// Connection is a client's connection to a broker. Its instants are in the ledger's order.
type Connection struct {
	broker         int32
	opened, closed int64 // closed is 0 while it is open
	late           int64 // how much of its lateRoom is used
	answers        answers
}

// Connect opens the account of a connection.
func (l *Ledger) Connect(broker int32) *Connection {
	return &Connection{broker: broker, opened: l.Order(nil, 1)}
}

// Disconnect notes that either end has closed it.
func (l *Ledger) Disconnect(c *Connection) {
	if c.closed == 0 {
		c.closed = l.Order(nil, lateRoom)
	}
}

// Order returns the first of n places in the order in which clients sent things. What is read from a
// closed connection goes before all on later ones, since its client sent it before it knew.
func (l *Ledger) Order(on *Connection, n int) int64 {
	if on != nil && on.closed != 0 && on.late+int64(n) <= lateRoom {
		on.late += int64(n)
		return on.closed + on.late - int64(n)
	}
	l.order += int64(n)
	return l.order - int64(n) + 1
}

// beside reports whether two connections were open to one broker at once. A client writes to a
// partition, or reads it, on one at a time, so they are two clients'.
func (c *Connection) beside(other *Connection) bool {
	return c != other && c.broker == other.broker && (c.closed == 0 || other.opened < c.closed) && (other.closed == 0 || c.opened < other.closed)
}

// succeeds reports whether the other connection has ended, so that its client may have missed its last answers.
func (c *Connection) succeeds(other *Connection) bool { return c != other && other.closed != 0 }

// Origin is one simulated client. It tells the ledger what a real one's requests leave to be inferred.
type Origin struct {
	// Group is the one that it reads for, if any.
	Group string
}

// Parcel is one batch of a simulated producer, through all its attempts.
type Parcel struct{ records []*record }

// author is all that is known of who made an attempt.
type author struct {
	origin     *Origin
	producerID int64
	connection *Connection
}

// certainty is how sure the ledger is that something is so.
type certainty int8

const (
	no certainty = iota
	perhaps
	surely
)

// sameProducer compares the authors of two records' attempts.
func sameProducer(these []author, those ...author) certainty {
	verdict := perhaps
	for _, a := range these {
		for _, b := range those {
			switch {
			case a.origin != nil || b.origin != nil:
				if verdict = no; a.origin == b.origin {
					return surely
				}
			case a.producerID >= 0 || b.producerID >= 0:
				if verdict = no; a.producerID == b.producerID {
					return surely
				}
			case a.connection == b.connection:
				return surely
			case a.connection.beside(b.connection):
				verdict = no
			}
		}
	}
	return verdict
}
