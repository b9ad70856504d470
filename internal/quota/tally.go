package quota

import (
	"cmp"
	"slices"
	"time"
)

// Cause says where a quota held somebody back, and whom. The parts that do not apply are empty.
type Cause struct {
	Broker   int32  `json:"broker"`
	Quota    string `json:"quota"`
	User     string `json:"user"`
	ClientID string `json:"client_id"`
	IP       string `json:"ip"`
}

// Throttles is how often that happened, and the sum of the throttle times.
type Throttles struct {
	Cause
	Count  int   `json:"count"`
	Millis int64 `json:"throttled_ms"`
}

// Tally counts a cluster's throttles. No broker acts on it. The zero value is empty.
type Tally struct{ byCause map[Cause]Throttles }

// Add counts one.
func (t *Tally) Add(cause Cause, lasts time.Duration) {
	if t.byCause == nil {
		t.byCause = map[Cause]Throttles{}
	}
	old := t.byCause[cause]
	t.byCause[cause] = Throttles{cause, old.Count + 1, old.Millis + lasts.Milliseconds()}
}

// All returns the counts, sorted by cause.
func (t *Tally) All() []Throttles {
	all := make([]Throttles, 0, len(t.byCause))
	for _, throttles := range t.byCause {
		all = append(all, throttles)
	}
	slices.SortFunc(all, func(a, b Throttles) int {
		return cmp.Or(cmp.Compare(a.Broker, b.Broker), cmp.Compare(a.Quota, b.Quota), cmp.Compare(a.User, b.User),
			cmp.Compare(a.ClientID, b.ClientID), cmp.Compare(a.IP, b.IP))
	})
	return all
}
