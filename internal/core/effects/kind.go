package effects

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"time"

	"github.com/ksim/ksim/faults"
)

// Cluster is what the check of a fault may ask.
type Cluster interface {
	BrokerIDs() []int32
	CheckBrokers(ids ...int32) error
	CheckTopic(name string) error
	CheckPartition(topic string, index int32) error
}

// Kind describes one type of fault.
type Kind[T faults.Fault] struct {
	// Brokers returns those that a fault is aimed at. It is nil for a kind that is aimed at none.
	Brokers func(T) []int32
	// Check finds a user's mistakes. If it is nil, the fault must name brokers, and they must exist.
	Check func(T, Cluster) error
}

// anyKind is a Kind of any type.
type anyKind interface {
	brokers(faults.Fault) []int32
	check(faults.Fault, Cluster) error
}

// kinds is complete once the program's packages are initialised.
var kinds = map[reflect.Type]anyKind{}

// Define makes a type of fault known. Call it for a package's variable.
func Define[T faults.Fault](k Kind[T]) *Kind[T] {
	kinds[reflect.TypeFor[T]()] = &k
	return &k
}

func (k *Kind[T]) brokers(spec faults.Fault) []int32 {
	if k.Brokers == nil {
		return nil
	}
	return k.Brokers(spec.(T))
}

func (k *Kind[T]) check(spec faults.Fault, c Cluster) error {
	if k.Check == nil {
		return c.CheckBrokers(k.brokers(spec)...)
	}
	return k.Check(spec.(T), c)
}

// Is reports whether a fault is of this kind.
func (*Kind[T]) Is(f *Fault) bool {
	_, is := f.Spec.(T)
	return is
}

// All yields the conditions of this kind that are in force, oldest first.
func (*Kind[T]) All(s *Set) iter.Seq2[*Fault, T] {
	return func(yield func(*Fault, T) bool) {
		for _, f := range s.conditions {
			if spec, is := f.Spec.(T); is && !yield(f, spec) {
				return
			}
		}
	}
}

// On returns the oldest fault of this kind that is aimed at a broker, or nil.
func (k *Kind[T]) On(s *Set, broker int32) *Fault {
	for f, spec := range k.All(s) {
		if slices.Contains(k.Brokers(spec), broker) {
			return f
		}
	}
	return nil
}

// Brokers returns those that a checked fault is aimed at.
func (f *Fault) Brokers() []int32 { return kinds[reflect.TypeOf(f.Spec)].brokers(f.Spec) }

// Check says why a fault cannot be applied to a cluster.
func Check(spec faults.Fault, c Cluster) error {
	k := kinds[reflect.TypeOf(spec)]
	if k == nil {
		return fmt.Errorf("%T is not a fault; pass it by value", spec)
	}
	return k.check(spec, c)
}

// CheckDelay refuses a delay that would let sums of instants overflow.
func CheckDelay(d time.Duration) error {
	if d <= 0 || d > 365*24*time.Hour {
		return fmt.Errorf("a delay must be above zero and at most a year, not %v", d)
	}
	return nil
}
