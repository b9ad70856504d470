package control

import "github.com/ksim/ksim/internal/core"

func init() { views["/audit"] = func(c *core.Cluster) any { return c.Audit() } }
