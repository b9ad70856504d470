package broker

import (
	"fmt"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// BrokerVersion starts one broker as another release than that of [KafkaVersion]. The cluster has the features of the
// oldest.
func BrokerVersion(broker int32, version string) Option {
	return Set(fmt.Sprintf("%d:%s=%s", broker, config.ReleaseOption, version))
}

// Restart stops and starts brokers in turn. It waits for each to be back in sync before the next, but not for the last.
func (c *Cluster) Restart(brokers ...int32) error { return c.onBrokers("restart", brokers) }

// Upgrade is Restart as another release, newer or older. It refuses one that lacks the cluster's features.
func (c *Cluster) Upgrade(version string, brokers ...int32) error {
	return c.do("upgrade", grammar.Word(steps.IDList(brokers)), grammar.Word(version))
}

// SetFeatures raises or lowers features, as kafka-features.sh does. Each level is given as "feature=level". A release,
// such as "4.4", stands for the levels of a new cluster.
func (c *Cluster) SetFeatures(levels ...string) error { return c.do("features", arguments(levels)...) }

// Controller describes the controller.
type Controller struct {
	// State is "running", "paused" or "down".
	State string
	// Features holds the level of each feature that is on.
	Features map[string]int16
}

// Controller describes the controller.
func (c *Cluster) Controller() Controller {
	return view(c, func(cluster *core.Cluster) (Controller, error) { return Controller(cluster.Controller()), nil })
}
