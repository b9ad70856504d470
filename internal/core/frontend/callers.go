package frontend

import (
	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/core/shareleader"
	"github.com/ksim/ksim/internal/txn"
)

// GroupCaller describes the client to a group coordinator.
func (r *Request) GroupCaller() groups.Caller {
	guard := r.Guard()
	return groups.Caller{
		ClientID: r.ClientID, Host: r.Conn.Host, Simulated: r.Conn.Simulated, Connection: r.Conn,
		MaySee: func(topic string) bool { return guard.Allows(OpDescribe, acl.Topic(topic)) },
	}
}

// ShareObserver returns the observer of the share partitions that the request opens.
func (r *Request) ShareObserver() shareleader.Observer { return r.Conn.frontend.Shares }

// TxnCaller describes the client to a transaction coordinator.
func (r *Request) TxnCaller(id string, producerID int64, epoch int16, version2 bool) txn.Caller {
	from := txn.Caller{
		TransactionalID: id, Producer: txn.Producer{ID: producerID, Epoch: epoch}, Simulated: r.Conn.Simulated,
		Connection: r.Conn,
	}
	if version2 {
		from.Version = txn.Version2
	}
	return from
}
