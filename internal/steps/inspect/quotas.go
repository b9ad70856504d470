package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/quota"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// DefaultEntity is how steps name the default user, client id or address.
const DefaultEntity = "*"

// QuotaEntityKeys are the options that name the parts of a metadata.QuotaEntity.
var QuotaEntityKeys = [...]string{quota.UserPart: "user", quota.ClientPart: "client", quota.IPPart: "ip"}

// QuotaStatus is one limit. The parts that its entity lacks are empty.
type QuotaStatus struct {
	User     string  `json:"user"`
	ClientID string  `json:"client_id"`
	IP       string  `json:"ip"`
	Quota    string  `json:"quota"`
	Limit    float64 `json:"limit"`
}

func quotaStatuses(c *core.Cluster) []QuotaStatus {
	all := []QuotaStatus{}
	for entity, limits := range c.Metadata().Quotas {
		var names [len(entity)]string
		for i, part := range entity {
			if part.Given {
				names[i] = cmp.Or(part.Name, DefaultEntity)
			}
		}
		for name, limit := range limits {
			all = append(all, QuotaStatus{
				names[quota.UserPart], names[quota.ClientPart], names[quota.IPPart], name, limit,
			})
		}
	}
	slices.SortFunc(all, func(a, b QuotaStatus) int { return cmp.Compare(a.String(), b.String()) })
	return all
}

func (q QuotaStatus) String() string {
	limit := grammar.Option(q.Quota, strconv.FormatFloat(q.Limit, 'f', -1, 64))
	return grammar.Print("quota:", append(entityOptions(q.User, q.ClientID, q.IP), limit)...)
}

func entityOptions(names ...string) (options []grammar.Token) {
	for i, name := range names {
		if name != "" {
			options = append(options, grammar.Option(QuotaEntityKeys[i], name))
		}
	}
	return options
}

// DescribeThrottles lists who was held back, one to a line.
func DescribeThrottles(all []quota.Throttles) string {
	var text strings.Builder
	for _, t := range all {
		fmt.Fprintf(&text, "throttled on broker %d by %s (count: %d, for %v)\n", t.Broker,
			grammar.Print(t.Quota, entityOptions(t.User, t.ClientID, t.IP)...), t.Count,
			time.Duration(t.Millis)*time.Millisecond)
	}
	return text.String()
}
