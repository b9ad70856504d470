package quota

import (
	"maps"
	"math"
	"net/netip"
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// The names of the client quotas.
const (
	ProduceBytes = "producer_byte_rate"
	FetchBytes   = "consumer_byte_rate"
	Mutations    = "controller_mutation_rate"
	Connections  = "connection_creation_rate"
	// RequestTime is stored, and limits nobody.
	RequestTime = "request_percentage"
)

// The broker settings that throttle.
const (
	BrokerConnections = "max.connection.creation.rate"
	LeaderBytes       = "leader.replication.throttled.rate"
	FollowerBytes     = "follower.replication.throttled.rate"
)

// RequestTimeIsIdle is what a user who sets RequestTime is told.
const RequestTimeIsIdle = RequestTime + " has no effect in ksim, where a request takes no processor time; " +
	"to throttle any API, use inject with throttle="

// Names lists the client quotas, and Throttlers all that can hold something back.
var (
	Names      = []string{ProduceBytes, FetchBytes, Mutations, Connections, RequestTime}
	Throttlers = []string{
		ProduceBytes, FetchBytes, Mutations, Connections, BrokerConnections, LeaderBytes, FollowerBytes,
	}
)

// The places of the parts of a metadata.QuotaEntity.
const (
	UserPart = iota
	ClientPart
	IPPart
)

// CheckEntity says why an entity can have no quota.
func CheckEntity(entity metadata.QuotaEntity) *code.Error {
	if entity == (metadata.QuotaEntity{}) {
		return code.Errorf(code.InvalidRequest, "a quota needs a user, a client id or an ip")
	}
	// Kafka looks a host name up, which the core cannot.
	if ip := entity[IPPart].Name; ip != "" && ip != "localhost" {
		if _, err := netip.ParseAddr(ip); err != nil {
			return code.Errorf(code.InvalidRequest, "%q is not an IP address", ip)
		}
	}
	return CheckIPAlone(entity)
}

// CheckIPAlone refuses an entity that has an address and another part.
func CheckIPAlone(entity metadata.QuotaEntity) *code.Error {
	if entity[IPPart].Given && entity != (metadata.QuotaEntity{IPPart: entity[IPPart]}) {
		return code.Errorf(code.InvalidRequest, "an ip cannot go together with a user or a client-id")
	}
	return nil
}

// Edit sets or removes one limit.
type Edit struct {
	Name   string
	Value  float64
	Remove bool
}

// Edited returns the quota that an entity has after some edits.
func Edited(image *metadata.Image, entity metadata.QuotaEntity, edits []Edit) (metadata.SetQuota, *code.Error) {
	change, seen := metadata.SetQuota{Entity: entity, Quota: metadata.Quota{}}, map[string]bool{}
	maps.Copy(change.Quota, image.Quotas[entity])
	for _, e := range edits {
		if seen[e.Name] {
			return change, code.Errorf(code.InvalidRequest, "the quota %s is named more than once", e.Name)
		}
		if err := e.Check(entity); err != nil {
			return change, err
		}
		if seen[e.Name], change.Quota[e.Name] = true, e.Value; e.Remove {
			delete(change.Quota, e.Name)
		}
	}
	return change, nil
}

// Check says why an entity cannot have the limit.
func (e Edit) Check(entity metadata.QuotaEntity) *code.Error {
	most, whole := math.MaxFloat64, false
	switch e.Name {
	case Connections:
		most, whole = math.MaxInt32, true
	case ProduceBytes, FetchBytes:
		most, whole = math.MaxInt64, true
	}
	switch {
	case e.Remove:
	case !slices.Contains(Names, e.Name) || entity[IPPart].Given != (e.Name == Connections):
		return code.Errorf(code.InvalidRequest, "this kind of entity has no quota %q; an ip has %s, and no other has",
			e.Name, Connections)
	case e.Value <= 0 || math.IsNaN(e.Value):
		return code.Errorf(code.InvalidRequest, "%s must be above 0, not %g", e.Name, e.Value)
	case e.Value > most:
		return code.Errorf(code.InvalidRequest, "%s must be at most %g, not %g", e.Name, most, e.Value)
	case whole && e.Value != math.Trunc(e.Value):
		return code.Errorf(code.InvalidRequest, "%s must be a whole number, not %g", e.Name, e.Value)
	}
	return nil
}

// Sets reports whether one of the edits gives the named limit a value.
func Sets(edits []Edit, name string) bool {
	return slices.ContainsFunc(edits, func(e Edit) bool { return e.Name == name && !e.Remove })
}
