package quota_test

import (
	"math"
	"testing"
	"time"

	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/quota"
)

var window = quota.Window{Samples: 11, Length: time.Second}

func TestThrottleTime(t *testing.T) {
	const ms = time.Millisecond
	older := quota.Window{Samples: 11, Length: time.Second, AgesFromStart: true}
	for _, c := range []struct {
		name          string
		window        quota.Window
		limit         float64
		asked, wanted time.Duration
	}{
		{"within the burst", window, 2000, 500 * ms, 0},
		{"over a padded window", window, 1000, 500 * ms, 9500 * ms},
		{"whole samples are padding", window, 1000, 3500 * ms, 9500 * ms},
		{"a sample lasts from its last use", window, 1000, 11200 * ms, 8800 * ms},
		{"or from its first", older, 1000, 11200 * ms, 0},
		{"after the window", window, 1000, 11500 * ms, 0},
		{"fits a response", window, 1e-9, 500 * ms, math.MaxInt32 * ms},
	} {
		var rate quota.Rate
		rate.Add(c.window, 0, 10_000)
		rate.Add(c.window, 500*ms, 10_000)
		if got := rate.Throttle(c.window, c.asked, c.limit); got != c.wanted {
			t.Errorf("%s: got %v, want %v", c.name, got, c.wanted)
		}
	}
}

func TestOnlyAnIdleMeterGivesReplicationABurst(t *testing.T) {
	var fresh, idle quota.Rate
	idle.AddIdle(window, -time.Minute, 0)
	fresh.Add(window, 0, 5000)
	idle.Add(window, 0, 5000)
	if !fresh.Exceeds(window, 4*time.Second, 1000) || fresh.Exceeds(window, 5*time.Second, 1000) {
		t.Error("5,000 bytes at 1,000 a second must take 5 s")
	}
	if idle.Exceeds(window, 0, 1000) {
		t.Error("idle time gave no credit")
	}
}

func TestABucketRefillsUpToItsWindow(t *testing.T) {
	var bucket quota.Bucket
	for _, at := range []time.Duration{0, time.Hour} {
		bucket.Draw(window, at, 2, 30)
		if debt, overdrawn := bucket.Debt(window, at+time.Second, 2); debt != 3*time.Second || !overdrawn {
			t.Errorf("at %v the debt lasts %v, want 3s", at, debt)
		}
	}
}

func TestAnAddressHasItsOwnLimitOrTheDefault(t *testing.T) {
	image := metadata.NewImage()
	for name, limit := range map[string]float64{"": 1, "localhost": 2, "2001:db8:0::1": 3} {
		entity := metadata.QuotaEntity{quota.IPPart: {Given: true, Name: name}}
		metadata.SetQuota{Entity: entity, Quota: metadata.Quota{quota.Connections: limit}}.Apply(image)
	}
	for host, want := range map[string]float64{"192.0.2.1": 1, "127.0.0.1": 2, "::1": 2, "2001:db8::1": 3} {
		if got, _ := quota.FindForAddress(image, host); got != want {
			t.Errorf("%s has the limit %v, want %v", host, got, want)
		}
	}
}

func TestIdleAccountsAreDropped(t *testing.T) {
	var accounts quota.Accounts[string, int]
	*accounts.Of("idle", 0), *accounts.Of("busy", 30*time.Minute) = 1, 2
	accounts.Of("busy", time.Hour)
	for name, value := range accounts.All() {
		if name != "busy" || *value != 2 {
			t.Errorf("%s is kept, with %d", name, *value)
		}
	}
}
