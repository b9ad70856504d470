package adminapi

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/quota"
)

var describeClientQuotasAPI = &frontend.API{
	Key:        kmsg.DescribeClientQuotas,
	Versions:   frontend.Versions(0, 1),
	Shape:      protocol.NoNames,
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpDescribeConfigs)).Amended(onlyCode),
	Handler:    frontend.Handle(describeClientQuotas),
}

// quotaFilter chooses the entities that have the parts of pattern.
type quotaFilter struct {
	pattern metadata.QuotaEntity
	match   [len(metadata.QuotaEntityTypes)]kmsg.QuotasMatchType
	strict  bool // and no other parts
}

func describeClientQuotas(p *node.Process, r *frontend.Request, req *kmsg.DescribeClientQuotasRequest) {
	resp := kmsg.NewPtrDescribeClientQuotasResponse()
	defer r.Answer(resp)
	filter, err := newQuotaFilter(req)
	if err != nil {
		resp.ErrorCode, resp.ErrorMessage = err.Wire()
		return
	}
	resp.ErrorMessage, resp.Entries = new(""), []kmsg.DescribeClientQuotasResponseEntry{}
	for _, entity := range slices.SortedFunc(maps.Keys(p.Image.Quotas), compareEntities) {
		if filter.matches(entity) {
			resp.Entries = append(resp.Entries, describeQuota(entity, p.Image.Quotas[entity]))
		}
	}
}

func newQuotaFilter(req *kmsg.DescribeClientQuotasRequest) (quotaFilter, *code.Error) {
	filter := quotaFilter{strict: req.Strict}
	for _, c := range req.Components {
		i := slices.Index(metadata.QuotaEntityTypes[:], c.EntityType)
		switch {
		case c.EntityType == "":
			return filter, unknownEntityType(code.InvalidRequest, c.EntityType)
		case i < 0:
			return filter, unknownEntityType(code.UnsupportedVersion, c.EntityType)
		case filter.pattern[i].Given:
			return filter, code.Errorf(code.InvalidRequest, "the filter names the type %s more than once", c.EntityType)
		case c.MatchType < kmsg.QuotasMatchTypeExact || c.MatchType > kmsg.QuotasMatchTypeAny:
			return filter, code.Errorf(code.InvalidRequest, "there is no match type %d", c.MatchType)
		case (c.MatchType == kmsg.QuotasMatchTypeExact) != (c.Match != nil):
			return filter, code.Errorf(code.InvalidRequest, "an exact match needs a name, and no other match takes one")
		}
		filter.pattern[i], filter.match[i] = metadata.QuotaName{
			Given: true, Name: *cmp.Or(c.Match, new("")),
		}, c.MatchType
	}
	return filter, quota.CheckIPAlone(filter.pattern)
}

func (f quotaFilter) matches(entity metadata.QuotaEntity) bool {
	for i, part := range entity {
		var ok bool
		switch wanted := f.pattern[i]; {
		case !wanted.Given:
			ok = !part.Given || !f.strict
		case f.match[i] == kmsg.QuotasMatchTypeAny:
			ok = part.Given
		default:
			ok = part == wanted && (part.Name == "") == (f.match[i] == kmsg.QuotasMatchTypeDefault)
		}
		if !ok {
			return false
		}
	}
	return true
}

func compareEntities(a, b metadata.QuotaEntity) int {
	return slices.CompareFunc(a[:], b[:], func(a, b metadata.QuotaName) int {
		switch {
		case a.Given == b.Given:
			return cmp.Compare(a.Name, b.Name)
		case a.Given:
			return -1
		}
		return 1
	})
}

func describeQuota(entity metadata.QuotaEntity, limits metadata.Quota) (e kmsg.DescribeClientQuotasResponseEntry) {
	for i, part := range entity {
		described := kmsg.DescribeClientQuotasResponseEntryEntity{Type: metadata.QuotaEntityTypes[i]}
		if part.Name != "" {
			described.Name = &part.Name
		}
		if part.Given {
			e.Entity = append(e.Entity, described)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(limits)) {
		e.Values = append(e.Values, kmsg.DescribeClientQuotasResponseEntryValue{Key: key, Value: limits[key]})
	}
	return e
}

func onlyCode(e protocol.Entry, _ kmsg.Request) { e.Clear("ErrorMessage", "Entries", "User") }
