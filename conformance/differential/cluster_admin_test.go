//go:build differential

package differential

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// clusterMoves are about quotas, telemetry, the quorum and delegation tokens.
var clusterMoves = []move{
	alterQuotas, alterQuotas, describeQuotas, getTelemetry, getTelemetry, pushTelemetry, pushTelemetry, pushTelemetry,
	changeQuorum, tokenRequest,
}

// alterQuotas limits only a user that no request comes from, since throttle times depend on the pace of the steps.
func alterQuotas(w *world, d *dice) call {
	type part = kmsg.AlterClientQuotasRequestEntryEntity
	user := part{Type: "user", Name: new(w.prefix + "user")}
	client := part{Type: "client-id", Name: pick(d, new("c"), nil)}
	entry := kmsg.AlterClientQuotasRequestEntry{
		Entity: twist(d, pick(d, []part{user}, []part{user, client}), nil, []part{user, {Type: "ip"}},
			[]part{user, {Type: "odd"}}, []part{user, {Type: "client-id", Name: new("")}}),
		Ops: some(d, 2, func() kmsg.AlterClientQuotasRequestEntryOp {
			key := pick(d, "producer_byte_rate", "consumer_byte_rate", "controller_mutation_rate", "request_percentage")
			return kmsg.AlterClientQuotasRequestEntryOp{
				Key:   twist(d, key, "odd", "connection_creation_rate"),
				Value: twist(d, pick(d, 1000.0, 1), 0, -1, 1.5, 1e19), Remove: d.oneIn(3),
			}
		}),
	}
	return call{to: anyBroker(d), request: &kmsg.AlterClientQuotasRequest{
		Version: d.version(0, 1), ValidateOnly: d.oneIn(4), Entries: []kmsg.AlterClientQuotasRequestEntry{entry},
	}}
}

func describeQuotas(w *world, d *dice) call {
	type component = kmsg.DescribeClientQuotasRequestComponent
	request := &kmsg.DescribeClientQuotasRequest{
		Version: d.version(0, 1), Strict: d.oneIn(2),
		Components: []component{{EntityType: "user", Match: new(w.prefix + "user")}},
	}
	if d.oneIn(2) {
		more := pick(d, component{Match: new("c")}, component{MatchType: 1}, component{MatchType: 2})
		more.EntityType, more.MatchType = twist(d, "client-id", "user", "ip", "odd"), twist(d, more.MatchType, 0, 2, 9)
		request.Components = append(request.Components, more)
	}
	return call{to: anyBroker(d), request: request}
}

// reporter is what a client knows of its telemetry.
type reporter struct {
	instance     [16]byte
	subscription int32
}

func getTelemetry(w *world, d *dice) call {
	request := &kmsg.GetTelemetrySubscriptionsRequest{ClientInstanceID: pick(d, w.reporter.instance, [16]byte{})}
	return learning(call{to: anyBroker(d), request: request}, func(r *kmsg.GetTelemetrySubscriptionsResponse) {
		w.reporter = cmp.Or(reporter{r.ClientInstanceID, r.SubscriptionID}, w.reporter)
	})
}

func pushTelemetry(w *world, d *dice) call {
	return call{to: anyBroker(d), request: &kmsg.PushTelemetryRequest{
		ClientInstanceID: twist(d, w.reporter.instance, [16]byte{}, [16]byte{15: 1}),
		SubscriptionID:   twist(d, w.reporter.subscription, w.reporter.subscription+1),
		CompressionType:  twist(d, pick[int8](d, 0, 1, 4), 5, -1), Terminating: d.oneIn(4),
		Metrics: pick(d, []byte("metrics"), nil),
	}}
}

func changeQuorum(_ *world, d *dice) call {
	cluster, id := twist(d, nil, new("other"), new("")), twist(d, pick[int32](d, 9, 1, 3000), -1)
	directory := twist(d, [16]byte{0: 7}, [16]byte{}, [16]byte{15: 1})
	add := &kmsg.AddRaftVoterRequest{
		Version: d.version(0, 1), ClusterID: cluster, TimeoutMillis: longMillis, VoterID: id,
		VoterDirectoryID: directory, AckWhenCommitted: !d.oneIn(2),
		Listeners: some(d, 2, func() kmsg.AddRaftVoterRequestListener {
			return kmsg.AddRaftVoterRequestListener{Name: pick(d, "CONTROLLER", "other"), Host: "127.0.0.1", Port: 1}
		}),
	}
	remove := &kmsg.RemoveRaftVoterRequest{ClusterID: cluster, VoterID: id, VoterDirectoryID: directory}
	unregister := &kmsg.UnregisterControllerRequest{ControllerID: id}
	return call{to: anyBroker(d), request: pick[kmsg.Request](d, add, remove, unregister)}
}

// tokenRequest meets only refusals, since the search does not log in.
func tokenRequest(w *world, d *dice) call {
	create := &kmsg.CreateDelegationTokenRequest{
		Version: d.version(1, 3), OwnerPrincipalType: pick(d, new("User"), new("Group"), new("")),
		OwnerPrincipalName: pick(d, nil, new(w.prefix+"user"), new("")), MaxLifetimeMillis: pick[int64](d, -1, 1000),
	}
	hmac := pick(d, []byte("odd"), nil)
	return call{to: anyBroker(d), request: pick[kmsg.Request](d, create,
		&kmsg.RenewDelegationTokenRequest{Version: d.version(1, 2), HMAC: hmac},
		&kmsg.ExpireDelegationTokenRequest{Version: d.version(1, 2), HMAC: hmac},
		&kmsg.DescribeDelegationTokenRequest{Version: d.version(1, 3)},
	)}
}
