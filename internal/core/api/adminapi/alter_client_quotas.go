package adminapi

import (
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

var alterClientQuotasAPI = &frontend.API{
	Key:        kmsg.AlterClientQuotas,
	Versions:   frontend.Versions(0, 1),
	Shape:      protocol.NoNames,
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpAlterConfigs)).AtController(),
	Handler:    frontend.Handle(alterClientQuotas),
}

// ipPart is the place of the address in a metadata.QuotaEntity. It goes with no other part.
const ipPart = 2

// quotaLimits says what can be limited.
var quotaLimits = []quotaLimit{
	{name: "connection_creation_rate", forIP: true, whole: true, most: math.MaxInt32},
	{name: "consumer_byte_rate", whole: true, most: math.MaxInt64},
	{name: "controller_mutation_rate", most: math.MaxFloat64},
	{name: "producer_byte_rate", whole: true, most: math.MaxInt64},
	{name: "request_percentage", most: math.MaxFloat64},
}

type quotaLimit struct {
	name         string
	forIP, whole bool
	most         float64
}

// alterClientQuotas stores quotas. They throttle nobody.
func alterClientQuotas(p *node.Process, r *frontend.Request, req *kmsg.AlterClientQuotasRequest) {
	frontend.Relay(r, func(c *controller.Controller) kmsg.Response {
		resp := kmsg.NewPtrAlterClientQuotasResponse()
		seen := map[metadata.QuotaEntity]bool{}
		for _, e := range req.Entries {
			entity, err := quotaEntity(e.Entity)
			if err == nil && seen[entity] {
				err = code.Errorf(code.InvalidRequest, "the request names the entity more than once")
			} else if err == nil {
				seen[entity], err = true, alterQuota(c, entity, e.Ops, req.ValidateOnly)
			}
			var result kmsg.AlterClientQuotasResponseEntry
			result.ErrorCode, result.ErrorMessage = err.Wire()
			for _, part := range e.Entity {
				result.Entity = append(result.Entity, kmsg.AlterClientQuotasResponseEntryEntity{
					Type: part.Type, Name: part.Name,
				})
			}
			resp.Entries = append(resp.Entries, result)
		}
		return resp
	})
}

func quotaEntity(parts []kmsg.AlterClientQuotasRequestEntryEntity) (entity metadata.QuotaEntity, err *code.Error) {
	for _, part := range parts {
		i := slices.Index(metadata.QuotaEntityTypes[:], part.Type)
		switch {
		case i < 0:
			return entity, unknownEntityType(code.InvalidRequest, part.Type)
		case part.Name == nil:
			entity[i] = metadata.QuotaName{Given: true}
		case *part.Name == "":
			return entity, code.Errorf(code.InvalidRequest, "the %s has an empty name; null stands for the default",
				part.Type)
		default:
			entity[i] = metadata.QuotaName{Given: true, Name: *part.Name}
		}
	}
	if len(parts) == 0 {
		return entity, code.Errorf(code.InvalidRequest, "the entity has no part")
	}
	// Kafka looks a host name up, which the core cannot.
	if ip := entity[ipPart].Name; ip != "" && ip != "localhost" {
		if _, err := netip.ParseAddr(ip); err != nil {
			return entity, code.Errorf(code.InvalidRequest, "%q is not an IP address", ip)
		}
	}
	return entity, checkIPAlone(entity)
}

func unknownEntityType(refusal int16, name string) *code.Error {
	return code.Errorf(refusal, "there is no entity type %q; the types are %s",
		name, strings.Join(metadata.QuotaEntityTypes[:], ", "))
}

func checkIPAlone(entity metadata.QuotaEntity) *code.Error {
	if entity[ipPart].Given && entity != (metadata.QuotaEntity{ipPart: entity[ipPart]}) {
		return code.Errorf(code.InvalidRequest, "an ip cannot go together with a user or a client-id")
	}
	return nil
}

func alterQuota(
	c *controller.Controller, entity metadata.QuotaEntity, ops []kmsg.AlterClientQuotasRequestEntryOp, dryRun bool,
) *code.Error {
	quota, seen := metadata.Quota{}, map[string]bool{}
	maps.Copy(quota, c.Image().Quotas[entity])
	for _, op := range ops {
		if seen[op.Key] {
			return code.Errorf(code.InvalidRequest, "the request names the quota %s more than once", op.Key)
		}
		if seen[op.Key] = true; op.Remove {
			delete(quota, op.Key)
			continue
		}
		if err := checkQuota(op.Key, op.Value, entity[ipPart].Given); err != nil {
			return err
		}
		quota[op.Key] = op.Value
	}
	if !dryRun {
		c.Store(metadata.SetQuota{Entity: entity, Quota: quota})
	}
	return nil
}

func checkQuota(name string, value float64, forIP bool) *code.Error {
	i := slices.IndexFunc(quotaLimits, func(l quotaLimit) bool { return l.name == name && l.forIP == forIP })
	switch {
	case i < 0:
		return code.Errorf(code.InvalidRequest, "this kind of entity has no quota %q", name)
	case value <= 0 || value > quotaLimits[i].most || math.IsNaN(value):
		return code.Errorf(code.InvalidRequest, "%s must be above 0 and at most %g, not %g",
			name, quotaLimits[i].most, value)
	case quotaLimits[i].whole && value != math.Trunc(value):
		return code.Errorf(code.InvalidRequest, "%s must be a whole number, not %g", name, value)
	}
	return nil
}
