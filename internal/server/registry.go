package server

import (
	"errors"

	"github.com/ksim/ksim/internal/core"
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

// Passwords returns those of the users that the cluster was started with, which the caller must not modify.
func (s *Server) Passwords() map[string]string { return s.options.Security.Passwords }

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
