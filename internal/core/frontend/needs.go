package frontend

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/protocol"
)

// The operations that ACLs allow.
const (
	OpRead            = kmsg.ACLOperationRead
	OpWrite           = kmsg.ACLOperationWrite
	OpCreate          = kmsg.ACLOperationCreate
	OpDelete          = kmsg.ACLOperationDelete
	OpAlter           = kmsg.ACLOperationAlter
	OpDescribe        = kmsg.ACLOperationDescribe
	OpClusterAction   = kmsg.ACLOperationClusterAction
	OpDescribeConfigs = kmsg.ACLOperationDescribeConfigs
	OpAlterConfigs    = kmsg.ACLOperationAlterConfigs
	OpIdempotentWrite = kmsg.ACLOperationIdempotentWrite
)

// The kinds of resource that they protect.
const (
	Cluster         = kmsg.ACLResourceTypeCluster
	Group           = kmsg.ACLResourceTypeGroup
	Topic           = kmsg.ACLResourceTypeTopic
	TransactionalID = kmsg.ACLResourceTypeTransactionalId
)

// AllGroupOperations is what a client may do when there is no authorizer, as bits by ACL operation.
const AllGroupOperations = 0b1101_0100_1000

// Need is one condition for being served.
type Need struct {
	// On lists the kinds of resource, among those of the API's shape, for which it decides. Cluster stands for all.
	On    []kmsg.ACLResourceType
	Judge Judge
}

// Judge returns the error for an entry that the client may not ask about. It sees the root of the request, and the
// entries below it in both the request and the response.
type Judge func(*Guard, protocol.Entry, protocol.Subject) *code.Error

// Rule is a need that only one API has.
func Rule(judge Judge, on ...kmsg.ACLResourceType) Need { return Need{on, judge} }

// OnCluster needs an operation on the cluster.
func OnCluster(op kmsg.ACLOperation) Need {
	return Rule(func(g *Guard, e protocol.Entry, _ protocol.Subject) *code.Error {
		if !e.IsRoot() {
			return nil
		}
		return g.Require(op, acl.Cluster)
	}, Cluster)
}

// Unless waives a need for those who may do an operation on the cluster.
func Unless(op kmsg.ACLOperation, other Need) Need {
	return Rule(func(g *Guard, e protocol.Entry, s protocol.Subject) *code.Error {
		if g.Allows(op, acl.Cluster) {
			return nil
		}
		return other.Judge(g, e, s)
	}, other.On...)
}

// OnTopics needs an operation on each topic. It leaves one whose id is unknown to the handler.
func OnTopics(op kmsg.ACLOperation) Need {
	return Rule(func(g *Guard, _ protocol.Entry, s protocol.Subject) *code.Error {
		return g.RequireOnTopic(op, s)
	}, Topic)
}

// RequireOnTopic is what OnTopics asks of one subject.
func (g *Guard) RequireOnTopic(op kmsg.ACLOperation, s protocol.Subject) *code.Error {
	if s.Topic == "" {
		return nil
	}
	return g.Require(op, acl.Topic(s.Topic))
}

// OnGroups needs an operation on each group.
func OnGroups(op kmsg.ACLOperation) Need {
	return Rule(func(g *Guard, e protocol.Entry, _ protocol.Subject) *code.Error {
		if name, named := e.Name(g.Request.api.Shape.Group); named {
			return g.Require(op, acl.Group(name))
		}
		return nil
	}, Group)
}

// OnTransactions needs an operation on each transactional id.
func OnTransactions(op kmsg.ACLOperation) Need {
	return Rule(func(g *Guard, e protocol.Entry, _ protocol.Subject) *code.Error {
		if name, named := e.Name(g.Request.api.Shape.TransactionalID); named {
			return g.Require(op, acl.TransactionalID(name))
		}
		return nil
	}, TransactionalID)
}
