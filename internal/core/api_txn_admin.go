package core

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/txn"
)

func init() {
	serve(kmsg.DescribeTransactions, 0, 0, (*process).describeTransactions)
	serve(kmsg.ListTransactions, 0, 2, (*process).listTransactions)
	serve(kmsg.DescribeProducers, 0, 0, (*process).describeProducers)
}

func (p *process) describeTransactions(r *Request, req *kmsg.DescribeTransactionsRequest) {
	resp := kmsg.NewPtrDescribeTransactionsResponse()
	for _, id := range req.TransactionalIDs {
		d := p.describeTransaction(id)
		for _, t := range d.Topics {
			if !r.affords(1+len(t.Partitions), len(t.Topic)) {
				return
			}
		}
		resp.TransactionStates = append(resp.TransactionStates, d)
	}
	r.answer(resp)
}

func (p *process) describeTransaction(id string) kmsg.DescribeTransactionsResponseTransactionState {
	d := kmsg.DescribeTransactionsResponseTransactionState{TransactionalID: id}
	var c *txn.Coordinator
	if c, d.ErrorCode = p.txnCoordinator(id); c == nil {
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

func (p *process) listTransactions(r *Request, req *kmsg.ListTransactionsRequest) {
	resp := kmsg.NewPtrListTransactionsResponse()
	defer r.answer(resp)
	matches, ok := idFilter(req.TransactionalIDPattern)
	hosts := p.txnHosts()
	switch {
	case slices.ContainsFunc(hosts, func(h *txnHost) bool { return h.loading != nil }):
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
		states := h.states()
		for _, id := range states.IDs() {
			if s := states[id]; matches(id) && passes(phases, s.Phase.String()) && passes(producerIDs, s.Producer.ID) && p.isOldEnough(req, s) {
				resp.TransactionStates = append(resp.TransactionStates, kmsg.ListTransactionsResponseTransactionState{TransactionalID: id, ProducerID: s.Producer.ID, TransactionState: s.Phase.String()})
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

func (p *process) isOldEnough(req *kmsg.ListTransactionsRequest, s txn.State) bool {
	return req.Version < 1 || req.DurationFilterMillis < 0 || p.cluster.nowMillis()-s.StartedMillis > req.DurationFilterMillis
}

func (p *process) describeProducers(r *Request, req *kmsg.DescribeProducersRequest) {
	resp := kmsg.NewPtrDescribeProducersResponse()
	for _, t := range req.Topics {
		topic := kmsg.DescribeProducersResponseTopic{Topic: t.Topic}
		for _, index := range t.Partitions {
			result := p.producersOf(t.Topic, index)
			if topic.Partitions = append(topic.Partitions, result); !r.affords(len(result.ActiveProducers), 0) {
				return
			}
		}
		resp.Topics = append(resp.Topics, topic)
	}
	r.answer(resp)
}

func (p *process) producersOf(topic string, index int32) kmsg.DescribeProducersResponseTopicPartition {
	result := kmsg.DescribeProducersResponseTopicPartition{Partition: index}
	if err := metadata.CheckTopicName(topic); err != nil {
		result.ErrorCode, result.ErrorMessage = err.Wire()
		return result
	}
	if p.image.Topic(topic) == nil {
		result.ErrorCode, result.ErrorMessage = code.Errorf(code.UnknownTopicOrPartition, "there is no topic %s", topic).Wire()
		return result
	}
	var part *partition
	if part, result.ErrorCode = p.replica(p.image.Topic(topic), index, anyEpoch); result.ErrorCode != code.None {
		return result
	}
	for _, info := range part.log.Producers() {
		result.ActiveProducers = append(result.ActiveProducers, kmsg.DescribeProducersResponseTopicPartitionActiveProducer{
			ProducerID: info.ID, ProducerEpoch: int32(info.Epoch), LastSequence: info.LastSequence, LastTimestamp: info.LastTimestamp,
			CoordinatorEpoch: info.CoordinatorEpoch, CurrentTxnStartOffset: info.TransactionStart,
		})
	}
	return result
}
