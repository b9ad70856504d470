// Package roster keeps a group's members, and tables about them, so that a request costs the same in a group of any
// size. A change is drafted on a fork, which copies nothing.
package roster

import "slices"

// Roster is who is in a group. Its zero value has nobody.
//
// Invariant: no two members have one instance id.
type Roster struct {
	places Table[string, place]
	// static has the member of each instance id.
	static Table[string, string]
	joins  int
}

type place struct {
	rank       int
	instanceID *string
}

// Fork is as for a Table.
func (r *Roster) Fork() Roster { return Roster{r.places.Fork(), r.static.Fork(), r.joins} }

// Size counts the members.
func (r *Roster) Size() int { return r.places.Len() }

// Has reports whether the group has a member.
func (r *Roster) Has(member string) bool { return r.places.Has(member) }

// Static finds the member that has an instance id, which may be nil.
func (r *Roster) Static(instanceID *string) (member string, found bool) {
	if instanceID == nil {
		return "", false
	}
	return r.static.Lookup(*instanceID)
}

// Members lists them, oldest first.
func (r *Roster) Members() []string {
	members := r.places.Keys()
	slices.SortFunc(members, r.ByAge)
	return members
}

// ByAge puts the older of two members first.
func (r *Roster) ByAge(a, b string) int { return r.places.Get(a).rank - r.places.Get(b).rank }

// Enter adds a member, or changes the instance id of one that is there.
func (r *Roster) Enter(member string, instanceID *string) {
	p, known := r.places.Lookup(member)
	if !known {
		r.joins++
		p.rank = r.joins
	}
	r.release(member)
	if r.places.Set(member, place{p.rank, instanceID}); instanceID != nil {
		r.static.Set(*instanceID, member)
	}
}

// Leave removes a member, if it is one.
func (r *Roster) Leave(member string) {
	r.release(member)
	r.places.Delete(member)
}

func (r *Roster) release(member string) {
	if instanceID := r.places.Get(member).instanceID; instanceID != nil && r.static.Get(*instanceID) == member {
		r.static.Delete(*instanceID)
	}
}
