package core_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/faults"
)

// sendAndClose sends the records a, b, c and so on, each in a request with the next of the acks.
func (c *client) sendAndClose(acks ...int16) {
	for i, kind := range acks {
		c.send(produceRequest("t", kind, c.batchOf(string(rune('a'+i)))))
	}
	c.conn.Close()
}

// The stored records are those that Kafka 4.4 stored behind a slow disk.
func TestAClosedConnectionIsReadUntilItsSecondAnswer(t *testing.T) {
	for name, holdUp := range map[string]func(*lab){
		"slow disk": func(l *lab) { l.fault(faults.SlowDisk{Brokers: []int32{1}, Takes: time.Second}) },
		"delay":     func(l *lab) { l.fault(faults.Inject{API: "produce", Delay: time.Second}) },
		"throttle":  func(l *lab) { l.fault(faults.Inject{API: "produce", Throttle: time.Second}) },
		"pause":     func(l *lab) { l.must(l.Pause(1)) },
	} {
		for stored, acks := range map[string][]int16{
			"abcdef": {0, 0, 0, 0, 0, 0}, "ab": {1, 1, 1, 1, 1}, "abcde": {0, 0, 1, 0, 1, 0, 1},
		} {
			if name == "throttle" && acks[0] != 0 {
				stored += "c" // the first was answered before the close
			}
			t.Run(name+"/"+stored, func(t *testing.T) {
				l := newLab(t)
				c := l.dial(1)
				holdUp(l)
				c.sendAndClose(acks...)
				l.equal("lost meanwhile", l.Audit().Lost, 0)
				l.must(l.Resume(1))
				l.skip(10 * time.Second)
				l.wantValues(1, strings.Split(stored, "")...)
				lost := 0
				for _, kind := range acks[len(stored):] {
					lost += int(1 - kind)
				}
				l.wantSure(audit.Lost, lost, 0)
			})
		}
	}
}

func TestAResetEndsAClosedConnectionWhenItArrives(t *testing.T) {
	l := newLab(t)
	l.fault(faults.SlowDisk{Brokers: []int32{1}, Takes: time.Second})
	c := l.dial(1)
	c.sendAndClose(1, 1, 1)
	c.conn.Ended(true)
	l.skip(10 * time.Second)
	l.wantValues(1, "a")

	// The first answer is sent after 2.25 s, and its reset is back after 4.75 s.
	l.fault(faults.Latency{From: []int32{1}, To: []int32{faults.Clients}, Delay: 1250 * time.Millisecond})
	l.dial(1).sendAndClose(1, 1, 1, 1, 1, 1)
	l.skip(20 * time.Second)
	l.wantValues(1, "a", "a", "b", "c", "d")
}
