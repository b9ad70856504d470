package saved

import (
	"time"

	"github.com/ksim/ksim/replication"
)

// These types are the entries that are JSON. They are the format, and follow no type of the core. Numbers that name a
// kind of thing are those of Kafka's protocol.

type settings = map[string]string

// clusterJSON is all metadata but the topics.
type clusterJSON struct {
	ClusterID string `json:"cluster_id"`
	// These three are as they were when the cluster was new.
	FirstBrokers  int      `json:"first_brokers"`
	KafkaVersion  string   `json:"kafka_version"`
	StartSettings settings `json:"start_settings,omitempty"`

	LastBrokerID  int32              `json:"last_broker_id"`
	Disks         []diskJSON         `json:"disks"`
	Registrations []registrationJSON `json:"registrations"`
	TopicsCreated int                `json:"topics_created"`

	ClusterSettings settings           `json:"cluster_settings,omitempty"`
	BrokerSettings  map[int32]settings `json:"broker_settings,omitempty"`
	Resources       []resourceJSON     `json:"resources,omitempty"`
	// Formatted names the release whose levels the features have, unless Features says otherwise.
	Formatted   string           `json:"formatted_as"`
	Features    map[string]int16 `json:"features,omitempty"`
	Quotas      []quotaJSON      `json:"quotas,omitempty"`
	LogDirs     []logDirJSON     `json:"log_dirs,omitempty"`
	ACLs        []aclJSON        `json:"acls,omitempty"`
	Credentials []credentialJSON `json:"scram_credentials,omitempty"`
	Tokens      []tokenJSON      `json:"delegation_tokens,omitempty"`
}

type diskJSON struct {
	Broker       int32  `json:"broker"`
	KafkaVersion string `json:"kafka_version"`
	Incarnations int    `json:"incarnations"`
	CleanEpoch   int64  `json:"clean_epoch"`
}

type registrationJSON struct {
	Broker       int32          `json:"broker"`
	Epoch        int64          `json:"epoch"`
	Incarnation  int            `json:"incarnation"`
	Rack         *string        `json:"rack,omitempty"`
	Endpoints    []endpointJSON `json:"endpoints"`
	Fenced       bool           `json:"fenced,omitempty"`
	ShuttingDown bool           `json:"shutting_down,omitempty"`
	DiskFailed   bool           `json:"disk_failed,omitempty"`
	KafkaVersion string         `json:"kafka_version"`
}

type endpointJSON struct {
	Host string `json:"host"`
	Port int32  `json:"port"`
}

type resourceJSON struct {
	Type     int8     `json:"type"`
	Name     string   `json:"name"`
	Settings settings `json:"settings"`
}

type quotaJSON struct {
	// Entity has names by their type. An empty one stands for the default.
	Entity map[string]string `json:"entity"`
	// Limits are text, as JSON has no infinity.
	Limits map[string]string `json:"limits"`
}

type logDirJSON struct {
	TopicID   topicID `json:"topic_id"`
	Partition int32   `json:"partition"`
	Broker    int32   `json:"broker"`
	Path      string  `json:"path"`
}

type aclJSON struct {
	ResourceType int8   `json:"resource_type"`
	Name         string `json:"name"`
	PatternType  int8   `json:"pattern_type"`
	Principal    string `json:"principal"`
	Host         string `json:"host"`
	Operation    int8   `json:"operation"`
	Permission   int8   `json:"permission"`
}

type credentialJSON struct {
	User       string `json:"user"`
	Mechanism  int8   `json:"mechanism"`
	Salt       []byte `json:"salt"`
	Iterations int    `json:"iterations"`
	StoredKey  []byte `json:"stored_key"`
	ServerKey  []byte `json:"server_key"`
}

type tokenJSON struct {
	ID        string          `json:"id"`
	HMAC      []byte          `json:"hmac"`
	Owner     principalJSON   `json:"owner"`
	Requester principalJSON   `json:"requester"`
	Renewers  []principalJSON `json:"renewers,omitempty"`
	Issued    int64           `json:"issued"`
	Expires   int64           `json:"expires"`
	Ends      int64           `json:"ends"`
}

type principalJSON struct {
	Type string `json:"type"`
	Name string `json:"name"`
}

type topicJSON struct {
	Name       string          `json:"name"`
	ID         topicID         `json:"id"`
	Settings   settings        `json:"settings,omitempty"`
	Partitions []partitionJSON `json:"partitions"`
}

type partitionJSON struct {
	Replicas       []int32 `json:"replicas"`
	Adding         []int32 `json:"adding,omitempty"`
	Removing       []int32 `json:"removing,omitempty"`
	ISR            []int32 `json:"isr"`
	ELR            []int32 `json:"elr,omitempty"`
	Leader         int32   `json:"leader"`
	LastLeader     int32   `json:"last_leader"`
	LeaderEpoch    int32   `json:"leader_epoch"`
	PartitionEpoch int32   `json:"partition_epoch"`
}

// layoutJSON ends a replica's entry, unless batches were only appended since the last.
type layoutJSON struct {
	Topic string `json:"topic"`
	replication.Layout
}

// counters are the body of the entry that ends a commit, in this order.
type counters struct {
	dateSeconds, dateNanos         int64
	ahead, lived                   time.Duration
	metadataOffset, nextProducerID int64
}
