package release

// Behaviour names each way in which an older release acts differently. The zero value is the newest release.
// Code that depends on one holds the whole struct and reads the field, so that a search finds every use.
type Behaviour struct {
	// Those of 4.0 and before.

	// MarkersAwaitLeader keeps a transaction's marker until its partition has a leader, instead of dropping it.
	MarkersAwaitLeader bool
	// EarlyConsumerGroups count epochs from 0, keep their target once empty, do not show a partition
	// that is being revoked, and leave the checks of a heartbeat to the coordinator.
	EarlyConsumerGroups bool
	// GroupSettingsStandAlone does not list the broker's settings as synonyms of a group's.
	GroupSettingsStandAlone bool
	// AnyFirstSequence lets a version 2 transaction of an unknown producer begin at any sequence.
	AnyFirstSequence bool
	// OldAdminMessages has an empty message in UnregisterBroker, and one when broker settings are denied.
	OldAdminMessages bool
	// TelemetryInflatesFreely limits the size of pushed metrics only as they are compressed.
	TelemetryInflatesFreely bool

	// That of 4.0 alone.

	// ExactCommitEpoch refuses a KIP-848 commit with an older epoch, even for a partition that has not moved.
	ExactCommitEpoch bool

	// Those of 3.9 and before.

	// GroupWritesNeedMinISR refuses a commit under min ISR at once, instead of storing it and timing out.
	GroupWritesNeedMinISR bool
	// OldFetchRefusesZstd refuses a Fetch below v10 on a topic with compression.type=zstd.
	OldFetchRefusesZstd bool
	// OldGroupCoordinator words some refusals otherwise, shows assignments only in a stable group, answers
	// a partition once, and has no settings for a group.
	OldGroupCoordinator bool
	// FeaturesFailAlone judges each update of UpdateFeatures by itself.
	FeaturesFailAlone bool
	// RepeatsRepeatedPartitions answers a partition as often as a ListOffsets names it.
	RepeatsRepeatedPartitions bool
	// NullRecordsOnFailure has null for the records of a Fetch that fails as a whole.
	NullRecordsOnFailure bool
	// StableFromStart keeps the last stable offset from lying before a log start that is inside a batch.
	StableFromStart bool
	// PrefixedScramNonce takes a final SCRAM nonce with anything before it, as librdkafka up to 2.6.0 sends.
	PrefixedScramNonce bool
	// TelemetryOutlivesConnection remembers a client's instance after its connection has closed.
	TelemetryOutlivesConnection bool
	// TelemetryForgetsRefusals throttles a client that asks for its subscription again after a refused push.
	TelemetryForgetsRefusals bool

	// Those of 3.6.

	// LaxMinISR lets the high watermark move under min ISR, so that a waiting write ends with
	// NOT_ENOUGH_REPLICAS_AFTER_APPEND, and does not cap min.insync.replicas by the replica count.
	LaxMinISR bool
	// AnyPrincipal stores an ACL whose principal has no type.
	AnyPrincipal bool
	// LaxTopicCreation has no limit on the partitions of a request, and takes the controller's log for a forbidden topic.
	LaxTopicCreation bool
	// ExactStateFilter minds the letter case of the states that ListGroups asks for.
	ExactStateFilter bool
	// AnySpecialTimestamp knows special timestamps at every version of ListOffsets, and takes unknown ones for times.
	AnySpecialTimestamp bool
	// ListsEveryTopicInLogDirs has DescribeLogDirs name the topics that were not asked for, without partitions.
	ListsEveryTopicInLogDirs bool
	// EarlyVerification does not verify transactional commits, lacks TRANSACTION_ABORTABLE, takes all batches
	// of a Produce to be of one producer, and tells a fenced producer why.
	EarlyVerification bool
	// TrustsHighestTimestamp gives a batch's highest timestamp even if none of its records has it.
	TrustsHighestTimestamp bool
	// AnyScramNonce does not look at the final SCRAM nonce.
	AnyScramNonce bool
	// EarlyTokenRemoval cannot remove a delegation token that has expired, and answers a removal with its period.
	EarlyTokenRemoval bool
	// QuotaSamplesAgeFromStart drops a quota's sample by the time of its first use, and so up to a second sooner.
	QuotaSamplesAgeFromStart bool
}

func upTo40() Behaviour {
	var b Behaviour
	b.MarkersAwaitLeader = true
	b.EarlyConsumerGroups = true
	b.GroupSettingsStandAlone = true
	b.AnyFirstSequence = true
	b.OldAdminMessages = true
	b.TelemetryInflatesFreely = true
	return b
}

func only40() Behaviour {
	b := upTo40()
	b.ExactCommitEpoch = true
	return b
}

func upTo39() Behaviour {
	b := upTo40()
	b.GroupWritesNeedMinISR = true
	b.OldFetchRefusesZstd = true
	b.OldGroupCoordinator = true
	b.FeaturesFailAlone = true
	b.RepeatsRepeatedPartitions = true
	b.NullRecordsOnFailure = true
	b.StableFromStart = true
	b.PrefixedScramNonce = true
	b.TelemetryOutlivesConnection = true
	b.TelemetryForgetsRefusals = true
	return b
}

func upTo36() Behaviour {
	b := upTo39()
	b.LaxMinISR = true
	b.AnyPrincipal = true
	b.LaxTopicCreation = true
	b.ExactStateFilter = true
	b.AnySpecialTimestamp = true
	b.ListsEveryTopicInLogDirs = true
	b.EarlyVerification = true
	b.TrustsHighestTimestamp = true
	b.AnyScramNonce = true
	b.EarlyTokenRemoval = true
	b.QuotaSamplesAgeFromStart = true
	return b
}
