package server

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/saved"
	"github.com/ksim/ksim/internal/steps"
)

// keeper is a server's dealings with its data folder. Without one it does nothing.
//
// Invariant: a reply leaves only once the folder has all that the cluster had done when it made the reply.
type keeper struct {
	folder *saved.Folder
	// resumed is the metadata that the folder held, or nil if it was empty.
	resumed *metadata.Image
	// ownMechanisms says that the user has chosen SASL's mechanisms for this start.
	ownMechanisms bool
	// following says that the folder holds the present cluster. It does not while one is prepared, so that
	// neither a crash nor a refused start leaves half of a start-up behind.
	following bool
	withheld  []delivery
}

// takeSavedState opens the folder, and brings the options into line with it and with a snapshot. It returns what the
// folder holds, or nil.
func (s *Server) takeSavedState() (resumed *core.Snapshot, err error) {
	options, k := &s.options.Core, &s.keeper
	given := options.Settings
	_, k.ownMechanisms = given[mechanismsSetting]
	if from := options.From; from != nil {
		options.FromZero = options.FromZero && !s.options.FromVariables
		if err := options.TakeShape(from); err != nil {
			return nil, err
		}
		if !options.Seeded {
			options.FirstProducerID = from.Controller.NextProducerID + rand.Int64N(freshProducerIDs/100)
		}
	}
	if s.options.DataDir == "" {
		return nil, nil
	}
	if k.folder, resumed, err = saved.OpenFolder(s.options.DataDir, (*network)(s).Notice); err != nil {
		return nil, err
	}
	if options.Store = k.folder; resumed == nil {
		return nil, nil
	}
	if s.options.FromVariables {
		given, options.AllSettings, options.FromZero = options.Settings, true, false
	}
	options.Settings = given // a snapshot's must not win over the folder's
	if err := options.TakeShape(resumed); err != nil {
		return nil, fmt.Errorf("%s: %w", s.options.DataDir, err)
	}
	s.noticeInherited(given)
	k.resumed = resumed.Controller.Image
	return resumed, nil
}

// noticeInherited tells of the settings that come from the folder alone. One that was mistyped at an earlier start
// would otherwise go on deleting records, with nothing to show why.
func (s *Server) noticeInherited(given config.Values) {
	var inherited []string
	for _, name := range s.options.Core.Settings.Names() {
		if _, own := given[name]; !own && name != mechanismsSetting && name != core.AuthorizerSetting {
			inherited = append(inherited, name+"="+s.options.Core.Settings[name])
		}
	}
	if len(inherited) > 0 {
		(*network)(s).Notice(fmt.Sprintf("%s keeps settings of an earlier start until you give others: %s",
			s.options.DataDir, strings.Join(inherited, " ")))
	}
}

// isRestored reports whether the cluster has begun with saved state.
func (s *Server) isRestored() bool { return s.keeper.resumed != nil || s.options.Core.From != nil }

// Prepare runs the start-up scripts. A cluster that has come back from its folder has had them, and gets only the
// topics and schemas that it lacks.
func (s *Server) Prepare(ctx context.Context, runner *steps.Runner, out io.Writer) error {
	if s.keeper.resumed == nil {
		if err := runner.RunStartUp(ctx, out); err != nil {
			return err
		}
		return s.keep()
	}
	for _, script := range runner.StartUp {
		lacking := &steps.Script{Name: script.Name}
		for _, step := range script.Steps {
			if step.Verb == "topic" || step.Verb == "schema" {
				lacking.Steps = append(lacking.Steps, step)
			}
		}
		if err := runner.Run(ctx, lacking, out); err != nil {
			return err
		}
	}
	return s.Do(func(*core.Cluster) error { s.keeper.following = true; return nil })
}

// keep puts a cluster that is prepared into the folder, in place of what that holds.
func (s *Server) keep() error {
	if s.keeper.folder == nil {
		return nil
	}
	return s.Do(func(*core.Cluster) error {
		s.keeper.following = true
		s.keeper.folder.StartAnew()
		return nil
	})
}

// store ends each turn with the lock.
func (s *Server) store() error {
	k := &s.keeper
	if k.following {
		if err := k.folder.Store(s.cluster); err != nil {
			return err
		}
	}
	for _, d := range k.withheld {
		d.send()
	}
	clear(k.withheld)
	k.withheld = k.withheld[:0]
	return nil
}

func (k *keeper) close() {
	if k.folder != nil {
		k.folder.Close()
	}
}

// reopen tries to give a broker that may take any port the one that it had, so that running clients find it.
func (n *network) reopen(p *port) {
	if n.keeper.resumed == nil || n.options.Listeners[p.index].AdvertisedPort != 0 {
		return
	}
	if b := n.keeper.resumed.Broker(p.broker); b != nil && p.index < len(b.Endpoints) {
		p.number = int(b.Endpoints[p.index].Port)
		if err := p.accept(); err != nil {
			n.Notice(fmt.Sprintf("broker %d takes another port than before: %v", p.broker, err))
			p.number = 0
		}
	}
}
