package protocol

import (
	"fmt"
	"hash/fnv"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
)

// testCase is a talk with a cluster. It has no expectations: those are what Kafka answered.
type testCase struct {
	// name is AREA/WHAT. An area is a file of recordings.
	name  string
	setup *setup
	// alone is for a case that would affect others. It must undo any change to the whole cluster.
	alone bool
	talk  func(*session)
}

var cases []testCase

// add registers a case for the plain cluster.
func add(name string, talk func(*session)) { plain.add(name, talk) }

// setup is a kind of cluster, which its cases share.
type setup struct {
	settings []string
	// secure clusters ask for SASL and enforce ACLs.
	secure bool
}

var (
	plain = &setup{}
	// A real cluster is slow to start, so this one has all that is not the default.
	secured = &setup{secure: true, settings: []string{
		"1:broker.rack=a", "2:broker.rack=b", "3:broker.rack=c", "auto.create.topics.enable=false",
		"replica.selector.class=org.apache.kafka.common.replica.RackAwareReplicaSelector",
		"delegation.token.secret.key=token-secret",
	}}
	// The topic that share groups create would show in the answers of other cases.
	sharing = &setup{secure: true, settings: []string{
		"group.share.min.record.lock.duration.ms=1000", "errors.deadletterqueue.topic.name.prefix=" + observe.Namespace,
	}}
	setups = []*setup{plain, secured, sharing}
)

func (u *setup) addAlone(name string, talk func(*session)) {
	cases = append(cases, testCase{name: name, setup: u, alone: true, talk: talk})
}

func (u *setup) add(name string, talk func(*session)) {
	cases = append(cases, testCase{name: name, setup: u, talk: talk})
}

// target is a running cluster under test.
type target struct {
	*observe.Cluster
	versions map[kmsg.Key][2]int16
	// stop, if set, ends the cluster once its cases have run.
	stop func()
	// wait is the step of that name, on ksim.
	wait func(condition string)
	// leaders is set for a cluster that does not choose leaders by the replica assignment.
	leaders interface {
		LeaderFor(topic string, partition int32) int32
		MoveTopicPartition(topic string, partition, broker int32) error
	}
}

// leadsAsAssigned reports whether the first replica of each partition leads it.
func (to *target) leadsAsAssigned(topic string, replicas [][]int32) bool {
	for p := range replicas {
		if to.leaders != nil && to.leaders.LeaderFor(topic, int32(p)) != replicas[p][0] {
			return false
		}
	}
	return true
}

// connect prepares a new cluster for cases, and learns which versions it offers.
func connect(t *testing.T, u *setup, addrs []string) *target {
	t.Helper()
	to := &target{Cluster: observe.NewCluster(addrs), versions: map[kmsg.Key][2]int16{}}
	s := to.session(u, "prepare")
	defer s.Close()
	err := observe.Run(func() {
		for _, api := range observe.Do(s.Session, 1, &kmsg.ApiVersionsRequest{}).ApiKeys {
			to.versions[kmsg.Key(api.ApiKey)] = [2]int16{api.MinVersion, api.MaxVersion}
		}
		s.Prepare()
	})
	if err != nil {
		t.Fatal(err)
	}
	return to
}

// session is what a case talks through.
type session struct {
	*observe.Session
	target *target
}

func (to *target) session(u *setup, name string) *session {
	hash := fnv.New32a()
	hash.Write([]byte(name))
	s := &session{Session: to.Session(fmt.Sprintf("%s%s%08x.", observe.Namespace, sameHash(*round), hash.Sum32())), target: to}
	if u.secure {
		s.Reconnect(s.loginAs(admin))
	}
	return s
}

// sameHash returns a different string for each round, all with the same hash in Java. So a case can
// be run again on a cluster under new names, and still meets the same coordinators.
func sameHash(round int) string {
	return strings.NewReplacer("0", "Aa", "1", "BB").Replace(fmt.Sprintf("%06b", round))
}

// lacking ends a case at a request that the cluster does not offer.
type lacking struct{}

func (s *session) offers(key kmsg.Key, version int16) bool {
	versions, served := s.target.versions[key]
	return served && versions[0] <= version && version <= versions[1]
}

func (s *session) need(request kmsg.Request) {
	if !s.offers(kmsg.Key(request.Key()), request.GetVersion()) {
		s.Observe(request, observe.Reply{Failure: observe.NotOffered})
		panic(lacking{})
	}
}

// do sends a request and writes down the answer. The case ends if the cluster does not offer the version.
func do[R kmsg.Response](s *session, broker int32, request observe.Request[R]) R {
	s.need(request)
	return observe.Do(s.Session, broker, request)
}

// send is do on a connection of its own, without waiting.
func send[R kmsg.Response](s *session, broker int32, request observe.Request[R]) *observe.Pending[R] {
	s.need(request)
	return observe.Send(s.Session, s.Dial(broker), request)
}

// await repeats a request until the condition holds, and writes nothing down.
func await[R kmsg.Response](s *session, broker int32, request observe.Request[R], done func(R) bool) R {
	s.need(request)
	return observe.Await(s.Session, broker, request, done)
}

// quietly runs a part of a case that only sets the scene, and writes nothing down.
func quietly[R kmsg.Response](s *session, broker int32, request observe.Request[R]) R {
	return await(s, broker, request, func(R) bool { return true })
}

// versions lists the versions of an API that the cluster offers, oldest first.
func (s *session) versions(key kmsg.Key) (offered []int16) {
	for version := range key.Request().MaxVersion() + 1 {
		if s.offers(key, version) {
			offered = append(offered, version)
		}
	}
	return offered
}

// newest is the highest version of an API that the cluster offers.
func (s *session) newest(key kmsg.Key) int16 { return s.target.versions[key][1] }

// run returns a case's answers, and why it stopped early, if it did.
func (c testCase) run(to *target) (answers []observe.Answer, err error) {
	s := to.session(c.setup, c.name)
	defer s.Close()
	defer func() {
		answers = s.Answers
		switch cause := recover().(type) {
		case nil, lacking:
		case observe.Stopped, runtime.Error: // the latter where an answer lacks what the case reads from it
			err = cause.(error)
		default:
			panic(cause)
		}
	}()
	c.talk(s)
	return nil, nil
}

// runCases runs each selected case as a subtest, on a cluster that is started when its first case needs it.
func runCases(t *testing.T, atOnce int, start func(*testing.T, *setup) *target, judge func(*testing.T, testCase, []observe.Answer, error)) {
	for _, u := range setups {
		var once sync.Once
		var cluster *target
		run := func(c testCase) {
			t.Run(c.name, func(caseTest *testing.T) {
				if once.Do(func() { cluster = start(t, u) }); cluster == nil {
					caseTest.Skip("the cluster did not start")
				}
				answers, err := c.run(cluster)
				judge(caseTest, c, answers, err)
			})
		}
		slots := make(chan struct{}, atOnce)
		var running sync.WaitGroup
		for _, c := range cases {
			if c.setup == u && !c.alone {
				slots <- struct{}{}
				running.Go(func() {
					defer func() { <-slots }()
					run(c)
				})
			}
		}
		running.Wait()
		for _, c := range cases {
			if c.setup == u && c.alone {
				run(c)
			}
		}
		if cluster != nil && cluster.stop != nil {
			cluster.stop()
		}
	}
}

// moment is how long a case listens to see that a request is being held.
const moment = 200 * time.Millisecond

func sortedCases() []testCase {
	return slices.SortedFunc(slices.Values(cases), func(a, b testCase) int { return strings.Compare(a.name, b.name) })
}
