package adminapi

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/quota"
)

var alterClientQuotasAPI = &frontend.API{
	Key:        kmsg.AlterClientQuotas,
	Versions:   frontend.Versions(0, 1),
	Shape:      protocol.NoNames,
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpAlterConfigs)).AtController(),
	Handler:    frontend.Handle(alterClientQuotas),
}

func alterClientQuotas(p *node.Process, r *frontend.Request, req *kmsg.AlterClientQuotasRequest) {
	frontend.Relay(r, func(c *controller.Controller) kmsg.Response {
		resp := kmsg.NewPtrAlterClientQuotasResponse()
		seen := map[metadata.QuotaEntity]bool{}
		for _, e := range req.Entries {
			entity, err := quotaEntity(e.Entity)
			if err == nil && seen[entity] {
				err = code.Errorf(code.InvalidRequest, "the request names the entity more than once")
			} else if err == nil {
				seen[entity], err = true, alterQuota(p, c, entity, e.Ops, req.ValidateOnly)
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
	return entity, quota.CheckEntity(entity)
}

func unknownEntityType(refusal int16, name string) *code.Error {
	return code.Errorf(refusal, "there is no entity type %q; the types are %s",
		name, strings.Join(metadata.QuotaEntityTypes[:], ", "))
}

func alterQuota(
	p *node.Process, c *controller.Controller, entity metadata.QuotaEntity, ops []kmsg.AlterClientQuotasRequestEntryOp,
	dryRun bool,
) *code.Error {
	var edits []quota.Edit
	for _, op := range ops {
		edits = append(edits, quota.Edit{Name: op.Key, Value: op.Value, Remove: op.Remove})
	}
	change, err := quota.Edited(c.Image(), entity, edits)
	if err != nil || dryRun {
		return err
	}
	if quota.Sets(edits, quota.RequestTime) {
		p.Notice("stores a quota, but %s", quota.RequestTimeIsIdle)
	}
	c.Store(change)
	return nil
}
