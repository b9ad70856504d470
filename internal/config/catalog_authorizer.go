package config

import "slices"

// authorizerSettings belong to Kafka's standard authorizer, so brokers describe them only once they are set.
var authorizerSettings = []Setting{
	{Name: "allow.everyone.if.no.acl.found", Type: Boolean, Default: "false", Hidden: true},
	{Name: "super.users", Type: String, Hidden: true},
}

func init() {
	Brokers.settings = slices.Grow(Brokers.settings, len(authorizerSettings))
	for _, s := range authorizerSettings {
		after := slices.IndexFunc(Brokers.settings, func(other Setting) bool { return other.Name > s.Name })
		Brokers.settings = slices.Insert(Brokers.settings, after, s)
	}
}
