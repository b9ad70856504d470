package adminapi

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/quota"
)

type instanceID = [16]byte

// instance is what one process remembers of a client that takes part in telemetry.
type instance struct {
	// traits are what subscriptions match, as the client's first request showed them.
	traits map[string]string
	conn   *frontend.Conn
	seenAt clock.Time

	// subscriptions are all that there were when the next three fields were worked out.
	subscriptions  map[string]config.Values
	subscriptionID int32
	metrics        []string
	interval       time.Duration

	// A request before dueAt is throttled, but for the one push that may follow a get.
	dueAt                clock.Time
	mayPush, terminating bool
	lastRefusal          int16
}

type instances struct {
	quota.Accounts[instanceID, instance]
}

// instanceOf finds a client's instance. Any change of a subscription makes it begin anew.
func instanceOf(r *frontend.Request, id instanceID) *instance {
	p, now := r.Conn.Proc, r.Conn.Proc.Queue.Now()
	c := node.Local(p, func(*node.Process) *instances { return &instances{} }).Of(id, now)
	if c.conn == nil || !c.conn.Open() && !p.Kafka.TelemetryOutlivesConnection ||
		now-c.seenAt >= max(time.Minute, 3*c.interval) {
		*c = instance{traits: traitsOf(r, id)}
	}
	if all := subscriptionsIn(p.Image); c.conn == nil || !maps.EqualFunc(all, c.subscriptions, maps.Equal) {
		*c = instance{traits: c.traits, conn: r.Conn, subscriptions: all}
		c.subscribe(id)
	}
	c.seenAt = now
	return c
}

func traitsOf(r *frontend.Request, id instanceID) map[string]string {
	return map[string]string{
		"client_instance_id":      base64.RawURLEncoding.EncodeToString(id[:]),
		"client_id":               r.ClientID,
		"client_software_name":    cmp.Or(r.Conn.SoftwareName, "unknown"),
		"client_software_version": cmp.Or(r.Conn.SoftwareVersion, "unknown"),
		"client_source_address":   acl.Host(r.Conn.Host),
	}
}

func subscriptionsIn(image *metadata.Image) map[string]config.Values {
	all := map[string]config.Values{}
	for resource, values := range image.Resources {
		if resource.Kind == int8(kmsg.ConfigResourceTypeClientMetrics) {
			all[resource.Name] = values
		}
	}
	return all
}

// subscribe merges the subscriptions that match: all their metrics, at the shortest interval.
func (c *instance) subscribe(id instanceID) {
	usual := config.Value(config.ClientMetrics.Find("interval.ms").Default)
	c.interval = usual.Millis()
	for _, values := range c.subscriptions {
		if c.matches(values["match"]) {
			c.metrics = append(c.metrics, config.SplitList(values["metrics"])...)
			c.interval = min(c.interval, cmp.Or(config.Value(strings.TrimSpace(values["interval.ms"])), usual).Millis())
		}
	}
	slices.Sort(c.metrics)
	if c.metrics = slices.Compact(c.metrics); slices.Contains(c.metrics, "*") {
		c.metrics = []string{"*"}
	}
	c.subscriptionID = int32(crc32.ChecksumIEEE(fmt.Append(nil, id, c.metrics, c.interval)))
}

func (c *instance) matches(selectors string) bool {
	patterns := map[string]string{} // the last for a trait counts
	for _, selector := range config.SplitList(selectors) {
		trait, pattern, _ := strings.Cut(selector, "=")
		patterns[strings.TrimSpace(trait)] = strings.TrimSpace(pattern)
	}
	for trait, pattern := range patterns {
		value, known := c.traits[trait]
		if matched, _ := regexp.MatchString("^(?:"+pattern+")$", value); !known || !matched {
			return false
		}
	}
	return true
}
