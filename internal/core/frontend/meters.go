package frontend

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/quota"
)

// meters are one process's accounts for the byte rates.
type meters struct {
	accounts quota.Accounts[meterName, meter]
}

type meterName struct {
	quota   string
	account quota.Client
}

type meter struct {
	bytes, throttles, throttledMillis quota.Rate
	toldOfStall                       bool
}

func metersOf(p *node.Process) *meters {
	return node.Local(p, func(*node.Process) *meters { return &meters{} })
}

// MeterView is what a broker measures on one account, over the window of its quotas.
type MeterView struct {
	Broker  int32
	Quota   string
	Account quota.Client
	// ThrottleMillis is the mean of the throttle times.
	BytesPerSecond, ThrottleMillis int64
}

// Meters lists a process's accounts, sorted.
func Meters(p *node.Process) (views []MeterView) {
	window, now := quotaWindow(p), p.Queue.Now()
	for name, m := range metersOf(p).accounts.All() {
		_, rate := m.bytes.Peek(window, now)
		count, _ := m.throttles.Peek(window, now)
		millis, _ := m.throttledMillis.Peek(window, now)
		views = append(views, MeterView{p.ID, name.quota, name.account, int64(rate), int64(millis / max(count, 1))})
	}
	slices.SortFunc(views, func(a, b MeterView) int {
		return cmp.Or(cmp.Compare(a.Quota, b.Quota), cmp.Compare(a.Account.User, b.Account.User),
			cmp.Compare(a.Account.ID, b.Account.ID))
	})
	return views
}
