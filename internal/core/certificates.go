package core

import (
	"errors"
	"slices"

	"github.com/ksim/ksim/internal/trace"
)

// CertKind is what clients make of a broker's certificate.
type CertKind string

// The kinds of certificate.
const (
	ValidCert     CertKind = ""
	ExpiredCert   CertKind = "expired"
	UntrustedCert CertKind = "untrusted"
)

// ErrNoTLS is the error of RotateCert in a cluster without certificates.
var ErrNoTLS = errors.New("no listener has TLS; turn it on with --tls, broker.TLS() or `cluster tls`")

// RotateCert has brokers show another certificate to new connections. Without ids, all do, and those added later.
func (c *brokerControls) RotateCert(kind CertKind, ids ...int32) error {
	if len(ids) > 0 {
		if err := c.CheckBrokers(ids...); err != nil {
			return err
		}
	}
	if err := c.network.RotateCert(kind, ids); err != nil {
		return err
	}
	c.spoiltCerts = kind != ValidCert || c.spoiltCerts && len(ids) > 0
	what := "has a new certificate"
	if kind != ValidCert {
		what += ", which is " + string(kind)
	}
	for _, id := range c.BrokerIDs() {
		if len(ids) == 0 || slices.Contains(ids, id) {
			c.observer.BrokerActed(id, what)
			c.observer.Act(trace.Act{Verb: trace.Certify, Broker: id, Note: string(kind)})
		}
	}
	return nil
}

// ByBroker holds a value that all brokers share, unless they were given their own since.
type ByBroker[T any] struct {
	shared T
	own    map[int32]T
}

// Set gives some brokers a value or, without ids, all.
func (b *ByBroker[T]) Set(value T, ids ...int32) {
	if len(ids) == 0 {
		*b = ByBroker[T]{shared: value}
	} else if b.own == nil {
		b.own = map[int32]T{}
	}
	for _, id := range ids {
		b.own[id] = value
	}
}

// Of returns a broker's value.
func (b *ByBroker[T]) Of(id int32) T {
	if value, ok := b.own[id]; ok {
		return value
	}
	return b.shared
}
