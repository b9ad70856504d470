package release

// Quirks is a set of small ways in which an older release answers differently.
type Quirks uint32

// The quirks of 4.0 and before.
const (
	// EarlyConsumerGroups count epochs from 0, keep their target once empty, do not show a partition
	// that is being revoked, and leave the checks of a heartbeat to the coordinator.
	EarlyConsumerGroups Quirks = 1 << iota
	// GroupSettingsStandAlone does not list the broker's settings as synonyms of a group's.
	GroupSettingsStandAlone
	// AnyFirstSequence lets a version 2 transaction of an unknown producer begin at any sequence.
	AnyFirstSequence
	// OldAdminMessages has an empty message in UnregisterBroker, and one when broker settings are denied.
	OldAdminMessages

	// The quirks of 3.9 and before.

	// OldGroupCoordinator words some refusals otherwise, shows assignments only in a stable group, answers
	// a partition once, breaks ties between protocols otherwise, and has no settings for a group.
	OldGroupCoordinator
	// FeaturesFailAlone judges each update of UpdateFeatures by itself.
	FeaturesFailAlone
	// RepeatsRepeatedPartitions answers a partition as often as a ListOffsets names it.
	RepeatsRepeatedPartitions
	// NullRecordsOnFailure has null for the records of a Fetch that fails as a whole.
	NullRecordsOnFailure
	// StableFromStart keeps the last stable offset from lying before a log start that is inside a batch.
	StableFromStart
	// PrefixedScramNonce takes a final SCRAM nonce with anything before it, as librdkafka up to 2.6.0 sends.
	PrefixedScramNonce

	// The quirks of 3.6.

	// AnswersRepeatedMarkers answers a WriteTxnMarkers that names a partition twice.
	AnswersRepeatedMarkers
	// AnyPrincipal stores an ACL whose principal has no type.
	AnyPrincipal
	// LaxTopicCreation has no limit on the partitions of a request, and takes the controller's log for a forbidden topic.
	LaxTopicCreation
	// ExactStateFilter minds the letter case of the states that ListGroups asks for.
	ExactStateFilter
	// AnySpecialTimestamp knows special timestamps at every version of ListOffsets, and takes unknown ones for times.
	AnySpecialTimestamp
	// ListsEveryTopicInLogDirs has DescribeLogDirs name the topics that were not asked for, without partitions.
	ListsEveryTopicInLogDirs
	// EarlyVerification does not verify transactional commits, lacks TRANSACTION_ABORTABLE, takes all batches
	// of a Produce to be of one producer, and tells a fenced producer why.
	EarlyVerification
	// TrimsMinISR has a controller that is not upset by spaces around min.insync.replicas.
	TrimsMinISR
	// AnswersNullRecords refuses a write whose records are null, where later releases never answer.
	AnswersNullRecords
	// TrustsHighestTimestamp gives a batch's highest timestamp even if none of its records has it.
	TrustsHighestTimestamp
	// AnyScramNonce does not look at the final SCRAM nonce.
	AnyScramNonce
)

const (
	upTo40 = EarlyConsumerGroups | GroupSettingsStandAlone | AnyFirstSequence | OldAdminMessages
	upTo39 = upTo40 | OldGroupCoordinator | FeaturesFailAlone | RepeatsRepeatedPartitions | NullRecordsOnFailure | StableFromStart | PrefixedScramNonce
	upTo36 = upTo39 | AnswersRepeatedMarkers | AnyPrincipal | LaxTopicCreation | ExactStateFilter | AnySpecialTimestamp | ListsEveryTopicInLogDirs |
		EarlyVerification | TrimsMinISR | AnswersNullRecords | TrustsHighestTimestamp | AnyScramNonce
)

// Has reports whether the release has a quirk.
func (r *Release) Has(quirk Quirks) bool { return r.Quirks&quirk != 0 }
