//go:build kafka

package protocol

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ksim/ksim/conformance/internal/kafka"
	"github.com/ksim/ksim/conformance/internal/observe"
)

// patient keeps a busy machine from failing brokers that the cases take to be healthy.
var patient = []string{
	"broker.session.timeout.ms=300000", "replica.lag.time.max.ms=300000", "offsets.commit.timeout.ms=60000",
	"controller.quorum.fetch.timeout.ms=60000", "controller.quorum.request.timeout.ms=60000", "initial.broker.registration.timeout.ms=600000",
}

func startKafka(t *testing.T, r release, u *setup) *target {
	if running := map[*setup]string{plain: *bootstrap, secured: *securedBootstrap}[u]; running != "" {
		return connect(t, u, strings.Split(running, ","))
	}
	config := kafka.Config{Version: r.version, Settings: slices.Concat(patient, u.settings)}
	addrs := (*kafka.Cluster).Addrs
	if u.secure {
		config.Users, config.Authorizer, config.SuperUsers, addrs = passwords, true, []string{admin}, (*kafka.Cluster).SASLAddrs
	}
	cluster, err := config.New(t.Context())
	must(t, err)
	stop := sync.OnceFunc(cluster.Close)
	t.Cleanup(stop)
	to := connect(t, u, addrs(cluster))
	to.stop = stop
	return to
}

// TestRecord writes down Kafka's answers to the selected cases, and keeps the recordings of the others.
func TestRecord(t *testing.T) {
	for _, r := range releases {
		t.Run(r.name, func(t *testing.T) {
			var mutex sync.Mutex
			fresh := recording{}
			defer r.store(t, fresh)
			start := func(t *testing.T, u *setup) *target { return startKafka(t, r, u) }
			runCases(t, 48, start, func(t *testing.T, c testCase, answers []observe.Answer, err error) {
				if err != nil {
					t.Fatalf("%v, after:\n%s", err, observe.Diff(nil, answers))
				}
				mutex.Lock()
				defer mutex.Unlock()
				fresh[c.name] = answers
			})
		})
	}
}

func (r release) store(t *testing.T, fresh recording) {
	stored, newest := r.read(t), releases[0].read(t)
	for name, answers := range fresh {
		if r != releases[0] {
			answers = changesFrom(newest[name], answers)
		}
		stored[name] = answers
	}
	r.write(t, stored)
}
