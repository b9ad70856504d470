package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/steps"
)

// clusterFlags describe the cluster of `serve`, `exec` and `check`.
type clusterFlags struct {
	brokers, port     int
	settings, topics  []string
	listen, advertise []string
	balancerPorts     []int
	control           string
	controlSecret     string
	configFile        string
	env               bool
	from, dataDir     string
	kafkaVersion      string
	initScripts       []string
	manualClock       bool
	coldStart         bool
	seed              uint64
	maxStoredBytes    byteSize
	security          securityFlags
	registry          registryFlags
	command           *cobra.Command
}

func (f *clusterFlags) add(command *cobra.Command, defaultPort int) {
	f.addShape(command)
	flags := command.Flags()
	flags.IntVar(&f.port, "port", defaultPort, "port of broker 1; the others follow; 0 picks free ports")
	flags.StringSliceVar(&f.listen, "listen", nil,
		"listen on `[NAME://]HOST[:PORT]` instead of 127.0.0.1; repeat it for more listeners")
	flags.StringSliceVar(&f.advertise, "advertise", nil,
		"tell clients `[NAME://]HOST[:PORT]`, for the listener of that name or position")
	flags.BoolVar(&f.env, "env", false,
		"be the one broker that the variables KAFKA_* describe, as in Kafka's container images")
	flags.StringVar(&f.control, "control", "127.0.0.1:0", "`ADDRESS` of the HTTP control endpoint")
	flags.StringVar(&f.controlSecret, "control-secret", "",
		"the `SECRET` that ends the control endpoint's URL; the default is $KSIM_CONTROL_SECRET, or beyond loopback a random one")
	flags.BoolVar(&f.manualClock, "manual-clock", false, "freeze cluster time, so that only steps move it")
	flags.Uint64Var(&f.seed, "seed", 0,
		"the seed `S` of the cluster's ids and chances; without it, each start has fresh ids")
	f.maxStoredBytes = core.DefaultMaxStoredBytes
	flags.Var(&f.maxStoredBytes, "max-stored-bytes",
		"refuse writes once the logs reach a `SIZE` such as 512MiB, with each partition counted once")
}

// addShape adds the flags that make sense for many clusters at once.
func (f *clusterFlags) addShape(command *cobra.Command) {
	f.command = command
	flags := command.Flags()
	flags.IntVar(&f.brokers, "brokers", 3, "number of brokers")
	flags.StringArrayVar(&f.topics, "topic", nil,
		"create a topic: `NAME`, NAME:PARTITIONS, or \"NAME KEY=VALUE...\" as in the step topic")
	flags.StringArrayVar(&f.settings, "set", nil, "a Kafka broker setting, as `KEY=VALUE`; ID:KEY=VALUE is for one broker")
	flags.StringVar(&f.configFile, "config", "",
		"read broker settings from a `FILE`: a server.properties, an env file or a broker's log; --set wins over it")
	flags.StringArrayVar(&f.initScripts, "init", nil,
		"run the steps in `SCRIPT` before clients are let in, and after each reset")
	flags.StringVar(&f.from, "from", "", "start from the snapshot `FILE` that ksim save wrote; reset returns to it")
	addKafkaVersion(command, &f.kafkaVersion)
	flags.BoolVar(&f.coldStart, "cold-start", false,
		"refuse the first lookup of a coordinator, as a new Kafka cluster does")
	flags.IntSliceVar(&f.balancerPorts, "load-balancer", nil,
		"make bootstrap one address that stays, and leads to some running broker; its port is free, or one of the `PORTS`, for each listener in turn")
	flags.Lookup("load-balancer").NoOptDefVal = "0"
	f.security.add(command)
	f.registry.add(command)
}

func addKafkaVersion(command *cobra.Command, version *string) {
	command.Flags().StringVar(version, "kafka-version", "",
		"the Kafka `RELEASE` to stand in for: "+strings.Join(release.Names(), ", ")+"; the newest by default")
	completeFlag(command, "kafka-version", release.Names()...)
}

func (f *clusterFlags) options(stderr io.Writer) (options standalone.Options, err error) {
	log := loggerOf(f.command)
	options.Control, options.Log, options.Out = f.control, log, stderr
	options.ControlSecret = cmp.Or(f.controlSecret, os.Getenv("KSIM_CONTROL_SECRET"))
	options.Server.ManualClock, options.Server.Core.Brokers = f.manualClock, f.brokers
	options.Server.Core.MaxStoredBytes, options.Server.Core.ColdStart = int64(f.maxStoredBytes), f.coldStart
	options.Server.Core.Seed, options.Server.Core.Seeded = f.seed, f.command.Flags().Changed("seed")
	if err := f.takeSavedState(&options.Server); err != nil {
		return options, err
	}
	if err := f.security.apply(&options); err != nil {
		return options, err
	}
	if err := f.applySettings(&options.Server); err != nil {
		return options, err
	}
	options.Server.Core.LoadBalancer = f.balancerPorts != nil
	if err := standalone.PlaceBalancers(options.Server.Listeners, f.balancerPorts); err != nil {
		return options, err
	}
	options.Server.Core.KafkaVersion = f.kafkaVersion
	if options.StartUp, err = f.startUp(); err == nil {
		err = f.registry.apply(f.command, &options)
	}
	return options, err
}

func (f *clusterFlags) startUp() (scripts []*steps.Script, err error) {
	for _, topic := range f.topics {
		step, err := steps.TopicFlag(topic)
		if err != nil {
			return nil, fmt.Errorf("--topic %s: %w", topic, err)
		}
		scripts = append(scripts, &steps.Script{Steps: []*steps.Step{step}})
	}
	for _, path := range f.initScripts {
		script, err := steps.Load(path)
		if err == nil {
			err = script.CheckRemote()
		}
		if err != nil {
			return nil, err
		}
		scripts = append(scripts, script)
	}
	return scripts, nil
}

// start starts the cluster that the flags describe.
func (f *clusterFlags) start(command *cobra.Command) (*standalone.Cluster, error) {
	options, err := f.options(command.ErrOrStderr())
	if err != nil {
		return nil, err
	}
	return standalone.Start(command.Context(), options)
}
