package broker

import (
	"context"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// QuotaEntity says whom a quota is for: a user, a client id, both, or an address. A part of "*" is the default.
type QuotaEntity struct{ User, ClientID, IP string }

func (e QuotaEntity) options() (options []grammar.Token) {
	for _, part := range [][2]string{{"user", e.User}, {"client", e.ClientID}, {"ip", e.IP}} {
		if part[1] != "" {
			options = append(options, grammar.Option(part[0], part[1]))
		}
	}
	return options
}

// Throttle says how much one quota has held somebody back on one broker.
type Throttle struct {
	// QuotaEntity is who was held back. It is empty for replication.
	QuotaEntity
	Broker int32
	// Quota is the name of the quota or the setting, such as "producer_byte_rate".
	Quota string
	Count int
	// Total is the sum of the throttle times.
	Total time.Duration
}

// SetQuota changes client quotas, each given as "producer_byte_rate=10000". The value "none" removes one.
func (c *Cluster) SetQuota(of QuotaEntity, limits ...string) error {
	return c.do("quota", append(of.options(), arguments(limits)...)...)
}

// WaitThrottled waits until a quota has held back somebody with the given parts.
func (c *Cluster) WaitThrottled(ctx context.Context, who QuotaEntity) error {
	return c.wait(ctx, "throttled", who.options()...)
}

// Throttles lists whom quotas have held back so far.
func (c *Cluster) Throttles() []Throttle {
	return view(c, func(cluster *core.Cluster) (all []Throttle, _ error) {
		for _, t := range cluster.Throttles() {
			total := time.Duration(t.Millis) * time.Millisecond
			all = append(all, Throttle{QuotaEntity{t.User, t.ClientID, t.IP}, t.Broker, t.Quota, t.Count, total})
		}
		return all, nil
	})
}
