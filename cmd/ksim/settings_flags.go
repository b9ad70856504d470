package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/configfile"
	"github.com/ksim/ksim/internal/server"
	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/steps"
)

// applySettings gives a server its listeners and its settings. --set wins over --env, and that over --config.
func (f *clusterFlags) applySettings(options *server.Options) (err error) {
	var entries configfile.Entries
	if f.configFile != "" {
		if entries, err = configfile.ReadFile(f.configFile); err != nil {
			return err
		}
	}
	node := configfile.Node{Listen: f.listen, Advertise: f.advertise}
	if f.env {
		if node, entries, err = f.takeNode(append(entries, configfile.Environment(os.Environ())...), options); err != nil {
			return fmt.Errorf("--env: %w", err)
		}
	}
	options.Listeners, err = standalone.Listeners(node.Listen, node.Advertise, f.port, options.Core.Brokers)
	if err != nil {
		return err
	}
	settings, err := entries.Check()
	if err != nil {
		return err
	}
	log := loggerOf(f.command)
	for _, notice := range slices.Concat(node.Notices, settings.Notices) {
		log.Warn(notice)
	}
	if idle := strings.Join(settings.Idle, " "); idle != "" && f.env {
		log.Warn(config.IdleHeadline, "keys", idle)
	} else if idle != "" {
		log.Warn(config.IdleHeadline, "file", f.configFile, "keys", idle)
	}
	options.Core.Settings, options.FromVariables = settings.Values, f.env
	return steps.AddSettings(settings.Values, f.settings)
}

// bareHost is a --listen without a name or a port.
var bareHost = regexp.MustCompile(`^([\w.-]*[a-zA-Z.][\w.-]*|\[[^]]*\])$`)

// takeNode makes the cluster the one node that the entries describe, unless flags say otherwise.
func (f *clusterFlags) takeNode(
	entries configfile.Entries, options *server.Options,
) (configfile.Node, configfile.Entries, error) {
	host, given := "", f.command.Flags().Changed
	if len(f.listen) == 1 && bareHost.MatchString(f.listen[0]) {
		host = strings.Trim(f.listen[0], "[]")
	}
	node, others, err := entries.TakeNode(host)
	if err != nil {
		return node, nil, err
	}
	if !given("brokers") && node.PartOfMore != nil {
		return node, nil, fmt.Errorf("this node is one of several, as %w, and each ksim is a whole cluster; keep one "+
			"broker's service, and give it --brokers N", node.PartOfMore)
	}
	if !given("brokers") {
		options.Core.Brokers = 1
	}
	if len(node.Listen) == 0 || given("listen") && host == "" || given("advertise") || given("port") {
		node.Listen, node.Advertise = f.listen, f.advertise
	}
	options.Core.ClusterID, options.Core.FromZero = node.ClusterID, node.IsZero
	for _, name := range slices.Sorted(maps.Keys(node.Users)) {
		if _, byFlag := options.Security.Passwords[name]; byFlag {
			continue
		}
		if err := options.Security.AddUser(name, node.Users[name]); err != nil {
			return node, nil, err
		}
	}
	return node, others, nil
}
