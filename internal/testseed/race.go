package testseed

import (
	"runtime/debug"
	"slices"
)

// RaceDetector reports whether the test was built with -race, which makes heavy cases too slow to repeat.
func RaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
