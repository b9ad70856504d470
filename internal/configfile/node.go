package configfile

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/textfile"
)

// Node is what entries say of the Kafka node that ksim stands in for, beyond the settings that it acts on anyway.
type Node struct {
	// Listen and Advertise are as the flags of those names take them. They leave out the controller's listeners.
	Listen, Advertise []string
	ClusterID         string
	// IsZero says that its id is 0.
	IsZero bool
	// Users is set only if a listener asks for SASL.
	Users map[string]string
	// PartOfMore, if not nil, says why the node cannot be the whole cluster.
	PartOfMore error
	Notices    []string
}

// ofNode matches the keys that Node has dealt with, or that only tie Kafka's nodes together.
var ofNode = regexp.MustCompile(`^((advertised\.)?listeners|(kraft\.)?cluster\.id|(node|broker)\.id|process\.roles|` +
	`controller\.(listener\.names|quorum\.(voters|bootstrap\.servers))|inter\.broker\.listener\.name|opts|` +
	`client\.(users|passwords)|(.*\.)?sasl\.jaas\.config)$`)

// TakeNode returns the node and the other entries. A listener whose host is not given gets host, if that is not empty.
func (all Entries) TakeNode(host string) (Node, Entries, error) {
	all = all.resolved()
	n := Node{ClusterID: cmp.Or(all.get("cluster.id"), all.get("kraft.cluster.id")), PartOfMore: all.partOfMore()}
	if id := strings.TrimSpace(cmp.Or(all.get("node.id"), all.get("broker.id"), "1")); id == "0" {
		n.IsZero = true
	} else if id != "1" {
		n.Notices = append(n.Notices, fmt.Sprintf("brokers have ids from 0 or 1 on, so the node %.20s is broker 1", id))
	}
	if all.get("ssl.keystore.location")+all.get("ssl.keystore.filename") != "" {
		n.Notices = append(n.Notices, "ksim reads no key store, and makes a certificate of its own; give yours as "+
			"PEM with --tls-cert and --tls-key, or let clients trust ksim's with --tls-dir")
	}
	err := n.takeListeners(all, host)
	if tooLong := grammar.CheckLength(n.ClusterID); tooLong != nil {
		err = fmt.Errorf("the cluster's id: %w", tooLong)
	}
	if err == nil && n.asksForSASL(all.get("listener.security.protocol.map")) {
		n.Users, err = all.users()
	}
	return n, slices.DeleteFunc(all, func(e entry) bool { return ofNode.MatchString(e.key) }), err
}

func (all Entries) partOfMore() error {
	roles := config.SplitList(all.get("process.roles"))
	peers := config.SplitList(cmp.Or(all.get("controller.quorum.voters"), all.get("controller.quorum.bootstrap.servers")))
	switch {
	case len(roles) == 1:
		return fmt.Errorf("its only role is %.50s", roles[0])
	case len(peers) > 1:
		return fmt.Errorf("its quorum has %d controllers", len(peers))
	}
	return nil
}

type listener struct{ name, host, port string }

func (l listener) String() string { return l.name + "://" + net.JoinHostPort(l.host, l.port) }

// listeners reads a setting that lists some, without those of the controller.
func (all Entries) listeners(key string) (listeners []listener, err error) {
	controllers := config.SplitList(strings.ToUpper(cmp.Or(all.get("controller.listener.names"), "CONTROLLER")))
	for _, item := range config.SplitList(all.get(key)) {
		name, address, _ := strings.Cut(item, "://")
		l := listener{name: strings.ToUpper(name)}
		if l.host, l.port, err = net.SplitHostPort(address); err != nil || name == "" || strings.Contains(item, "${") {
			return nil, fmt.Errorf("%s: %.200q is not NAME://HOST:PORT", key, item)
		}
		if !slices.Contains(controllers, l.name) {
			listeners = append(listeners, l)
		}
	}
	return listeners, nil
}

func (n *Node) takeListeners(all Entries, host string) error {
	bound, boundErr := all.listeners("listeners")
	advertised, err := all.listeners("advertised.listeners")
	if err := cmp.Or(boundErr, err); err != nil {
		return err
	}
	if len(bound) == 0 { // Confluent's image listens where it advertises. Nobody has asked for more than loopback
		for _, l := range advertised {
			bound = append(bound, listener{l.name, cmp.Or(host, "127.0.0.1"), l.port})
		}
	}
	for _, l := range advertised {
		if !slices.ContainsFunc(bound, l.sameName) {
			return fmt.Errorf("advertised.listeners has %.200s, which listeners lacks", l.name)
		}
	}
	for _, l := range bound {
		told := l
		if i := slices.IndexFunc(advertised, l.sameName); i >= 0 {
			told = advertised[i]
		}
		if told.host == "" { // as in Kafka
			if told.host, err = os.Hostname(); err != nil {
				return err
			}
		}
		if address := net.ParseIP(told.host); address.IsUnspecified() {
			return fmt.Errorf("clients cannot connect to %s; give it a host in advertised.listeners", told)
		}
		l.host = cmp.Or(l.host, host)
		n.Listen, n.Advertise = append(n.Listen, l.String()), append(n.Advertise, told.String())
	}
	return nil
}

func (l listener) sameName(other listener) bool { return l.name == other.name }

func (n *Node) asksForSASL(protocolMap string) bool {
	protocols := map[string]string{}
	for _, pair := range config.SplitList(strings.ToUpper(protocolMap)) {
		name, protocol, _ := strings.Cut(pair, ":")
		protocols[strings.TrimSpace(name)] = strings.TrimSpace(protocol)
	}
	return slices.ContainsFunc(n.Listen, func(spec string) bool {
		name, _, _ := strings.Cut(spec, "://")
		protocol := cmp.Or(protocols[name], name)
		return protocol == "SASL_PLAINTEXT" || protocol == "SASL_SSL"
	})
}

var (
	jaasFile = regexp.MustCompile(`-Djava\.security\.auth\.login\.config=["']?([^\s"']+)`)
	// jaasPart is a comment, a user, or another string, in which the marks of a comment mean nothing.
	jaasPart = regexp.MustCompile(`//.*|/\*(?s:.*?)\*/|\buser_([^\s=]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;]+))|"[^"]*"`)
	// otherSection is one of a JAAS file that is not for the broker's clients.
	otherSection = regexp.MustCompile(`(?s)(?:^|\s)(?:Client|Server|KafkaClient)\s*\{.*?\}\s*;`)
)

// users gathers those of PLAIN's login modules, and those of Bitnami's two lists.
func (all Entries) users() (map[string]string, error) {
	var modules []string
	if match := jaasFile.FindStringSubmatch(all.get("opts")); match != nil {
		text, err := textfile.ReadFile(match[1])
		if err != nil {
			return nil, fmt.Errorf("the JAAS file of KAFKA_OPTS: %w", err)
		}
		modules = append(modules, otherSection.ReplaceAllString(text, ""))
	}
	for _, e := range all {
		if strings.HasSuffix(e.key, "sasl.jaas.config") && e.value == all.get(e.key) {
			modules = append(modules, e.value)
		}
	}
	users := map[string]string{}
	for _, match := range jaasPart.FindAllStringSubmatch(strings.Join(modules, "\n"), -1) {
		if match[1] != "" {
			users[match[1]] = match[2] + match[3] + match[4]
		}
	}
	list := func(key string) []string {
		return strings.FieldsFunc(all.get(key), func(r rune) bool { return strings.ContainsRune(",; ", r) })
	}
	names, passwords := list("client.users"), list("client.passwords")
	if len(names) != len(passwords) {
		return nil, errors.New("KAFKA_CLIENT_USERS and KAFKA_CLIENT_PASSWORDS must list as many as each other")
	}
	for i, name := range names {
		users[name] = passwords[i]
	}
	return users, nil
}
