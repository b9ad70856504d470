package broker

import (
	"github.com/ksim/ksim/internal/backstage"
	"github.com/ksim/ksim/internal/server"
)

func init() {
	backstage.ServerOf = func(cluster any) *server.Server { return cluster.(*Cluster).server }
}
