package coordinator

import (
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core/effects"
)

// SlowLoads are the faults that make coordinators take time to load.
var SlowLoads = effects.Define(effects.Kind[faults.SlowLoad]{
	Check: func(s faults.SlowLoad, _ effects.Cluster) error { return effects.CheckDelay(s.Takes) },
})

// beginLoad returns how long a coordinator that starts now takes to load. The latest fault decides.
func beginLoad(set *effects.Set) (takes time.Duration) {
	var latest *effects.Fault
	for f, s := range SlowLoads.All(set) {
		latest, takes = f, s.Takes
	}
	if latest != nil {
		latest.Hit()
	}
	return takes
}
