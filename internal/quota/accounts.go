package quota

import (
	"iter"
	"maps"
	"net/netip"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/metadata"
)

// Client is who sends a request. As the name of an account, it has only the parts that its clients have in common.
type Client struct{ User, ID string }

// Find returns the limit that binds a client, and the account on which its use counts. The user ranks before the client
// id, and for each a name ranks before the default, and that before none. An empty client id matches nothing.
func Find(image *metadata.Image, name string, c Client) (limit float64, account Client, found bool) {
	ranked := func(own string) []metadata.QuotaName {
		if own == "" {
			return []metadata.QuotaName{{}}
		}
		return []metadata.QuotaName{{Given: true, Name: own}, {Given: true}, {}}
	}
	for _, user := range ranked(c.User) {
		for _, id := range ranked(c.ID) {
			if limit, found = image.Quotas[metadata.QuotaEntity{UserPart: user, ClientPart: id}][name]; !found {
				continue
			}
			if user.Given {
				account.User = c.User
			}
			if id.Given {
				account.ID = c.ID
			}
			return limit, account, true
		}
	}
	return 0, account, false
}

// FindForAddress returns how many connections an address may open per second. If several spellings of it have a
// limit, the lowest holds.
func FindForAddress(image *metadata.Image, host string) (limit float64, found bool) {
	address, _ := netip.ParseAddr(host) // what is no address has only the default
	for entity, limits := range image.Quotas {
		name := entity[IPPart].Name
		named, err := netip.ParseAddr(name)
		if own, has := limits[Connections]; has && (!found || own < limit) &&
			(err == nil && named.Unmap() == address.Unmap() || name == "localhost" && address.IsLoopback()) {
			limit, found = own, true
		}
	}
	if !found {
		limit, found = image.Quotas[metadata.QuotaEntity{IPPart: {Given: true}}][Connections]
	}
	return limit, found
}

// idleAccount is how long Kafka keeps an account that is not used.
const idleAccount = time.Hour

// Accounts keeps a T for each name that is in use. The zero value is empty.
type Accounts[K comparable, T any] struct {
	byName  map[K]*account[T]
	sweptAt clock.Time
}

type account[T any] struct {
	value  T
	usedAt clock.Time
}

// Of returns an account, which it opens if there is none.
func (a *Accounts[K, T]) Of(name K, now clock.Time) *T {
	if a.byName == nil {
		a.byName = map[K]*account[T]{}
	}
	if now-a.sweptAt >= idleAccount {
		a.sweptAt = now
		maps.DeleteFunc(a.byName, func(_ K, old *account[T]) bool { return now-old.usedAt >= idleAccount })
	}
	own := a.byName[name]
	if own == nil || now-own.usedAt >= idleAccount {
		own = &account[T]{}
		a.byName[name] = own
	}
	own.usedAt = now
	return &own.value
}

// All yields the accounts in no order.
func (a *Accounts[K, T]) All() iter.Seq2[K, *T] {
	return func(yield func(K, *T) bool) {
		for name, own := range a.byName {
			if !yield(name, &own.value) {
				return
			}
		}
	}
}
