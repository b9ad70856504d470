//go:build bench && linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// session is one run of the command.
type session struct {
	options
	began   time.Time
	load    string
	results map[*row]samples
	notes   []string
	// mockProgram is the built program of librdkafka's mock cluster.
	mockProgram string
}

// measure goes on after a row fails, and returns every failure.
func (s *session) measure(ctx context.Context) error {
	if s.profileDir != "" {
		if err := os.MkdirAll(s.profileDir, 0o777); err != nil {
			return err
		}
	}
	if s.needs(librdkafka) {
		dir, err := os.MkdirTemp("", "ksim-bench")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if s.mockProgram, err = buildMock(ctx, dir); err != nil {
			return err
		}
	}
	var failures []error
	for _, r := range s.rows {
		s.results[r] = samples{}
		failures = append(failures, s.alternate(ctx, r))
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	if s.needs(realKafka) {
		failures = append(failures, s.measureKafka(ctx))
	}
	return errors.Join(failures...)
}

func (s *session) needs(target string) bool {
	return slices.Contains(s.targets, target) && slices.ContainsFunc(s.rows, func(r *row) bool {
		return slices.ContainsFunc(r.variants, func(v variant) bool { return v.target == target })
	})
}

// alternate takes a sample of each variant in turn, round after round. Another goes first each time.
func (s *session) alternate(ctx context.Context, r *row) error {
	variants := slices.DeleteFunc(slices.Clone(r.variants), func(v variant) bool {
		return v.target == realKafka || !slices.Contains(s.targets, v.target)
	})
	if len(variants) == 0 {
		return nil
	}
	s.progress(r.name)
	for round := range s.rounds {
		for i := range variants {
			v := variants[(round+i)%len(variants)]
			if v.maxRounds > 0 && round >= v.maxRounds {
				continue
			}
			sample, err := s.job(r, v).inNewProcess(ctx)
			if err != nil {
				return fmt.Errorf("%s on %s: %w", r.name, v.name, err)
			}
			s.results[r][v.name] = append(s.results[r][v.name], sample)
		}
	}
	return s.profile(ctx, r, variants)
}

// profile takes samples that are not reported, since profiling slows them.
func (s *session) profile(ctx context.Context, r *row, variants []variant) error {
	for _, v := range variants {
		if s.profileDir == "" || v.target != ksim || v.maxRounds == 1 {
			continue
		}
		j := s.job(r, v)
		j.Duration *= time.Duration(s.rounds)
		if j.Profile = filepath.Join(s.profileDir, r.name); v.size > 0 {
			j.Profile += fmt.Sprint("-", v.size)
		}
		if _, err := j.inNewProcess(ctx); err != nil {
			return fmt.Errorf("profiling %s: %w", r.name, err)
		}
	}
	return nil
}

func (s *session) job(r *row, v variant) job {
	return job{Row: r.name, Target: v.target, Size: v.size, Duration: s.duration, Shrink: s.shrink,
		MockProgram: s.mockProgram}
}

func (s *session) progress(what string) {
	log.Printf("%4.0f s  %s", time.Since(s.began).Seconds(), what)
}
