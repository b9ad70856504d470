package config

import (
	"slices"
	"strings"
)

// authorizerSettings belong to Kafka's standard authorizer, so brokers describe them only once they are set.
var authorizerSettings = []Setting{
	{Name: "allow.everyone.if.no.acl.found", Type: Boolean, Default: "false", Hidden: true},
	{Name: "super.users", Type: String, Hidden: true},
}

func init() {
	Brokers.settings = slices.Concat(Brokers.settings, authorizerSettings)
	slices.SortFunc(Brokers.settings, func(a, b Setting) int { return strings.Compare(a.Name, b.Name) })
}
