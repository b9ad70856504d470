package core

import "github.com/ksim/ksim/internal/ledger"

// What a simulated client tells the audit about itself and its batches.
type (
	Origin = ledger.Origin
	Parcel = ledger.Parcel
)

// Line is what a simulated client does with its connection.
type Line interface {
	Submit(*Request)
	Close()
}

// Dial is Connect for a simulated client.
func (c *Cluster) Dial(broker int32, peer Peer) (Line, error) {
	conn, err := c.Connect(broker, Client{Host: "simulated", Simulated: true}, peer)
	if err != nil {
		return nil, err
	}
	return conn, nil
}
