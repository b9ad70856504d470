package core

import "time"

// FoldAudit does what the given minute of a long run does to the audit.
func (c *Cluster) FoldAudit(minute int) { c.ledger.Age(time.Duration(minute) * time.Minute) }
