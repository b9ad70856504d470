package txnapi

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/txn"
)

var describeTransactionsAPI = &frontend.API{
	Key:      kmsg.DescribeTransactions,
	Versions: frontend.Versions(0, 0),
	Shape:    &protocol.Shape{TransactionalID: protocol.Fields{"TransactionalID", "TransactionalIDs"}},
	Permission: frontend.Censored(frontend.Needs(frontend.OnTransactions(frontend.OpDescribe)), censorTransactions).
		Amended(zeroProducer),
	Handler: frontend.Handle(describeTransactions),
}

var listTransactionsAPI = &frontend.API{
	Key:        kmsg.ListTransactions,
	Versions:   frontend.Versions(0, 2),
	Shape:      &protocol.Shape{Other: protocol.Fields{"TransactionalIDPattern"}},
	Permission: frontend.Censored(frontend.Anyone(), censorTransactionList),
	Handler:    frontend.Handle(listTransactions),
}

var describeProducersAPI = &frontend.API{
	Key:        kmsg.DescribeProducers,
	Versions:   frontend.Versions(0, 0),
	Shape:      &protocol.Shape{Topic: protocol.Fields{"Topic"}, Partition: protocol.Fields{"Partition", "Partitions"}},
	Permission: frontend.Needs(frontend.OnTopics(frontend.OpRead)),
	Handler:    frontend.Handle(describeProducers),
}

func describeTransactions(p *node.Process, r *frontend.Request, req *kmsg.DescribeTransactionsRequest) {
	resp := kmsg.NewPtrDescribeTransactionsResponse()
	for _, id := range req.TransactionalIDs {
		d := describeTransaction(p, id)
		for _, t := range d.Topics {
			if !r.Affords(1+len(t.Partitions), len(t.Topic)) {
				return
			}
		}
		resp.TransactionStates = append(resp.TransactionStates, d)
	}
	r.Answer(resp)
}

func describeTransaction(p *node.Process, id string) kmsg.DescribeTransactionsResponseTransactionState {
	d := kmsg.DescribeTransactionsResponseTransactionState{TransactionalID: id}
	var c *txn.Coordinator
	if c, d.ErrorCode = coordinator.OfTransaction(p, id); c == nil {
		return d
	}
	s, ok := c.State(id)
	if !ok {
		d.ErrorCode = code.TransactionalIDNotFound
		return d
	}
	d.State, d.TimeoutMillis, d.StartTimestamp = s.Phase.String(), int32(s.Timeout.Milliseconds()), s.StartedMillis
	d.ProducerID, d.ProducerEpoch = s.Producer.ID, s.Producer.Epoch
	for _, t := range s.Topics() {
		d.Topics = append(d.Topics, kmsg.DescribeTransactionsResponseTransactionStateTopic(t))
	}
	return d
}

func listTransactions(p *node.Process, r *frontend.Request, req *kmsg.ListTransactionsRequest) {
	resp := kmsg.NewPtrListTransactionsResponse()
	defer r.Answer(resp)
	matches, ok := idFilter(req.TransactionalIDPattern)
	hosts := coordinator.Transactions.Hosts(p)
	switch {
	case slices.ContainsFunc(hosts, func(h *coordinator.Host[txn.Coordinator]) bool { return h.Loading() }):
		resp.ErrorCode = code.CoordinatorLoadInProgress
		return
	case !ok:
		resp.ErrorCode = code.InvalidRegularExpression
		return
	}
	phases, known := slices.Compact(slices.Sorted(slices.Values(req.StateFilters))), kmsg.TransactionStateStrings()
	producerIDs := slices.Sorted(slices.Values(req.ProducerIDFilters))
	for _, name := range phases {
		if !slices.Contains(known, name) {
			resp.UnknownStateFilters = append(resp.UnknownStateFilters, name)
		}
	}
	for _, h := range hosts {
		if h.Machine == nil {
			continue
		}
		states := h.Machine.States()
		for _, id := range states.IDs() {
			if s := states[id]; matches(id) && passes(phases, s.Phase.String()) && passes(producerIDs, s.Producer.ID) &&
				isOldEnough(p, req, s) {
				resp.TransactionStates = append(resp.TransactionStates, kmsg.ListTransactionsResponseTransactionState{
					TransactionalID: id, ProducerID: s.Producer.ID, TransactionState: s.Phase.String(),
				})
			}
		}
	}
}

// idFilter matches whole ids, and without a pattern all.
func idFilter(pattern *string) (matches func(id string) bool, ok bool) {
	if pattern == nil || *pattern == "" {
		return func(string) bool { return true }, true
	}
	compiled, err := regexp.Compile(*pattern)
	if err != nil {
		return nil, false
	}
	compiled.Longest()
	return func(id string) bool { return compiled.FindString(id) == id }, true
}

// passes looks a value up in a sorted filter. An empty one lets all pass.
func passes[T cmp.Ordered](filter []T, value T) bool {
	_, listed := slices.BinarySearch(filter, value)
	return listed || len(filter) == 0
}

func isOldEnough(p *node.Process, req *kmsg.ListTransactionsRequest, s txn.State) bool {
	return req.Version < 1 || req.DurationFilterMillis < 0 ||
		p.Env.NowMillis()-s.StartedMillis > req.DurationFilterMillis
}

func describeProducers(p *node.Process, r *frontend.Request, req *kmsg.DescribeProducersRequest) {
	resp := kmsg.NewPtrDescribeProducersResponse()
	for _, t := range req.Topics {
		topic := kmsg.DescribeProducersResponseTopic{Topic: t.Topic}
		for _, index := range t.Partitions {
			result := producersOf(p, t.Topic, index)
			if topic.Partitions = append(topic.Partitions, result); !r.Affords(len(result.ActiveProducers), 0) {
				return
			}
		}
		resp.Topics = append(resp.Topics, topic)
	}
	r.Answer(resp)
}

func producersOf(p *node.Process, topic string, index int32) kmsg.DescribeProducersResponseTopicPartition {
	result := kmsg.DescribeProducersResponseTopicPartition{Partition: index}
	if err := metadata.CheckTopicName(topic); err != nil {
		result.ErrorCode, result.ErrorMessage = err.Wire()
		return result
	}
	if p.Image.Topic(topic) == nil {
		result.ErrorCode, result.ErrorMessage = code.Errorf(code.UnknownTopicOrPartition, "there is no topic %s",
			topic).Wire()
		return result
	}
	var part *node.Replica
	if part, result.ErrorCode = p.Replica(p.Image.Topic(topic), index, node.AnyEpoch); result.ErrorCode != code.None {
		return result
	}
	for _, info := range part.Log.Producers() {
		result.ActiveProducers = append(result.ActiveProducers,
			kmsg.DescribeProducersResponseTopicPartitionActiveProducer{
				ProducerID: info.ID, ProducerEpoch: int32(info.Epoch), LastSequence: info.LastSequence,
				LastTimestamp:    info.LastTimestamp,
				CoordinatorEpoch: info.CoordinatorEpoch, CurrentTxnStartOffset: info.TransactionStart,
			})
	}
	return result
}

func zeroProducer(e protocol.Entry, _ kmsg.Request) { e.Clear("ProducerID", "ProducerEpoch") }

func censorTransactions(g *frontend.Guard, resp *kmsg.DescribeTransactionsResponse) {
	for i := range resp.TransactionStates {
		state := &resp.TransactionStates[i]
		state.Topics = frontend.Visible(g, state.Topics,
			func(t kmsg.DescribeTransactionsResponseTransactionStateTopic) acl.Resource { return acl.Topic(t.Topic) })
	}
}

func censorTransactionList(g *frontend.Guard, resp *kmsg.ListTransactionsResponse) {
	resp.TransactionStates = frontend.Visible(g, resp.TransactionStates,
		func(s kmsg.ListTransactionsResponseTransactionState) acl.Resource {
			return acl.TransactionalID(s.TransactionalID)
		})
}
