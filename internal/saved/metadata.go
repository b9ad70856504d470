package saved

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sasl"
)

// topicID is spelt as Kafka spells it.
type topicID metadata.TopicID

func (id topicID) MarshalText() ([]byte, error) {
	return base64.RawURLEncoding.AppendEncode(nil, id[:]), nil
}

func (id *topicID) UnmarshalText(text []byte) error {
	raw, err := base64.RawURLEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) != len(id) {
		return fmt.Errorf("%.40q is no topic id", text)
	}
	*id = topicID(raw)
	return nil
}

func convert[From, To any](list []From, one func(From) To) (converted []To) {
	for _, item := range list {
		converted = append(converted, one(item))
	}
	return converted
}

// withoutSecrets leaves out passwords, which a production file may have brought, and a shared snapshot would give away.
func withoutSecrets(values config.Values) settings {
	kept := maps.Clone(values)
	maps.DeleteFunc(kept, func(key, _ string) bool {
		return config.BrokerSetting(key[strings.IndexByte(key, ':')+1:]).IsSecret()
	})
	return kept
}

func describeCluster(s *core.Snapshot) *clusterJSON {
	image := s.Controller.Image
	c := &clusterJSON{
		ClusterID: s.ClusterID, FirstBrokers: s.Brokers, KafkaVersion: s.KafkaVersion,
		StartSettings: withoutSecrets(s.Settings), LastBrokerID: s.LastBrokerID,
		TopicsCreated: s.Controller.TopicsCreated, ClusterSettings: image.ClusterConfig,
		BrokerSettings: map[int32]settings{}, Formatted: image.Formatted, Features: image.Features,
	}
	c.Disks = convert(s.Disks, func(d node.Disk) diskJSON {
		return diskJSON{Broker: d.Broker, KafkaVersion: d.Kafka, Incarnations: d.Incarnations, CleanEpoch: d.CleanEpoch}
	})
	c.Registrations = convert(image.Brokers, func(b *metadata.Broker) registrationJSON {
		return registrationJSON{
			Broker: b.ID, Epoch: b.Epoch, Incarnation: s.Controller.Incarnations[b.ID], Rack: b.Rack,
			Endpoints: convert(b.Endpoints, func(e metadata.Endpoint) endpointJSON { return endpointJSON(e) }),
			Fenced:    b.Fenced, ShuttingDown: b.ShuttingDown, DiskFailed: b.DiskFailed, KafkaVersion: b.Release,
		}
	})
	for id, values := range image.BrokerConfigs {
		c.BrokerSettings[id] = values
	}
	c.describeAdmin(&image.Admin)
	c.describeSecurity(image)
	return c
}

// describeAdmin sorts each list, so that equal states give equal bytes.
func (c *clusterJSON) describeAdmin(admin *metadata.Admin) {
	for r, values := range admin.Resources {
		c.Resources = append(c.Resources, resourceJSON{Type: r.Kind, Name: r.Name, Settings: values})
	}
	slices.SortFunc(c.Resources, func(a, b resourceJSON) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name))
	})
	for entity, quota := range admin.Quotas {
		q := quotaJSON{Entity: map[string]string{}, Limits: map[string]string{}}
		for i, part := range entity {
			if part.Given {
				q.Entity[metadata.QuotaEntityTypes[i]] = part.Name
			}
		}
		for name, limit := range quota {
			q.Limits[name] = strconv.FormatFloat(limit, 'g', -1, 64)
		}
		c.Quotas = append(c.Quotas, q)
	}
	slices.SortFunc(c.Quotas, func(a, b quotaJSON) int {
		return cmp.Compare(fmt.Sprintf("%q", a.Entity), fmt.Sprintf("%q", b.Entity))
	})
	for r, path := range admin.Directories {
		c.LogDirs = append(c.LogDirs, logDirJSON{TopicID: r.Topic, Partition: r.Index, Broker: r.Broker, Path: path})
	}
	slices.SortFunc(c.LogDirs, func(a, b logDirJSON) int {
		return cmp.Or(bytes.Compare(a.TopicID[:], b.TopicID[:]), cmp.Compare(a.Partition, b.Partition),
			cmp.Compare(a.Broker, b.Broker))
	})
}

func (c *clusterJSON) describeSecurity(image *metadata.Image) {
	c.ACLs = convert(image.ACLs, func(e acl.Entry) aclJSON {
		return aclJSON{
			ResourceType: int8(e.Type), Name: e.Name, PatternType: int8(e.Kind), Principal: e.Principal, Host: e.Host,
			Operation: int8(e.Operation), Permission: int8(e.Permission),
		}
	})
	for login, k := range image.Credentials {
		c.Credentials = append(c.Credentials, credentialJSON{
			User: login.User, Mechanism: int8(login.Hash), Salt: []byte(k.Salt), Iterations: k.Iters,
			StoredKey: k.StoredKey, ServerKey: k.ServerKey,
		})
	}
	slices.SortFunc(c.Credentials, func(a, b credentialJSON) int {
		return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.Mechanism, b.Mechanism))
	})
	for _, id := range slices.Sorted(maps.Keys(image.Tokens)) {
		t := image.Tokens[id]
		c.Tokens = append(c.Tokens, tokenJSON{
			ID: t.ID, HMAC: t.HMAC, Owner: principalJSON(t.Owner), Requester: principalJSON(t.Requester),
			Renewers: convert(t.Renewers, func(p metadata.Principal) principalJSON { return principalJSON(p) }),
			Issued:   t.Issued, Expires: t.Expires, Ends: t.Ends,
		})
	}
}

// snapshot returns one without topics, logs and counters.
func (c *clusterJSON) snapshot() (*core.Snapshot, error) {
	image := metadata.NewImage()
	s := &core.Snapshot{
		ClusterID: c.ClusterID, Brokers: c.FirstBrokers, KafkaVersion: c.KafkaVersion, Settings: c.StartSettings,
		LastBrokerID: c.LastBrokerID,
		Controller:   controller.Durable{Image: image, Incarnations: map[int32]int{}, TopicsCreated: c.TopicsCreated},
	}
	last := metadata.NoBroker
	for _, d := range c.Disks {
		if d.Broker <= last || d.Broker > c.LastBrokerID {
			return nil, errors.New("its brokers are out of order")
		}
		last, s.Disks = d.Broker, append(s.Disks, node.Disk{
			Broker: d.Broker, Kafka: d.KafkaVersion, Incarnations: d.Incarnations, CleanEpoch: d.CleanEpoch,
		})
	}
	if last == metadata.NoBroker {
		return nil, errors.New("it has no broker")
	}
	for _, r := range c.Registrations {
		s.Controller.Incarnations[r.Broker] = r.Incarnation
		metadata.SetBroker{Broker: &metadata.Broker{
			ID: r.Broker, Epoch: r.Epoch, Rack: r.Rack,
			Endpoints: convert(r.Endpoints, func(e endpointJSON) metadata.Endpoint { return metadata.Endpoint(e) }),
			Fenced:    r.Fenced, ShuttingDown: r.ShuttingDown, DiskFailed: r.DiskFailed,
			Release: r.KafkaVersion,
		}}.Apply(image)
	}
	image.ClusterConfig, image.Features = c.ClusterSettings, c.Features
	image.Formatted = c.Formatted
	for id, values := range c.BrokerSettings {
		metadata.SetBrokerConfig{Broker: id, Values: values}.Apply(image)
	}
	c.restoreSecurity(image)
	return s, c.restoreAdmin(image)
}

func (c *clusterJSON) restoreAdmin(image *metadata.Image) (err error) {
	for _, r := range c.Resources {
		resource := metadata.Resource{Kind: r.Type, Name: r.Name}
		metadata.SetResourceConfig{Resource: resource, Values: r.Settings}.Apply(image)
	}
	for _, q := range c.Quotas {
		change := metadata.SetQuota{Quota: metadata.Quota{}}
		for i, kind := range metadata.QuotaEntityTypes {
			change.Entity[i].Name, change.Entity[i].Given = q.Entity[kind]
		}
		for name, limit := range q.Limits {
			if change.Quota[name], err = strconv.ParseFloat(limit, 64); err != nil {
				return err
			}
		}
		change.Apply(image)
	}
	for _, d := range c.LogDirs {
		replica := metadata.ReplicaID{Topic: d.TopicID, Index: d.Partition, Broker: d.Broker}
		metadata.SetDirectory{Replica: replica, Path: d.Path}.Apply(image)
	}
	return nil
}

func (c *clusterJSON) restoreSecurity(image *metadata.Image) {
	image.ACLs = convert(c.ACLs, func(a aclJSON) acl.Entry {
		resource := acl.Resource{Type: kmsg.ACLResourceType(a.ResourceType), Name: a.Name}
		return acl.Entry{
			Pattern:   acl.Pattern{Resource: resource, Kind: kmsg.ACLResourcePatternType(a.PatternType)},
			Principal: a.Principal, Host: a.Host,
			Operation: kmsg.ACLOperation(a.Operation), Permission: kmsg.ACLPermissionType(a.Permission),
		}
	})
	for _, k := range c.Credentials {
		credential := &sasl.Credential{StoredKey: k.StoredKey, ServerKey: k.ServerKey}
		credential.Salt, credential.Iters = string(k.Salt), k.Iterations
		login := metadata.Login{User: k.User, Hash: sasl.Hash(k.Mechanism)}
		metadata.SetCredential{Login: login, Credential: credential}.Apply(image)
	}
	for _, t := range c.Tokens {
		metadata.SetToken{ID: t.ID, Token: &metadata.Token{
			ID: t.ID, HMAC: t.HMAC, Owner: metadata.Principal(t.Owner), Requester: metadata.Principal(t.Requester),
			Renewers: convert(t.Renewers, func(p principalJSON) metadata.Principal { return metadata.Principal(p) }),
			Issued:   t.Issued, Expires: t.Expires, Ends: t.Ends,
		}}.Apply(image)
	}
}

func describeTopic(t *metadata.Topic) *topicJSON {
	return &topicJSON{
		Name: t.Name, ID: t.ID, Settings: t.Config,
		Partitions: convert(t.Partitions, func(p *metadata.Partition) partitionJSON {
			return partitionJSON{
				Replicas: p.Replicas, Adding: p.Adding, Removing: p.Removing, ISR: p.ISR, ELR: p.ELR, Leader: p.Leader,
				LastLeader: p.LastLeader, LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.Epoch,
			}
		}),
	}
}

func (t *topicJSON) addTo(image *metadata.Image) error {
	if image.Topic(t.Name) != nil || len(t.Partitions) == 0 ||
		slices.ContainsFunc(t.Partitions, func(p partitionJSON) bool { return len(p.Replicas) == 0 }) {
		return fmt.Errorf("the topic %.250q is there twice, or lacks partitions or replicas", t.Name)
	}
	metadata.AddTopic{Topic: metadata.Topic{
		Name: t.Name, ID: t.ID, Config: t.Settings,
		Partitions: convert(t.Partitions, func(p partitionJSON) *metadata.Partition {
			return &metadata.Partition{
				Replicas: p.Replicas, Adding: p.Adding, Removing: p.Removing, ISR: p.ISR, ELR: p.ELR, Leader: p.Leader,
				LastLeader: p.LastLeader, LeaderEpoch: p.LeaderEpoch, Epoch: p.PartitionEpoch,
			}
		}),
	}}.Apply(image)
	return nil
}
