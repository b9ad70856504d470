package core

// LeadershipView counts the partitions that a broker believes it leads, as its own metrics would.
type LeadershipView struct {
	Broker                                        int32
	Leads, UnderReplicated, UnderMinISR, AtMinISR int
}

// Leaderships describes each broker that runs and is not paused.
func (c *Cluster) Leaderships() (views []LeadershipView) {
	for _, n := range c.nodes {
		if n.proc == nil || n.proc.scope.Paused() {
			continue
		}
		v := LeadershipView{Broker: n.id}
		for _, part := range n.replicas.list {
			if part.leader == nil {
				continue
			}
			inSync := len(part.leader.Committed)
			v.Leads++
			if inSync < len(part.state.Replicas)-len(part.state.Adding) {
				v.UnderReplicated++
			}
			if inSync < part.leader.MinISR {
				v.UnderMinISR++
			} else if inSync == part.leader.MinISR {
				v.AtMinISR++
			}
		}
		views = append(views, v)
	}
	return views
}
