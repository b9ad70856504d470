package core

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// need returns the error for an entry that the client may not ask about. It sees the root of the
// request, and the entries below it in both the request and the response.
type need func(*guard, entry, subject) *code.Error

func onCluster(op kmsg.ACLOperation) need {
	return func(g *guard, e entry, _ subject) *code.Error {
		if !e.isRoot() {
			return nil
		}
		return g.require(op, acl.Cluster)
	}
}

// unless waives a need for those who may do an operation on the cluster.
func unless(op kmsg.ACLOperation, other need) need {
	return func(g *guard, e entry, s subject) *code.Error {
		if g.allows(op, acl.Cluster) {
			return nil
		}
		return other(g, e, s)
	}
}

// onTopics leaves a topic whose id is unknown to the handler.
func onTopics(op kmsg.ACLOperation) need {
	return func(g *guard, _ entry, s subject) *code.Error {
		if s.topic == "" {
			return nil
		}
		return g.require(op, acl.Topic(s.topic))
	}
}

func onGroups(op kmsg.ACLOperation) need { return onNamed(op, "Group", "Groups", acl.Group) }

func onTransactions(op kmsg.ACLOperation) need {
	return onNamed(op, "TransactionalID", "TransactionalIDs", acl.TransactionalID)
}

// onNamed is for resources of which a request names one in a field, or in later versions several in a list.
func onNamed(op kmsg.ACLOperation, field, list string, resource func(string) acl.Resource) need {
	return func(g *guard, e entry, _ subject) *code.Error {
		if several := e.field(list); !e.field(field).IsValid() || several.IsValid() && several.Len() > 0 {
			return nil
		}
		return g.require(op, resource(e.text(field)))
	}
}

func onSettings(op kmsg.ACLOperation) need {
	return func(g *guard, e entry, _ subject) *code.Error {
		kind := e.field("ResourceType")
		if !kind.IsValid() {
			return nil
		}
		switch kmsg.ConfigResourceType(kind.Int()) {
		case kmsg.ConfigResourceTypeTopic:
			return g.require(op, acl.Topic(e.text("ResourceName")))
		case kmsg.ConfigResourceTypeGroupConfig:
			return g.require(op, acl.Group(e.text("ResourceName")))
		}
		return g.require(op, acl.Cluster)
	}
}

func mayProduceInTransaction(g *guard, e entry, _ subject) *code.Error {
	id := g.request.Body.(*kmsg.ProduceRequest).TransactionID
	transactional := func(in batch.Inspection) bool { return in.Batch != nil && in.Batch.IsTransactional() }
	if !e.isRoot() || id == nil || !slices.ContainsFunc(g.request.batches, transactional) {
		return nil
	}
	return g.require(opWrite, acl.TransactionalID(*id))
}

// mayFetch lets only brokers read as a replica, which sees records above the high watermark.
func mayFetch(g *guard, e entry, s subject) *code.Error {
	req := g.request.Body.(*kmsg.FetchRequest)
	if req.Version < 15 && req.ReplicaID < 0 || req.Version >= 15 && req.ReplicaState.ID < 0 {
		return onTopics(opRead)(g, e, s)
	}
	if !s.inTopic || g.require(opClusterAction, acl.Cluster) == nil {
		return nil
	}
	return &code.Error{Code: code.TopicAuthorizationFailed}
}

func mayFindCoordinator(g *guard, e entry, _ subject) *code.Error {
	req := g.request.Body.(*kmsg.FindCoordinatorRequest)
	key := e.text("CoordinatorKey") + e.text("Key")
	switch {
	case e.isRoot() && req.Version >= 4:
		return nil
	case req.CoordinatorType == 0:
		return g.require(opDescribe, acl.Group(key))
	case req.CoordinatorType == 1:
		return g.require(opDescribe, acl.TransactionalID(key))
	}
	return g.require(opClusterAction, acl.Cluster)
}

func maySubscribe(g *guard, e entry, _ subject) (err *code.Error) {
	if e.isRoot() {
		for _, topic := range g.request.Body.(*kmsg.ConsumerGroupHeartbeatRequest).SubscribedTopicNames {
			err = cmp.Or(err, g.require(opDescribe, acl.Topic(topic)))
		}
	}
	return err
}

// mayInitProducer gives an id for idempotence to anyone who could write to some topic.
func mayInitProducer(g *guard, _ entry, _ subject) *code.Error {
	if id := g.request.Body.(*kmsg.InitProducerIDRequest).TransactionalID; id != nil {
		return g.require(opWrite, acl.TransactionalID(*id))
	}
	if g.access.AllowsSome(opWrite, kmsg.ACLResourceTypeTopic) {
		return nil
	}
	return g.require(opIdempotentWrite, acl.Cluster)
}

// mayAddPartitions adds all partitions or none. From version 4 the request is for brokers.
func mayAddPartitions(g *guard, e entry, s subject) *code.Error {
	req := g.request.Body.(*kmsg.AddPartitionsToTxnRequest)
	switch {
	case req.Version >= 4:
		return g.require(opClusterAction, acl.Cluster)
	case e.isRoot():
		return g.require(opWrite, acl.TransactionalID(req.TransactionalID))
	case !g.allows(opWrite, acl.Topic(s.topic)):
		return g.require(opWrite, acl.Topic(s.topic))
	case !slices.ContainsFunc(req.Topics, func(t kmsg.AddPartitionsToTxnRequestTopic) bool { return !g.allows(opWrite, acl.Topic(t.Topic)) }):
		return nil
	case s.partition == noPartition:
		return nil // each partition has its own answer
	case g.image.Topic(s.topic).Partition(s.partition) == nil:
		return &code.Error{Code: code.UnknownTopicOrPartition}
	}
	return &code.Error{Code: code.OperationNotAttempted}
}

// mayDeleteTopic tells those who may see a topic its name, or that it does not exist, even if they could not delete it.
func mayDeleteTopic(g *guard, e entry, s subject) *code.Error {
	if e.topicID() != (metadata.TopicID{}) {
		err := onTopics(opDelete)(g, e, s)
		if err != nil && g.allows(opDescribe, acl.Topic(s.topic)) {
			assign(e.field("Topic"), reflect.ValueOf(s.topic))
		}
		return err
	}
	if err := onTopics(opDescribe)(g, e, s); err != nil {
		return err
	}
	if s.topic != "" && g.image.Topic(s.topic) == nil && !g.allows(opDelete, acl.Topic(s.topic)) {
		return &code.Error{Code: code.UnknownTopicOrPartition}
	}
	return onTopics(opDelete)(g, e, s)
}
