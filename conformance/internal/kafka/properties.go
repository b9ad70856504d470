package kafka

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
)

// shared holds the listeners' names, the settings in which ksim differs from a stock broker, and two that save memory.
var shared = []string{
	"controller.listener.names=CONTROLLER",
	"listener.security.protocol.map=CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT,CLIENT:PLAINTEXT,SASL:SASL_PLAINTEXT",
	"replica.lag.time.max.ms=10000",
	"default.replication.factor=3",
	"group.initial.rebalance.delay.ms=0",
	"group.streams.initial.rebalance.delay.ms=0",
	"log.cleaner.dedupe.buffer.size=16777216",
	"log.index.size.max.bytes=1048576",
}

var scramMechanisms = []string{"SCRAM-SHA-256", "SCRAM-SHA-512"}

func (cfg Config) properties(n, controller *node) string {
	identity := []string{
		fmt.Sprint("node.id=", n.id),
		"log.dirs=" + n.dir,
		fmt.Sprintf("controller.quorum.voters=%d@%s", controller.id, controller.advertised),
	}
	role := cfg.brokerProperties
	if n == controller {
		role = cfg.controllerProperties
	}
	return strings.Join(slices.Concat(shared, identity, role(n), cfg.authorizerProperties(),
		cfg.settingsOf(n)), "\n") + "\n"
}

func (cfg Config) settingsOf(n *node) (lines []string) {
	for _, setting := range cfg.Settings {
		key, _, _ := strings.Cut(setting, "=")
		if own, ok := strings.CutPrefix(setting, fmt.Sprint(n.id, ":")); ok || !strings.Contains(key, ":") {
			lines = append(lines, own)
		}
	}
	return lines
}

func (cfg Config) controllerProperties(n *node) []string {
	lines := []string{"process.roles=controller", "listeners=CONTROLLER://" + n.internal}
	if cfg.Version >= "3.9" { // earlier controllers refuse this setting
		lines = append(lines, "advertised.listeners=CONTROLLER://"+n.advertised)
	}
	return lines
}

func (cfg Config) brokerProperties(n *node) []string {
	lines := []string{"process.roles=broker", "inter.broker.listener.name=INTERNAL"}
	clients := "CLIENT://" + n.client
	if len(cfg.Users) > 0 {
		clients += ",SASL://" + n.sasl
		lines = append(lines, cfg.saslProperties()...)
	}
	return append(lines,
		"listeners="+clients+",INTERNAL://"+n.internal,
		"advertised.listeners="+clients+",INTERNAL://"+n.advertised)
}

func (cfg Config) saslProperties() []string {
	const jaas = "listener.name.sasl.%s.sasl.jaas.config=org.apache.kafka.common.security.%s required%s;"
	var users strings.Builder
	for _, name := range slices.Sorted(maps.Keys(cfg.Users)) {
		fmt.Fprintf(&users, " user_%s=%q", name, cfg.Users[name])
	}
	lines := []string{
		"sasl.enabled.mechanisms=PLAIN," + strings.Join(scramMechanisms, ","),
		fmt.Sprintf(jaas, "plain", "plain.PlainLoginModule", users.String()),
	}
	for _, mechanism := range scramMechanisms {
		lines = append(lines, fmt.Sprintf(jaas, strings.ToLower(mechanism), "scram.ScramLoginModule", ""))
	}
	return lines
}

// scramArguments make the storage tool put the users' credentials in the first metadata.
func (cfg Config) scramArguments() (args []string) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Users)) {
		for _, mechanism := range scramMechanisms {
			args = append(args, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, name, cfg.Users[name]))
		}
	}
	return args
}

func (cfg Config) authorizerProperties() []string {
	if !cfg.Authorizer {
		return nil
	}
	return []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users=User:" + strings.Join(append([]string{"ANONYMOUS"}, cfg.SuperUsers...), ";User:"),
	}
}

var handedOut sync.Map

// freeAddr picks a port below the ephemeral range, so that no connection takes it while its broker is down.
func freeAddr() string {
	for {
		addr := fmt.Sprint("127.0.0.1:", 10000+rand.IntN(22000))
		if _, taken := handedOut.LoadOrStore(addr, true); taken {
			continue
		}
		if ln, err := net.Listen("tcp", addr); err == nil {
			ln.Close()
			return addr
		}
	}
}
