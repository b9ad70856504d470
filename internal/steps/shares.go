package steps

import (
	"fmt"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/simclient"
	"github.com/ksim/ksim/internal/steps/subject"
)

func init() {
	roles["share-coordinator"] = role{"share-coordinator:GROUP:TOPIC/P", parseShareCoordinator}
	define(Definition{
		Verb: "set-group", Group: Groups, Usage: "GROUP KEY=VALUE...",
		Example: "set-group billing share.auto.offset.reset=earliest",
		Summary: "Changes a group's own settings. The group need not exist.",
		Parse: func(a *Args) Action {
			group, settings := a.Word(groupWord), a.Settings(config.Groups)
			if len(settings) == 0 {
				a.Failf("no setting is given")
			}
			return direct(func(_ *Context, c *core.Cluster) error {
				c.NoticeIdle(settings)
				return c.SetGroupSettings(group, settings)
			})
		},
	})
	define(Definition{
		Verb: "expire-locks", Group: Groups, Usage: "GROUP [MEMBER]", Example: "expire-locks workers",
		Summary: "Ends the record locks of every member of a share group, or of those with a member id or client id.",
		Parse: func(a *Args) Action {
			group, member := a.Word(groupWord), ""
			if a.HasWord() {
				member = a.Word("")
			}
			return direct(func(_ *Context, c *core.Cluster) error { return c.ExpireLocks(group, member) })
		},
	})
	defineSubject(subject.Share, func(a *Args) Probe {
		group, name := a.Word(groupWord), a.Partition()
		return func(_ *Context, c *core.Cluster) (subject.Observation, error) {
			return subject.ObserveShare(c, group, name)
		}
	})
}

// parseShareCoordinator splits at the last colon, since only the group's name can have one.
func parseShareCoordinator(a *Args, key string) Selector {
	colon := strings.LastIndex(key, ":")
	if colon <= 0 {
		a.Failf("a group and a partition must follow, as in share-coordinator:workers:orders/0")
		return nil
	}
	group, name := key[:colon], a.AsPartition(key[colon+1:])
	return func(_ *Context, c *core.Cluster) ([]int32, error) {
		broker, err := c.ShareCoordinator(group, name.Topic, name.Index)
		if err == nil && broker == metadata.NoBroker {
			err = fmt.Errorf("the group %q has no share coordinator for %v, as its partition of %s has no leader",
				group, name, metadata.ShareStateTopic)
		}
		return []int32{broker}, err
	}
}

const minRenew = 100 * time.Millisecond

// shareSettings is consumerSettings for a step that can be a share consumer.
func (a *Args) shareSettings() simclient.ConsumerSettings {
	group := a.Text("share", "")
	if group == "" {
		for _, option := range []string{"ack", "renew"} {
			if _, given := a.Lookup(option); given {
				a.Failf("%s is for a member of a share group; give share=GROUP", option)
			}
		}
		return a.consumerSettings()
	}
	for _, option := range []string{"group", "reset", "isolation", "auto-commit", "interval"} {
		if _, given := a.Lookup(option); given {
			a.Failf("a share consumer takes no %s; its group's settings decide, which set-group changes", option)
		}
	}
	s := a.consumerSettings()
	if s.Partition != simclient.AnyPartition {
		a.Failf("a share consumer reads a whole topic, not one partition")
	}
	s.Share.Group, s.Share.Ack = group, map[string]simclient.Ack{
		"accept": simclient.Accept, "release": simclient.Release, "reject": simclient.Reject, "none": simclient.NoAck,
	}[a.Choice("ack", "accept", "accept", "release", "reject", "none")]
	if s.Share.Renew = a.Span("renew", 0); s.Share.Renew != 0 && s.Share.Renew < minRenew {
		a.Failf("renew must be at least %v, not %v", minRenew, s.Share.Renew)
	}
	return s
}
