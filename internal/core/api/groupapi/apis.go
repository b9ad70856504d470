// Package groupapi serves the requests about groups and their offsets, and the search for coordinators.
package groupapi

import "github.com/ksim/ksim/internal/core/frontend"

// APIs lists the package's descriptors.
var APIs = []*frontend.API{
	consumerGroupDescribeAPI,
	consumerGroupHeartbeatAPI,
	deleteGroupsAPI,
	describeGroupsAPI,
	findCoordinatorAPI,
	heartbeatAPI,
	joinGroupAPI,
	leaveGroupAPI,
	listGroupsAPI,
	offsetCommitAPI,
	offsetDeleteAPI,
	offsetFetchAPI,
	streamsGroupDescribeAPI,
	streamsGroupHeartbeatAPI,
	streamsGroupTopologyDescriptionUpdateAPI,
	syncGroupAPI,
	txnOffsetCommitAPI,
}
