// Package backstage lets ksim's other promised packages reach the inside of a *broker.Cluster, which broker's own API
// does not show.
package backstage

import "github.com/ksim/ksim/internal/server"

// ServerOf takes a *broker.Cluster. Package broker sets it when it is initialised.
var ServerOf func(cluster any) *server.Server
