package core

// LeadershipView counts the partitions that a broker believes it leads, as its own metrics would.
type LeadershipView struct {
	Broker                                        int32
	Leads, UnderReplicated, UnderMinISR, AtMinISR int
}

// Leaderships describes each broker that runs and is not paused.
func (c *views) Leaderships() (views []LeadershipView) {
	for _, n := range c.nodes.All() {
		if n.Proc == nil || n.Proc.Scope.Paused() {
			continue
		}
		v := LeadershipView{Broker: n.ID}
		for _, part := range n.Replicas.List {
			if part.Leader == nil {
				continue
			}
			inSync := len(part.Leader.Committed)
			v.Leads++
			if inSync < len(part.State.Replicas)-len(part.State.Adding) {
				v.UnderReplicated++
			}
			if inSync < part.Leader.MinISR {
				v.UnderMinISR++
			} else if inSync == part.Leader.MinISR {
				v.AtMinISR++
			}
		}
		views = append(views, v)
	}
	return views
}
