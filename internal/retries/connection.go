package retries

// lateRoom is the gap that the end of a connection leaves in the order of sending, for what is read from it afterwards.
const lateRoom = 1 << 24

// Connection is a client's connection to a broker. Its instants are in the order of sending.
type Connection struct {
	broker         int32
	opened, closed int64 // closed is 0 while it is open
	late           int64 // how much of its lateRoom is used
	left           bool  // it was the client that closed it
	answers        answers
}

// Connect opens the account of a connection.
func (rg *Recogniser) Connect(broker int32) *Connection {
	return &Connection{broker: broker, opened: rg.Order(nil, 1)}
}

// Disconnect notes that either end has closed it.
func (rg *Recogniser) Disconnect(c *Connection) {
	if c.closed == 0 {
		c.closed = rg.Order(nil, lateRoom)
	}
}

// Leave comes before Disconnect if it is the client that closes it.
func (c *Connection) Leave() { c.left = c.left || c.closed == 0 }

// LeftBefore is ClosedBefore for a connection that its client closed.
func (c *Connection) LeftBefore(order int64) bool { return c.left && c.ClosedBefore(order) }

// Broker returns the one that it leads to.
func (c *Connection) Broker() int32 { return c.broker }

// Opened returns its first instant.
func (c *Connection) Opened() int64 { return c.opened }

// IsClosed reports whether no more answers can reach its client.
func (c *Connection) IsClosed() bool { return c.closed != 0 }

// ClosedBefore goes by the order of sending.
func (c *Connection) ClosedBefore(order int64) bool { return c.closed != 0 && c.closed < order }

// Order returns the first of n places in the order in which clients sent things. What is read from a
// closed connection goes before all on later ones, since its client sent it before it knew.
func (rg *Recogniser) Order(on *Connection, n int) int64 {
	if on != nil && on.closed != 0 && on.late+int64(n) <= lateRoom {
		on.late += int64(n)
		return on.closed + on.late - int64(n)
	}
	rg.order += int64(n)
	return rg.order - int64(n) + 1
}

// Beside reports whether two connections were open to one broker at once. A client writes to a
// partition, or reads it, on one at a time, so they are two clients'.
func (c *Connection) Beside(other *Connection) bool {
	return c != other && c.broker == other.broker && (c.closed == 0 || other.opened < c.closed) &&
		(other.closed == 0 || c.opened < other.closed)
}

// succeeds reports whether the other connection has ended, so that its client may have missed its last answers.
func (c *Connection) succeeds(other *Connection) bool { return c != other && other.closed != 0 }

// Origin is one simulated client. It tells the ledger what a real one's requests leave to be inferred.
type Origin struct {
	// Group is the one that it reads for, if any.
	Group string
}

// Parcel is one batch of a simulated producer, through all its attempts.
type Parcel struct{ records []*Record }

// author is all that is known of who made an attempt.
type author struct {
	origin     *Origin
	producerID int64
	connection *Connection
}

// Certainty is how sure the audit is that something is so.
type Certainty int8

// The degrees.
const (
	No Certainty = iota
	Perhaps
	Surely
)

// sameProducer compares the authors of two records' attempts.
func sameProducer(these []author, those ...author) Certainty {
	verdict := Perhaps
	for _, a := range these {
		for _, b := range those {
			switch {
			case a.origin != nil || b.origin != nil:
				if verdict = No; a.origin == b.origin {
					return Surely
				}
			case a.producerID >= 0 || b.producerID >= 0:
				if verdict = No; a.producerID == b.producerID {
					return Surely
				}
			case a.connection == b.connection:
				return Surely
			case a.connection.Beside(b.connection):
				verdict = No
			}
		}
	}
	return verdict
}
