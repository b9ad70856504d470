package controller

import (
	"slices"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/metadata"
)

// SetCredentials stores and removes SCRAM credentials.
func (c *Controller) SetCredentials(changes []metadata.SetCredential) {
	for _, change := range changes {
		c.record(change)
	}
	c.commit()
}

// AddACLs stores those of the checked entries that are new.
func (c *Controller) AddACLs(entries []acl.Entry) {
	if len(entries) == 0 {
		return
	}
	seen := map[acl.Entry]bool{}
	c.setACLs(slices.DeleteFunc(slices.Concat(c.Image().ACLs, entries), func(e acl.Entry) bool {
		twice := seen[e]
		seen[e] = true
		return twice
	}))
}

// RemoveACLs deletes the entries that any of the filters selects.
func (c *Controller) RemoveACLs(filters []acl.Filter) {
	c.setACLs(slices.DeleteFunc(slices.Clone(c.Image().ACLs), func(e acl.Entry) bool {
		return slices.ContainsFunc(filters, func(f acl.Filter) bool { return f.Matches(e) })
	}))
}

func (c *Controller) setACLs(entries []acl.Entry) {
	if len(entries) != len(c.Image().ACLs) {
		c.record(metadata.SetACLs{Entries: entries})
		c.commit()
	}
}
