package controller

import (
	"maps"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
)

// Durable is all that survives a controller's restart: what Kafka keeps in its metadata log. It holds no timer,
// function or instant.
//
// Invariant: Incarnations has an entry for exactly the brokers in Image.
type Durable struct {
	Image *metadata.Image
	// Incarnations tells which process of each broker registered last, so that its retry is not taken for a restart.
	Incarnations map[int32]int
	// NextProducerID starts the next block. It only grows, so that no id is given out twice.
	NextProducerID int64
	// TopicsCreated counts deleted topics too. It says on which broker the next topic starts.
	TopicsCreated int
}

func newDurable(options Options) Durable {
	d := Durable{Image: metadata.NewImage(), Incarnations: map[int32]int{}, NextProducerID: options.FirstProducerID}
	if d.Image.Formatted = options.Kafka.Name; d.Image.FeatureLevel(release.ELRFeature) > 0 {
		// With ELR, Kafka pins the minimum at cluster level, so that all brokers agree on it.
		minISR := config.Levels{Static: options.Static}.BrokerValue(minISRSetting)
		d.Image.ClusterConfig = config.Values{minISRSetting: string(minISR)}
	}
	return d
}

func (d Durable) clone() Durable {
	d.Image, d.Incarnations = d.Image.Clone(), maps.Clone(d.Incarnations)
	return d
}

// Snapshot returns a copy of the durable state, which later changes do not touch.
func (c *Controller) Snapshot() Durable { return c.durable.clone() }

// NextProducerID returns that of the durable state.
func (c *Controller) NextProducerID() int64 { return c.durable.NextProducerID }

// Restore starts a controller from a snapshot, which can be used again. The earlier controller's scope must have ended.
//
// Each unfenced broker gets a whole session, as after a failover in Kafka. No session is held any more, so the
// brokers must heartbeat again.
func Restore(options Options, snapshot Durable) *Controller {
	c := start(options, snapshot.clone())
	c.wakeChecks()
	return c
}

// Restart is Restore in place, for a controller whose scope has ended.
func (c *Controller) Restart() {
	*c = Controller{Options: c.Options, durable: c.durable}
	c.Scope = &clock.Scope{}
	c.boot()
	c.wakeChecks()
}
