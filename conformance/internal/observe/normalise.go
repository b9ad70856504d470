package observe

import (
	"bytes"
	"fmt"
	"net"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// This file is the whole normalisation. docs/fidelity.md prints Rules.

// Rules says in words what is not compared as it came.
var Rules = [][2]string{
	{"Topic, producer, member, cluster and fetch session ids, log directories",
		"Numbered by first appearance, so equal ids stay equal. The values for \"none\" stay"},
	{"A case's own names", "Their prefix becomes `$`. Lists of all topics, groups, transactions, ACLs, users or quotas lose the entries of other cases"},
	{"Ports", "The broker that listens there"},
	{"The controller in Metadata and DescribeCluster, which is a random broker", "`a-broker`, if it is one"},
	{"Times", "`now` if taken from the clock during the case, and `T0+n` if the case chose them"},
	{"Throttle times", "Exact for a client's first request. Later ones depend on the pace of the case, and become 1"},
	{"Delegation tokens' ids and HMACs, and the ids of telemetry", "Numbered by first appearance"},
	{"When tokens and their sessions end", "The time from now, to the nearest ten minutes"},
	{"Positions in the controller's log, disk sizes", "`positive`, if they are"},
	{"Error messages, the details of a streams group's status and the documentation of settings", "Null, empty or `text`"},
	{"SCRAM's nonce and signature", "Left out of the server's message, once the client has checked them"},
	{"Lists that Kafka fills from a hash table, the topics in a classic consumer's assignment, and the ISR",
		"Sorted. Replicas, fetched partitions, records and results that go by position keep their order"},
	{"Record batches", "Decoded and decompressed. The CRC is checked, and the length is not compared"},
}

// T0 is the time from which cases count their records' timestamps, in milliseconds. It is recent
// enough that nothing expires, and old enough not to be taken for the present.
var T0 = time.Now().Add(-6 * time.Hour).UnixMilli()

type normaliser struct {
	prefix  string
	ports   []string
	began   time.Time
	numbers map[string]string
	counts  map[string]int
}

func newNormaliser(addrs []string, prefix string) *normaliser {
	n := &normaliser{prefix: prefix, began: time.Now(), numbers: map[string]string{}, counts: map[string]int{}}
	for _, address := range addrs {
		_, port, _ := net.SplitHostPort(address)
		n.ports = append(n.ports, port)
	}
	return n
}

var (
	javaUUID    = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	kafkaUUID   = regexp.MustCompile(`^[\w-]{22}$`)
	scramRandom = regexp.MustCompile(`^([rv])=[^,]+`)
	markedID    = regexp.MustCompile("\x00([a-z]+)\x00[^\x00]*\x00")
)

// replace returns the text that stands for a value, unless the value stands for itself.
func (n *normaliser) replace(path string, value any) (text string, replaced bool) {
	owner, field, _ := strings.Cut(path, ".")
	number, isNumber := int64(0), reflect.ValueOf(value).CanInt()
	if isNumber {
		number = reflect.ValueOf(value).Int()
	}
	switch field {
	case "TopicID", "ReplicaDirectoryID":
		return mark("id", value), true
	case "TokenID", "HMAC":
		return mark(strings.ToLower(field), value), reflect.ValueOf(value).Len() > 0
	case "ClientInstanceID":
		return mark("instance", value), true
	case "SubscriptionID":
		return mark("subscription", value), true
	case "SessionLifetimeMillis":
		return roundedSpan(time.Duration(number) * time.Millisecond), true
	case "ExpiryTimestamp", "MaxTimestamp":
		if strings.Contains(owner, "DelegationToken") {
			return "now+" + roundedSpan(time.Until(time.UnixMilli(number))), number > 0
		}
	case "ProducerID":
		return mark("producer", value), number >= 0
	case "SessionID":
		return mark("session", value), number > 0
	case "ClusterID":
		return mark("cluster", value), value != ""
	case "Dir":
		return mark("dir", value), value != ""
	case "MemberID", "LeaderID":
		id, _ := value.(string)
		return mark("member", id), kafkaUUID.MatchString(id) && !strings.Contains(id, n.prefix)
	case "Port":
		broker := slices.Index(n.ports, fmt.Sprint(value))
		return fmt.Sprint("of-", broker+1), broker >= 0
	case "ControllerID":
		return "a-broker", number >= 1 && number <= int64(len(n.ports))
	case "ErrorMessage", "AcknowledgeErrorMessage", "StatusDetail", "Documentation":
		return "text", value != ""
	case "FinalizedFeaturesEpoch", "TotalBytes", "UsableBytes":
		return "positive", number > 0
	case "HighWatermark", "LogEndOffset", "LeaderEpoch":
		return "positive", number > 0 && strings.HasPrefix(owner, "DescribeQuorum")
	case "MemberAssignment":
		return n.quote(abridge(sortedAssignment(value.([]byte)))), true
	case "SASLAuthBytes":
		return n.quote(scramRandom.ReplaceAllString(string(value.([]byte)), "$1=")), true
	}
	if isNumber && (strings.HasSuffix(field, "Timestamp") || field == "LogAppendTime") {
		return n.moment(number)
	}
	return "", false
}

func roundedSpan(d time.Duration) string { return d.Round(10 * time.Minute).String() }

// sortedAssignment sorts the topics of a consumer's assignment, and leaves any other bytes as they are.
func sortedAssignment(encoded []byte) []byte {
	var assignment kmsg.ConsumerMemberAssignment
	if assignment.ReadFrom(encoded) != nil || !bytes.Equal(assignment.AppendTo(nil), encoded) {
		return encoded
	}
	slices.SortStableFunc(assignment.Topics, func(a, b kmsg.ConsumerMemberAssignmentTopic) int {
		return strings.Compare(a.Topic, b.Topic)
	})
	return assignment.AppendTo(nil)
}

func (n *normaliser) moment(millis int64) (text string, replaced bool) {
	const slack, year = time.Minute, 365 * 24 * time.Hour
	if at := time.UnixMilli(millis); at.After(n.began.Add(-slack)) && at.Before(time.Now().Add(slack)) {
		return "now", true
	}
	return fmt.Sprintf("T0%+d", millis-T0), millis > T0-year.Milliseconds() && millis < T0+year.Milliseconds()
}

// zeroIsID reports a producer id of 0, which is kmsg's default in places but is an id like any other.
func zeroIsID(path string, value reflect.Value) bool {
	return strings.HasSuffix(path, ".ProducerID") && value.Int() == 0
}

// mark sets an id apart for numberIDs, which runs once the lists are in order.
func mark(kind string, id any) string { return fmt.Sprintf("\x00%s\x00%v\x00", kind, id) }

func (n *normaliser) markUUIDs(text string) string {
	return javaUUID.ReplaceAllStringFunc(text, func(id string) string { return mark("member", id) })
}

func (n *normaliser) numberIDs(text string) string {
	return markedID.ReplaceAllStringFunc(text, func(id string) string {
		if n.numbers[id] == "" {
			kind := markedID.FindStringSubmatch(id)[1]
			n.counts[kind]++
			n.numbers[id] = fmt.Sprint(kind, n.counts[kind])
		}
		return n.numbers[id]
	})
}

// sortKey is a value's text, in which ids that have no number yet count as equal.
func (n *normaliser) sortKey(t node) string {
	return markedID.ReplaceAllStringFunc(t.line(), func(id string) string { return n.numbers[id] })
}

// listings are the lists that can hold the whole cluster's entries.
var listings = []string{
	"MetadataResponse.Topics", "DescribeTopicPartitionsResponse.Topics", "DescribeLogDirsResponseDir.Topics",
	"ListPartitionReassignmentsResponse.Topics", "ElectLeadersResponse.Topics",
	"ListConfigResourcesResponse.ConfigResources",
	"ListGroupsResponse.Groups", "ListTransactionsResponse.TransactionStates", "DescribeACLsResponse.Resources",
	"DescribeUserSCRAMCredentialsResponse.Results", "DescribeClientQuotasResponse.Entries",
	"DescribeDelegationTokenResponse.TokenDetails",
}

// emptyShows holds the listings that can be null, so that an empty one is written down.
var emptyShows = map[string]bool{"DescribeClientQuotasResponse.Entries": true}

// Namespace begins the prefix of every session that shares a cluster.
const Namespace = "ks."

// isForeign reports an entry of a listing that belongs to another session, or to Sync.
func (n *normaliser) isForeign(path string, entry node) bool {
	if !slices.Contains(listings, path) {
		return false
	}
	text := entry.line()
	return strings.Contains(text, `"`+Namespace) || strings.Contains(text, `"sync-`)
}

// unordered matches the lists whose order is an accident.
var unordered = regexp.MustCompile(`^(` + strings.Join([]string{
	`\w+\.(ISR|EligibleLeaderReplicas|Brokers|SupportedFeatures|FinalizedFeatures|SupportedMechanisms|Observers)`,
	`(Produce|ListOffsets|DeleteRecords|OffsetForLeaderEpoch|DescribeProducers|WriteTxnMarkers)Response\w*\.(Topics|Partitions)`,
	`(OffsetCommit|OffsetFetch|OffsetDelete|TxnOffsetCommit|AddPartitionsToTxn|DescribeTransactions)Response\w*\.(Topics|Partitions)`,
	`(Metadata|DeleteTopics|ElectLeaders|ListPartitionReassignments|DescribeLogDirs|AlterReplicaLogDirs)Response\w*\.(Topics|Partitions)`,
	`(CreateTopics|CreatePartitions)Response\.Topics`,
	`(ListGroups|DescribeGroups|DeleteGroups|ConsumerGroupDescribe)Response\.Groups`,
	`(JoinGroupResponse|DescribeGroupsResponseGroup|ConsumerGroupDescribeResponseGroup)\.Members`,
	`(ConsumerGroupHeartbeatResponse)?Assignment\w*\.(Topics|TopicPartitions|Partitions)`,
	`\w+\.(SubscribedTopics|ActiveProducers|UnknownStateFilters|ConfigResources|CredentialInfos|MatchingACLs|ACLs|Entity|Values)`,
	`(Describe)?ShareGroup(Describe|Heartbeat|Offsets)Response\w*\.(Members|Topics|TopicPartitions|Partitions)`,
	`ShareGroupDescribeResponse\w*\.(Groups|SubscribedTopicNames)`,
	`\w+\.(TokenDetails|RequestedMetrics)`,
	`ListTransactionsResponse\.TransactionStates`,
	`(DescribeACLs|DescribeConfigs)Response\.Resources`,
	`(DescribeConfigsResponseResource|TopicInfo)\.Configs`,
	`StreamsGroup\w+\.(Groups|Members|\w+Topics|ClientTags|Task(End)?Offsets|PartitionsByUserEndpoint|\w+Partitions)`,
	`(Describe|Alter)ClientQuotasResponse\.Entries`,
	`((Describe|Alter)UserSCRAMCredentials|UpdateFeatures)Response\.Results`,
}, "|") + `)$`)

func isUnordered(path string) bool { return unordered.MatchString(path) }
