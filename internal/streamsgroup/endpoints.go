package streamsgroup

import (
	"maps"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// tellEndpoints gives a member the addresses for interactive queries, if those that it knows are out of date.
func (b *beat) tellEndpoints(resp *kmsg.StreamsGroupHeartbeatResponse, old *kmsg.Endpoint, reassigned bool) int16 {
	g, endpoint := b.g, b.profiles.Get(b.req.MemberID).endpoint
	if !reflect.DeepEqual(endpoint, old) || reassigned && endpoint != nil {
		g.endpointEpoch++
	}
	if resp.EndpointInformationEpoch = g.endpointEpoch; g.endpointEpoch == b.req.EndpointInformationEpoch {
		return code.None
	}
	// Kafka 4.4 cannot work out an entry until it knows how many tasks there are.
	if !b.plan.isReady() && b.plan.problem.StatusCode != missingInternalTopics && b.tally.endpoints > 0 {
		g.seat.Host().Note(g.seat.ID, "fails a heartbeat, as a member has an endpoint and "+b.plan.problem.StatusDetail)
		return code.UnknownServerError
	}
	resp.PartitionsByUserEndpoint = b.endpoints(g.seat.Image())
	return code.None
}

type (
	endpointPartitions = kmsg.StreamsGroupHeartbeatResponsePartitionsByUserEndpoint
	activePartitions   = kmsg.StreamsGroupHeartbeatResponsePartitionsByUserEndpointActivePartition
	standbyPartitions  = kmsg.StreamsGroupHeartbeatResponsePartitionsByUserEndpointStandbyPartition
)

// endpoints tells where the state of each partition can be queried, with an entry for each member that has an address.
func (s *state) endpoints(image *metadata.Image) []endpointPartitions {
	all := []endpointPartitions{}
	if s.tally.endpoints == 0 {
		return all
	}
	for _, id := range s.Members() {
		if s.profiles.Get(id).endpoint == nil {
			continue
		}
		e, assigned := endpointPartitions{UserEndpoint: *s.profiles.Get(id).endpoint}, s.holdings.Get(id).assigned
		active := s.topology.partitionsOf(assigned.active, image)
		standby := s.topology.partitionsOf(assigned.standby, image)
		for _, topic := range slices.Sorted(maps.Keys(active)) {
			e.ActivePartitions = append(e.ActivePartitions, activePartitions{Topic: topic, Partitions: active[topic]})
		}
		for _, topic := range slices.Sorted(maps.Keys(standby)) {
			e.StandbyPartitions = append(e.StandbyPartitions,
				standbyPartitions{Topic: topic, Partitions: standby[topic]})
		}
		all = append(all, e)
	}
	return all
}
