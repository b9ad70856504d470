package trace

import (
	"testing"
	"time"
)

// busy adds a rare event, a change of a broker and 98 writes.
func busy(l *Log, times int) {
	for i := range times {
		l.Add(Event{Kind: Step})
		l.SetBroker(0, 1, Condition{State: "running", Fenced: i%2 == 0})
		for range 98 {
			l.Add(Event{Kind: Write})
		}
	}
}

func TestAQuietRunKeepsAll(t *testing.T) {
	l := &Log{}
	busy(l, Recent/100)
	if l.Age(0) || l.Age(time.Hour) || l.Dropped() > 0 {
		t.Errorf("%d events were dropped", l.Dropped())
	}
}

func TestOnlyWhatIsOldAndNotRecentIsDropped(t *testing.T) {
	l := &Log{}
	l.SetBroker(0, 2, Condition{State: "down"})
	busy(l, Recent/100+10)
	if l.Age(0) || l.Age(MinAge-1) || l.Dropped() > 0 {
		t.Fatalf("%d young events were dropped", l.Dropped())
	}
	if !l.Age(MinAge) {
		t.Fatal("the run does not count as long")
	}
	h := l.History()
	if h.DroppedTraffic != 10*98 || h.DroppedEvents != 0 || l.Unbroken() != Recent/100*98 {
		t.Errorf("%d writes and %d others were dropped, and %d are unbroken", h.DroppedTraffic, h.DroppedEvents, l.Unbroken())
	}
	// Each broker's last dropped condition stays.
	if facts := h.Brokers.Facts; len(facts) != Recent/100+2 || facts[0].Value.State != "down" || h.Brokers.Horizon.Sequence != 903 {
		t.Errorf("%d conditions are kept, the first is %v, and the horizon %v", len(facts), facts[0], h.Brokers.Horizon)
	}
}

func TestRareEventsOutlastTraffic(t *testing.T) {
	l := &Log{}
	busy(l, RecentRare+5)
	l.Age(0)
	l.Age(MinAge)
	if dropped := l.History().DroppedEvents; dropped != 5 {
		t.Errorf("%d were dropped", dropped)
	}
}
