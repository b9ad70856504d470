//go:build clients

package clients

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ksim/ksim/conformance/internal/serve"
)

// copyRound has the next round of orders copied in a transaction, which stays open.
func (r *running) copyRound() []record {
	r.t.Helper()
	r.commands <- command{verb: "copy"}
	return r.await(perCopy)
}

func (r *running) end(verb string) { r.commands <- command{verb: verb} }

func expectRoundsCommitted(cluster *serve.Cluster, rounds int) {
	for partition := range 2 {
		cluster.Steps(fmt.Sprintf("wait offset readers orders/%d committed=%d", partition, rounds*perWrite))
	}
}

// An application copies three rounds of orders. It commits the first, commits the second after its coordinator
// has died, and aborts the third, which its successor then copies again.
func TestTransactionsCommitAndAbortWithTheirOffsets(t *testing.T) {
	t.Parallel()
	for _, c := range matrix {
		if c.transact == nil {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			// Broker 1 coordinates the transactions and leads the output, and broker 2 has the groups and the input.
			cluster := ksim.Start(t, "--set", "min.insync.replicas=2",
				"--set", "transaction.state.log.num.partitions=1", "--topic", "__transaction_state partitions=1 replicas=1,3,2",
				"--set", "offsets.topic.num.partitions=1", "--topic", "__consumer_offsets partitions=1 replicas=2,3,1",
				"--topic", "orders partitions=2 replicas=2,3,1", "--topic", "invoices partitions=2 replicas=1,3,2")
			copyThreeRounds(t, c, cluster)
		})
	}
}

func copyThreeRounds(t *testing.T, c client, cluster *serve.Cluster) {
	j := ordersJob(cluster)
	j.isolation = "read_committed"
	output := j
	output.topic, output.group = invoices, "auditors"
	orders, copier, reader := start(t, franzProduce, j), start(t, c.transact, j), start(t, c.consume, output)

	orders.write("first")
	first := copier.copyRound()
	cluster.Steps("expect partition invoices/0 last-stable=0", "expect offset readers orders/0 committed=none")
	copier.end("commit")
	sameRecords(t, "read after the first commit", reader.await(perCopy), first)
	expectRoundsCommitted(cluster, 1)

	orders.write("second")
	second := copier.copyRound()
	cluster.Steps("expect transaction billing state=Ongoing coordinator=1", "kill 1", "settle", "expect transaction billing state=Ongoing coordinator=3")
	copier.end("commit")
	sameRecords(t, "read after the commit at the next coordinator", reader.await(perCopy), second)
	expectRoundsCommitted(cluster, 2)

	orders.write("third")
	copier.copyRound()
	copier.end("abort")
	copier.stop()
	cluster.Steps("wait transaction billing state=CompleteAbort", fmt.Sprint("expect audit aborted=", perCopy))
	expectRoundsCommitted(cluster, 2)

	successor := start(t, c.transact, j)
	third := successor.copyRound()
	successor.end("commit")
	sameRecords(t, "read after the abort", slices.Concat(reader.await(perCopy), reader.stop(), successor.stop(), orders.stop()), third)
	expectRoundsCommitted(cluster, 3)
	cluster.Steps("expect output orders invoices problems=0", "expect audit lost=0 duplicated=0 partial-transactions=0")
}
