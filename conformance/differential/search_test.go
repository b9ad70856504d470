//go:build differential

package differential

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ksim/ksim/conformance/internal/kafka"
	"github.com/ksim/ksim/conformance/internal/observe"
)

var (
	duration  = flag.Duration("duration", time.Minute, "how long to search")
	firstSeed = flag.Int("seed", 0, "the seed of the first sequence, from which later ones count up (default: at random)")
	running   = flag.String("kafka", "", "the addresses of brokers 1, 2 and 3 of a running Kafka, with commas (default: start one)")
	workers   = flag.Int("workers", 8, "how many sequences run at once")
	shrinks   = flag.Bool("shrink", true, "shrink the first find of each kind")
	areas     = flag.String("areas", "core,cluster,streams,share", "which requests to search among, with commas")
	retries   = flag.Int("retries", 10, "how often Kafka may play a sequence again to give ksim's answers")
	pause     = flag.Duration("pause", 0, "a worker's rest after each sequence")
)

// jitPaysAfter is the length of a search from which the JVMs' optimising compiler saves more time than it takes.
const jitPaysAfter = 10 * time.Minute

const progressEvery = 500 // sequences

func TestSearch(t *testing.T) {
	for area := range strings.SplitSeq(*areas, ",") {
		if themesByArea[area] == nil {
			t.Fatalf("-areas: %q is none of core, cluster, streams and share", area)
		}
	}
	addrs := strings.Split(*running, ",")
	if *running == "" {
		addrs = kafka.Config{Settings: settings, JIT: *duration >= jitPaysAfter, Quiet: true}.Start(t).Addrs()
	}
	if err := observe.Run(newReference(addrs, "prepare").prepare); err != nil {
		t.Fatal(err)
	}

	t.Run("finds a planted difference", func(t *testing.T) {
		planted := []string{"group.max.size=2", "group.streams.max.size=2", "group.share.max.size=2"}
		s := &search{t: t, addrs: addrs, planted: planted}
		s.run(1, 1, func() bool { return len(s.finds) > 0 || s.sequences >= 200 })
		for _, found := range s.finds {
			// Three members need two joins each at most.
			if small := len(found.ksim) <= 8 || !*shrinks; small && strings.Contains(found.String(), "GROUP_MAX_SIZE_REACHED") {
				return
			}
		}
		t.Errorf("a smaller group.max.size on ksim was not found and shrunk:\n%s", s.report())
	})
	t.Run("finds no other", func(t *testing.T) {
		s, seed, end := &search{t: t, addrs: addrs}, *firstSeed, time.Now().Add(*duration)
		if seed == 0 {
			seed = rand.IntN(1 << 40)
		}
		s.run(seed, *workers, func() bool { return time.Now().After(end) })
		t.Logf("from -seed %d\n%s", seed, s.report())
		if len(s.finds) > 0 {
			t.Errorf("ksim differs from Kafka in %d ways", len(s.finds))
		}
	})
}

// search goes on after a find, and shrinks the first of each kind.
type search struct {
	t     *testing.T
	addrs []string
	// planted are settings for ksim alone.
	planted []string

	mu sync.Mutex
	tally
}

func (s *search) run(seed, workers int, done func() bool) {
	s.tally = newTally()
	var taken atomic.Int64
	var all sync.WaitGroup
	for worker := range workers {
		all.Go(func() {
			k := newReference(s.addrs, fmt.Sprint("worker", seed+worker))
			defer k.close()
			defer k.chores.Close()
			for !done() && !s.t.Failed() {
				next := seed + int(taken.Add(1)) - 1
				if err := observe.Run(func() { s.examine(k, next) }); err != nil {
					s.t.Errorf("-seed %d: %v", next, err)
				}
				time.Sleep(*pause)
			}
		})
	}
	all.Wait()
}

func (s *search) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func newPrefix() string { return fmt.Sprintf("%s%012x.", observe.Namespace, rand.Int64N(1<<48)) }

func (s *search) try(k *reference, sequence []step) outcome {
	prefix := newPrefix()
	return k.compare(prefix, sequence, onKsim(s.t, prefix, sequence, s.planted))
}

func (s *search) examine(k *reference, seed int) {
	sequence := sequences.Example(seed)
	first, known := s.try(k, sequence), false
	s.locked(func() {
		if s.count(first); s.sequences%progressEvery == 0 {
			s.t.Log(s.progress())
		}
		if known = s.met[first.kind] > 0; known {
			s.met[first.kind]++
		}
	})
	if first.kind == "" || known {
		return
	}
	sequence = sequence[:len(first.ksim)]
	for range *retries {
		if again := s.try(k, sequence); again.kind == "" && !again.chance {
			s.locked(func() { s.varied[first.kind]++ })
			s.t.Logf("-seed %d: Kafka's answer varies: %s\n%s", seed, first.kind, first.lastTurn())
			return
		}
	}
	var when string
	s.locked(func() { s.met[first.kind]++; known, when = s.met[first.kind] > 1, s.progress() })
	if !known {
		smallest := first
		if *shrinks {
			smallest = s.shrink(k, sequence, first)
		}
		s.locked(func() { s.finds = append(s.finds, smallest) })
		s.t.Logf("-seed %d finds %s\nafter %s\n%v", seed, first.kind, when, smallest)
	}
}

// shrink spares Kafka the candidates at whose end ksim no longer gives an answer like the disputed one.
func (s *search) shrink(k *reference, sequence []step, smallest outcome) outcome {
	disputed := reached(smallest.ksim[len(sequence)-1])
	shrink(sequence, func(candidate []step) bool {
		prefix := newPrefix()
		ksim := onKsim(s.t, prefix, candidate, s.planted)
		if !slices.Equal(reached(ksim[len(ksim)-1]), disputed) {
			return false
		}
		o := k.compare(prefix, candidate, ksim)
		if o.kind != smallest.kind {
			return false
		}
		smallest = o
		return true
	})
	return smallest
}
