package testseed

import (
	"runtime/debug"
	"slices"
	"testing"
)

// Repeats returns n, or a tenth of it under the race detector. That makes code about ten times slower,
// and learns little from a repeat.
func Repeats(n int) int {
	if RaceDetector() {
		return (n + 9) / 10
	}
	return n
}

// SkipUnderRace leaves a large test to the run without the race detector. It is for tests that have
// no concurrency, or none that a smaller test lacks.
func SkipUnderRace(t *testing.T) {
	t.Helper()
	if RaceDetector() {
		t.Skip("too large for the race detector")
	}
}

// RaceDetector reports whether the test was built with -race.
func RaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
