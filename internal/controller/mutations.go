package controller

import (
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/quota"
)

// Mutations counts the partitions that one request creates or deletes against its client's quota. A nil one allows all.
type Mutations struct {
	// Throttle is how long the client must hold back after the request.
	Throttle time.Duration

	bucket *quota.Bucket
	window quota.Window
	now    clock.Time
	limit  float64
	strict bool
}

// MutationsOf returns nil for a client without such a quota. A strict request can be refused; others are only slowed.
func (c *Controller) MutationsOf(client quota.Client, strict bool) *Mutations {
	if len(c.Image().Quotas) == 0 {
		return nil
	}
	limit, account, found := quota.Find(c.Image(), quota.Mutations, client)
	if !found {
		return nil
	}
	setting, now := c.Levels(nil).BrokerValue, c.Queue.Now()
	window := quota.Window{
		Samples: setting("controller.quota.window.num").Count(),
		Length:  time.Duration(setting("controller.quota.window.size.seconds").Count()) * time.Second,
	}
	return &Mutations{bucket: c.mutations.Of(account, now), window: window, now: now, limit: limit, strict: strict}
}

// Take counts partitions, or refuses them. The strict request that overdraws the quota is not throttled itself.
func (m *Mutations) Take(partitions int) *code.Error {
	if m == nil {
		return nil
	}
	if debt, overdrawn := m.bucket.Debt(m.window, m.now, m.limit); overdrawn && m.strict {
		m.Throttle = debt
		return &code.Error{Code: code.ThrottlingQuotaExceeded}
	}
	m.bucket.Draw(m.window, m.now, m.limit, float64(partitions))
	if !m.strict {
		m.Throttle, _ = m.bucket.Debt(m.window, m.now, m.limit)
	}
	return nil
}

// CreateTopic is the controller's, within the quota. Only a valid topic counts, and in a dry run too.
func (m *Mutations) CreateTopic(c *Controller, spec TopicSpec, dryRun bool) (*metadata.Topic, *code.Error) {
	if m != nil {
		topic, err := c.CreateTopic(spec, true)
		if err == nil {
			err = m.Take(len(topic.Partitions))
		}
		if err != nil {
			return nil, err
		}
	}
	return c.CreateTopic(spec, dryRun)
}

// AddPartitions is the controller's, by the rules of CreateTopic.
func (m *Mutations) AddPartitions(
	c *Controller, topic *metadata.Topic, total int32, assignment [][]int32, dryRun bool,
) *code.Error {
	if m != nil {
		err := c.AddPartitions(topic, total, assignment, true)
		if err == nil {
			err = m.Take(int(total) - len(topic.Partitions))
		}
		if err != nil {
			return err
		}
	}
	return c.AddPartitions(topic, total, assignment, dryRun)
}
