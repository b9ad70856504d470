// Package adminapi serves the requests that greet a broker, and that describe or administer a cluster.
package adminapi

import "github.com/ksim/ksim/internal/core/frontend"

// APIs lists the package's descriptors.
var APIs = []*frontend.API{
	alterClientQuotasAPI,
	alterConfigsAPI,
	alterPartitionAssignmentsAPI,
	alterReplicaLogDirsAPI,
	alterUserSCRAMCredentialsAPI,
	apiVersionsAPI,
	createACLsAPI,
	createPartitionsAPI,
	createTopicsAPI,
	deleteACLsAPI,
	deleteTopicsAPI,
	describeACLsAPI,
	describeClientQuotasAPI,
	describeClusterAPI,
	describeConfigsAPI,
	describeLogDirsAPI,
	describeQuorumAPI,
	describeTopicPartitionsAPI,
	describeUserSCRAMCredentialsAPI,
	electLeadersAPI,
	incrementalAlterConfigsAPI,
	listConfigResourcesAPI,
	listPartitionReassignmentsAPI,
	metadataAPI,
	saslAuthenticateAPI,
	saslHandshakeAPI,
	unregisterBrokerAPI,
	updateFeaturesAPI,
}
