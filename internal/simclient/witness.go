package simclient

import "github.com/ksim/ksim/internal/batch"

// Witness is a Cluster that is also told what only its clients know, such as which attempts carry the
// same message. A test can then judge the audit, which has to go by what is on the wire.
type Witness interface {
	// ProducerStarts is called again when a producer starts over as a new process.
	ProducerStarts(ProducerSettings) ProducerWitness
	ConsumerStarts(ConsumerSettings) ConsumerWitness
}

// ProducerWitness follows one producer.
type ProducerWitness interface {
	// Ships tells of one attempt at a batch. Messages are numbered in the order of Send, and wire is
	// the bytes that the cluster is given to keep. answered is not called if the producer ends first.
	Ships(topic string, partition int32, messages []int, wire []byte) (answered func(refusal int16))
	// Commits tells of one attempt to make offsets a part of the transaction.
	Commits(group string, positions []Position) (accepted func())
	// Ends tells of one attempt to end the transaction.
	Ends(commit bool) (confirmed func())
}

// ConsumerWitness follows one consumer.
type ConsumerWitness interface {
	// Fetched tells of the batches that a fetch from an offset brought, markers and aborted ones too.
	Fetched(partition int32, offset int64, batches []*batch.Batch)
	// Commits tells of one attempt at a commit.
	Commits(group string, positions []Position) (accepted func())
}

func witnessOf(cluster Cluster) Witness {
	if w, ok := cluster.(Witness); ok {
		return w
	}
	return nobody{}
}

// nobody is the witness of a cluster that has none.
type nobody struct{}

func (nobody) ProducerStarts(ProducerSettings) ProducerWitness { return nobody{} }
func (nobody) ConsumerStarts(ConsumerSettings) ConsumerWitness { return nobody{} }
func (nobody) Ships(string, int32, []int, []byte) func(int16)  { return func(int16) {} }
func (nobody) Commits(string, []Position) func()               { return func() {} }
func (nobody) Ends(bool) func()                                { return func() {} }
func (nobody) Fetched(int32, int64, []*batch.Batch)            {}
