// Package txnapi serves the requests about producer ids and transactions.
package txnapi

import "github.com/ksim/ksim/internal/core/frontend"

// APIs lists the package's descriptors.
var APIs = []*frontend.API{
	addOffsetsToTxnAPI,
	addPartitionsToTxnAPI,
	describeProducersAPI,
	describeTransactionsAPI,
	endTxnAPI,
	initProducerIDAPI,
	listTransactionsAPI,
	writeTxnMarkersAPI,
}
