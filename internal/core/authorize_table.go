package core

import "github.com/twmb/franz-go/pkg/kmsg"

const (
	opRead            = kmsg.ACLOperationRead
	opWrite           = kmsg.ACLOperationWrite
	opCreate          = kmsg.ACLOperationCreate
	opDelete          = kmsg.ACLOperationDelete
	opAlter           = kmsg.ACLOperationAlter
	opDescribe        = kmsg.ACLOperationDescribe
	opClusterAction   = kmsg.ACLOperationClusterAction
	opDescribeConfigs = kmsg.ACLOperationDescribeConfigs
	opAlterConfigs    = kmsg.ACLOperationAlterConfigs
	opIdempotentWrite = kmsg.ACLOperationIdempotentWrite
)

// permission is what ACLs mean for one API.
type permission struct {
	// needs are checked in order. They are nil only for an API that has no entry.
	needs []need
	// censor takes out of a response what the client may not see.
	censor func(*guard, kmsg.Response)
	// forwarded requests are judged at the controller, whose ACLs are never stale.
	forwarded bool
	// terseFrom is the version from which an error on a whole request or group comes without the results below it.
	terseFrom *int16
	// amend changes each denied entry of a response, where Kafka departs from its usual form.
	amend func(entry, kmsg.Request)
}

func needs(all ...need) permission { return permission{needs: append([]need{}, all...)} }

func (p permission) atController() permission {
	p.forwarded = true
	return p
}

func (p permission) terse(fromVersion int16) permission {
	p.terseFrom = &fromVersion
	return p
}

func (p permission) amended(amend func(entry, kmsg.Request)) permission {
	p.amend = amend
	return p
}

func censored[R kmsg.Response](p permission, censor func(*guard, R)) permission {
	p.censor = func(g *guard, resp kmsg.Response) { censor(g, resp.(R)) }
	return p
}

var permissions = [kmsg.MaxKey + 1]permission{
	kmsg.ApiVersions:      needs(),
	kmsg.SASLHandshake:    needs(),
	kmsg.SASLAuthenticate: needs(),
	kmsg.Metadata:         needs(), // its handler asks the guard, as it may create topics on the way

	kmsg.Produce:              needs(mayProduceInTransaction, onTopics(opWrite)).amended(dropMessage),
	kmsg.Fetch:                needs(mayFetch),
	kmsg.ListOffsets:          needs(onTopics(opDescribe)),
	kmsg.OffsetForLeaderEpoch: needs(unless(opClusterAction, onTopics(opDescribe))),
	kmsg.DeleteRecords:        needs(onTopics(opDelete)),
	kmsg.DescribeProducers:    needs(onTopics(opRead)),

	kmsg.FindCoordinator:        needs(mayFindCoordinator).amended(emptyMessageInList),
	kmsg.JoinGroup:              needs(onGroups(opRead)),
	kmsg.SyncGroup:              needs(onGroups(opRead)),
	kmsg.Heartbeat:              needs(onGroups(opRead)),
	kmsg.LeaveGroup:             needs(onGroups(opRead)).terse(0),
	kmsg.ConsumerGroupHeartbeat: needs(onGroups(opRead), maySubscribe).amended(dropMessage),
	kmsg.OffsetCommit:           needs(onGroups(opRead), onTopics(opRead)),
	kmsg.OffsetFetch:            censored(needs(onGroups(opDescribe), onTopics(opDescribe)), censorOffsets).terse(2),
	kmsg.OffsetDelete:           needs(onGroups(opDelete), onTopics(opRead)).terse(0),
	kmsg.DeleteGroups:           needs(onGroups(opDelete)),
	kmsg.DescribeGroups:         censored(needs(onGroups(opDescribe)), censorGroups),
	kmsg.ConsumerGroupDescribe:  censored(needs(onGroups(opDescribe)), censorConsumerGroups).amended(dropMessage),
	kmsg.ListGroups:             censored(needs(), censorGroupList),

	kmsg.InitProducerID:       needs(mayInitProducer),
	kmsg.AddPartitionsToTxn:   needs(mayAddPartitions).terse(4),
	kmsg.AddOffsetsToTxn:      needs(onTransactions(opWrite), onGroups(opRead)),
	kmsg.TxnOffsetCommit:      needs(onTransactions(opWrite), onGroups(opRead), onTopics(opRead)),
	kmsg.EndTxn:               needs(onTransactions(opWrite)),
	kmsg.WriteTxnMarkers:      needs(unless(opAlter, onCluster(opClusterAction))),
	kmsg.DescribeTransactions: censored(needs(onTransactions(opDescribe)), censorTransactions).amended(zeroProducer),
	kmsg.ListTransactions:     censored(needs(), censorTransactionList),

	kmsg.CreateTopics:            censored(needs(unless(opCreate, onTopics(opCreate))), censorNewTopics).atController(),
	kmsg.DeleteTopics:            needs(unless(opDelete, mayDeleteTopic)).atController(),
	kmsg.CreatePartitions:        needs(onTopics(opAlter)).atController().amended(dropMessage),
	kmsg.DescribeTopicPartitions: censored(needs(onTopics(opDescribe)), censorTopicPartitions),
	kmsg.DescribeConfigs:         needs(onSettings(opDescribeConfigs)),
	kmsg.AlterConfigs:            needs(onSettings(opAlterConfigs)).atController().amended(dropMessageAboutCluster),
	kmsg.IncrementalAlterConfigs: needs(onSettings(opAlterConfigs)).atController().amended(dropMessageAboutCluster),
	kmsg.ListConfigResources:     needs(onCluster(opDescribeConfigs)),

	kmsg.DescribeCluster:              censored(needs(), censorCluster),
	kmsg.DescribeQuorum:               needs(onCluster(opDescribe)).atController().terse(0),
	kmsg.DescribeLogDirs:              needs(onCluster(opDescribe)).terse(0),
	kmsg.AlterReplicaLogDirs:          needs(onCluster(opAlter)),
	kmsg.ElectLeaders:                 needs(onCluster(opAlter)).atController(),
	kmsg.AlterPartitionAssignments:    needs(onCluster(opAlter)).atController(),
	kmsg.ListPartitionReassignments:   needs(onCluster(opDescribe)).atController().amended(echoPartitions),
	kmsg.UnregisterBroker:             needs(onCluster(opAlter)).atController(),
	kmsg.UpdateFeatures:               needs(onCluster(opAlter)).atController().terse(0),
	kmsg.DescribeClientQuotas:         needs(onCluster(opDescribeConfigs)).amended(onlyCode),
	kmsg.AlterClientQuotas:            needs(onCluster(opAlterConfigs)).atController(),
	kmsg.DescribeACLs:                 needs(onCluster(opDescribe)),
	kmsg.CreateACLs:                   needs(onCluster(opAlter)).atController(),
	kmsg.DeleteACLs:                   needs(onCluster(opAlter)).atController(),
	kmsg.DescribeUserSCRAMCredentials: needs(onCluster(opDescribe)).amended(onlyCode),
	kmsg.AlterUserSCRAMCredentials:    needs(onCluster(opAlter)).atController(),
}
