package steps

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/quota"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/inspect"
	"github.com/ksim/ksim/internal/steps/subject"
)

func init() {
	define(Definition{
		Verb: "quota", Group: SetUp, Usage: "[user=NAME] [client=ID] [ip=ADDRESS] QUOTA=N...",
		Summary: "Sets client quotas, under Kafka's names. " +
			"A name of `*` is the default, and a value of `none` removes one.",
		Example: "quota client=importer producer_byte_rate=10000",
		Parse:   parseQuota,
	})
	defineSubject(subject.Throttled, parseThrottledProbe)
}

func parseQuota(a *Args) Action {
	a.Alias("client", "client-id", "client.id")
	var entity metadata.QuotaEntity
	for part, key := range inspect.QuotaEntityKeys {
		if name := a.Filled(key); name == inspect.DefaultEntity {
			entity[part].Given = true
		} else if name != "" {
			entity[part] = metadata.QuotaName{Given: true, Name: name}
		}
	}
	if err := quota.CheckEntity(entity); err != nil {
		a.Failf("%s", err.Message)
	}
	var edits []quota.Edit
	for _, name := range quota.Names {
		text, given := a.Lookup(name)
		if !given {
			continue
		}
		value, err := strconv.ParseFloat(text, 64)
		edit := quota.Edit{Name: name, Value: value, Remove: strings.EqualFold(text, "none")}
		if err != nil && !edit.Remove {
			a.Failf("%s is a number or none, not %q", name, grammar.Shorten(text))
		} else if err := edit.Check(entity); err != nil {
			a.Failf("%s", err.Message)
		}
		edits = append(edits, edit)
	}
	if edits == nil && a.Finish() == nil {
		a.Failf("no quota is given; there are %s", strings.Join(quota.Names, ", "))
	}
	return direct(func(_ *Context, c *core.Cluster) error { return c.SetQuota(entity, edits) })
}

func parseThrottledProbe(a *Args) Probe {
	name, broker := a.Choice("quota", "", quota.Throttlers...), a.BrokerOption("broker")
	user, client, ip := a.Filled("user"), a.Filled("client"), a.Filled("ip")
	anyOr := func(wanted, value string) bool {
		return wanted == "" || wanted == inspect.DefaultEntity || wanted == value
	}
	return func(ctx *Context, c *core.Cluster) (_ subject.Observation, err error) {
		var ids []int32
		if broker != nil {
			ids, err = broker(ctx, c)
		}
		all, count, millis := c.Throttles(), 0, int64(0)
		for _, t := range all {
			if anyOr(name, t.Quota) && anyOr(user, t.User) && anyOr(client, t.ClientID) && anyOr(ip, t.IP) &&
				(broker == nil || slices.Contains(ids, t.Broker)) {
				count, millis = count+t.Count, millis+t.Millis
			}
		}
		detail := func() any { return strings.TrimSuffix(inspect.DescribeThrottles(all), "\n") }
		return subject.Observation{"count": count, "millis": millis, subject.Detail: detail}, err
	}
}
