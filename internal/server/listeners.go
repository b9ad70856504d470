package server

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/certs"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/sasl"
)

// listenerNames returns what follows listener.name. in settings. As in Kafka, a listener that has no name
// of its own, but only a position, goes by its protocol's.
func (s *Server) listenerNames() (names []string) {
	for i, l := range s.options.Listeners {
		for name, protocol := range protocols {
			if protocol == s.protocols[i] && (l.Name == "" || l.Name == strconv.Itoa(i+1)) {
				l.Name = name
			}
		}
		names = append(names, strings.ToLower(l.Name))
	}
	return names
}

// startingListeners yields the protocol and the start-up settings of each listener of each broker.
func (s *Server) startingListeners() iter.Seq2[Protocol, config.Listener] {
	all := s.options.Core.Settings
	return func(yield func(Protocol, config.Listener) bool) {
		for i := range min(s.options.Core.Brokers, core.MaxBrokers) {
			id, own := int(s.options.Core.FirstBroker())+i, config.Values{}
			for key, value := range all {
				if name, isOwn := strings.CutPrefix(key, strconv.Itoa(id)+":"); isOwn {
					own[name] = value
				}
			}
			for i, name := range s.options.Core.Listeners {
				if !yield(s.protocols[i], config.Listener{Levels: config.Levels{Broker: own, Static: all}, Name: name}) {
					return
				}
			}
		}
	}
}

// checkListeners refuses settings with which no client could connect.
func (s *Server) checkListeners() error {
	for protocol, settings := range s.startingListeners() {
		if protocol.SASL && len(enabledMechanisms(settings)) == 0 {
			return fmt.Errorf("%s must name one of %s for the listener %s",
				mechanismsSetting, strings.Join(sasl.Mechanisms, ", "), settings.Name)
		}
		if !protocol.TLS {
			continue
		}
		if _, _, err := tlsVersions(settings); err != nil {
			return err
		}
		if _, err := principalMapping(settings); err != nil {
			return err
		}
	}
	return nil
}

func principalMapping(settings config.Listener) (certs.Mapping, error) {
	return certs.ParseMapping(string(settings.Setting("ssl.principal.mapping.rules")))
}

// lacksLogins reports a cluster that every client must log in to, and none can.
func (s *Server) lacksLogins() bool {
	for protocol, settings := range s.startingListeners() {
		if !protocol.SASL || slices.Contains(enabledMechanisms(settings), sasl.OAuthBearer) {
			return false
		}
	}
	return len(s.options.Security.Passwords)+len(s.cluster.Metadata().Credentials) == 0
}
