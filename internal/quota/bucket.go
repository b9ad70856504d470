package quota

import (
	"time"

	"github.com/ksim/ksim/internal/clock"
)

// Bucket holds a window's worth of a rate, and can be overdrawn. The zero value is full.
type Bucket struct {
	used    bool
	balance float64
	asOf    clock.Time
}

// Draw takes an amount out, whatever is left.
func (b *Bucket) Draw(w Window, now clock.Time, limit, amount float64) {
	b.refill(w, now, limit)
	b.balance -= amount
}

// Debt reports whether the bucket is overdrawn, and for how long it will be.
func (b *Bucket) Debt(w Window, now clock.Time, limit float64) (lasts time.Duration, overdrawn bool) {
	b.refill(w, now, limit)
	return wholeMillis(-b.balance / limit), b.balance < 0
}

func (b *Bucket) refill(w Window, now clock.Time, limit float64) {
	full := limit * w.span(w.Samples).Seconds()
	if b.used {
		full = min(full, b.balance+limit*(now-b.asOf).Seconds())
	}
	*b = Bucket{used: true, balance: full, asOf: now}
}
