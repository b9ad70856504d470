package config

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// isoDuration has the part of ISO 8601 that Java reads: days, hours, minutes and seconds.
const isoDuration = `^(?i)\+?P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d{0,9})?)S)?)?$`

// ResetAge returns how far back a reset policy such as by_duration:PT1H goes, if it is of that kind.
func ResetAge(policy string) (age time.Duration, ok bool) {
	text, ok := strings.CutPrefix(policy, "by_duration:")
	if !ok {
		return 0, false
	}
	parts := regexp.MustCompile(isoDuration).FindStringSubmatch(text)
	if parts == nil || strings.ContainsAny(policy[len(policy)-1:], "PpTt") {
		return 0, false
	}
	var total float64
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		n, _ := strconv.ParseFloat(parts[i+1], 64)
		total += n * float64(unit)
	}
	return time.Duration(min(total, math.MaxInt64/2)), true
}
