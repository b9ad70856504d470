package server

import (
	"errors"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sasl"
)

// StartRegistry gives the running cluster a schema registry, and each one that a reset starts, unless the start-up
// scripts have done so. It succeeds once.
func (s *Server) StartRegistry() error {
	return s.Do(func(c *core.Cluster) error {
		if s.registryStarted {
			return errors.New("the cluster has a schema registry already")
		}
		if !s.options.Core.Registry {
			if err := c.StartRegistry(); err != nil {
				return err
			}
		}
		s.options.Core.Registry, s.registryStarted = true, true
		return nil
	})
}

// AdmitsToRegistry goes by the same users as PLAIN. If the cluster began with none, it admits everyone.
func (s *Server) AdmitsToRegistry(user, given string) bool {
	if len(s.options.Security.Passwords) == 0 && !s.savedLogins {
		return true
	}
	known, right := s.checkPassword(user, given, func(hash sasl.Hash) (found *sasl.Credential) {
		s.Inspect(func(c *core.Cluster) { found = c.Metadata().Credentials[metadata.Login{User: user, Hash: hash}] })
		return found
	})
	return known && right
}

// Preparing must be called inside Do. While clients must wait for the start-up scripts, it returns a channel that is
// closed once they may come in, and otherwise nil.
func (s *Server) Preparing() <-chan struct{} {
	select {
	case <-s.admitted:
		return nil
	default:
		return s.admitted
	}
}
