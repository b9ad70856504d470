package check

import (
	"testing"
	"time"
)

func TestTheLongestTrialsLeaveRoomForTheLikeliest(t *testing.T) {
	for slots, want := range map[int]string{1: "abcdefg", 4: "abcdefg", 5: "fabcdeg", 6: "fcabdeg", 64: "fcgeabd"} {
		var planned []fault
		for i, seconds := range []time.Duration{0, 0, 6, 0, 2, 8, 6} {
			planned = append(planned, fault{summary: string(rune('a' + i)), waits: seconds * time.Second})
		}
		got := ""
		for _, f := range longestFirst(planned, slots) {
			got += f.summary
		}
		if got != want {
			t.Errorf("with %d slots the order is %s, want %s", slots, got, want)
		}
	}
}
