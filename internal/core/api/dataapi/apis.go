// Package dataapi serves the requests that write, read and delete records.
package dataapi

import "github.com/ksim/ksim/internal/core/frontend"

// APIs lists the package's descriptors.
var APIs = []*frontend.API{
	deleteRecordsAPI,
	fetchAPI,
	listOffsetsAPI,
	offsetForLeaderEpochAPI,
	produceAPI,
}
