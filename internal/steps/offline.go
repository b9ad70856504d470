package steps

import (
	"context"
	"io"
	"runtime/debug"
	"time"

	"github.com/ksim/ksim/internal/core"
)

// OfflineStart is the date at which a script without real clients begins, so that it replays exactly.
var OfflineStart = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// Offline is the host of a cluster without sockets or a wall clock. Waiting skips cluster time.
type Offline struct {
	Options core.Options
	Cluster *core.Cluster
	// Notices is set by RunOffline.
	Notices *Notices
}

// NewOffline starts such a cluster.
func NewOffline(options core.Options) (*Offline, error) {
	c, err := core.New(options)
	return &Offline{Options: options, Cluster: c}, err
}

// Do implements Host.
func (o *Offline) Do(f func(*core.Cluster) error) error {
	err := f(o.Cluster)
	o.Cluster.Run()
	return err
}

// Await implements Host.
func (o *Offline) Await(ctx context.Context, limit time.Duration, done func(*core.Cluster) bool) (bool, error) {
	reached := o.Cluster.SkipUntil(limit, func() bool { return ctx.Err() != nil || done(o.Cluster) })
	return reached && ctx.Err() == nil, ctx.Err()
}

// Reset implements Host.
func (o *Offline) Reset(prepare func() error) error {
	c, err := core.New(o.Options)
	if err == nil {
		o.Cluster = c
		err = prepare()
	}
	return err
}

// RunOffline runs the script on a fresh cluster without sockets. The host is nil if the cluster did
// not start. What check-invariants has found fails the script, whether or not a step asked for it.
func (s *Script) RunOffline(ctx context.Context, out io.Writer) (host *Offline, err error) {
	notices := &Notices{Out: out}
	options := s.ClusterOptions()
	options.Start, options.Notice = OfflineStart, notices.Tell
	if host, err = NewOffline(options); err != nil {
		return nil, s.ErrorAt(s.Steps[0], err)
	}
	host.Notices = notices
	host.Cluster.NoticeIdle(options.Settings)
	var step *Step
	defer func() {
		if value := recover(); value != nil {
			err = s.ErrorAt(step, &Crash{value, debug.Stack()})
		}
	}()
	runner := &Runner{Host: host}
	for _, step = range s.Steps {
		_, err := runner.Step(ctx, step, out)
		if s.After != nil {
			s.After(host.Cluster, step, err) // not through Do, which would let the cluster run on
		}
		if err != nil {
			return host, s.ErrorAt(step, err)
		}
	}
	if breaches := host.Cluster.BrokenInvariants(); len(breaches) > 0 {
		return host, &Unmet{"ksim has a bug: " + breaches[0].Text()}
	}
	return host, nil
}

// TakeIn implements Host. Simulated clients' requests have no socket to wait in.
func (*Offline) TakeIn() {}
