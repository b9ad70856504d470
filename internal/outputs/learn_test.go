package outputs_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ksim/ksim/internal/outputs"
)

// format is what a service writes for an order, in one of its runs. Runs 0 and 1 have no faults.
type format func(run, order int) string

func (f format) records(run int) []outputs.Record {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = f(run, 100+i)
	}
	if run%2 == 1 {
		slices.Reverse(texts)
	}
	return records(topic, texts...)
}

func (f format) learn(ignore ...string) (outputs.Lesson, error) {
	return outputs.Learn(topic, [][]outputs.Record{f.records(0), f.records(1)}, orders(), ignore, true)
}

func noise(run, order int) []byte {
	sum := sha256.Sum256(fmt.Append(nil, run, order))
	return sum[:]
}

func TestWhatVariesIsIgnoredAndTheRestStillCounts(t *testing.T) {
	// Both runs without faults fall in one second, and the trial in another.
	clock := func(run int) time.Time {
		return time.Now().Truncate(24 * time.Hour).Add(time.Duration(run/2) * 61 * time.Second)
	}
	for name, c := range map[string]struct {
		format  format
		ask     []string
		ignored string
	}{
		"nothing": {func(_, o int) string { return fmt.Sprintf("invoice for o-%d", o) }, nil, ""},
		"a UUID": {func(run, o int) string {
			n := noise(run, o)
			id := fmt.Sprintf("%x-%x-%x-%x-%x", n[:4], n[4:6], n[6:8], n[8:10], n[10:16])
			return fmt.Sprintf(`{"order":"o-%d","meta":{"id":%q}}`, o, id)
		}, nil, "meta.id"},
		"a token of changing shape": {func(run, o int) string {
			return fmt.Sprintf(`{"order":"o-%d","token":%q}`, o, base64.StdEncoding.EncodeToString(noise(run, o)))
		}, nil, "token"},
		"a random key": {func(run, o int) string {
			return fmt.Sprintf("%x => o-%d", noise(run, o), o)
		}, nil, "key"},
		"the worker's number": {func(run, o int) string {
			return fmt.Sprintf("o-%d worker=%d", o, run+1)
		}, nil, "worker"},
		"seconds": {func(run, o int) string {
			return fmt.Sprintf(`{"order":"o-%d","at":%d}`, o, clock(run).Unix())
		}, nil, "at"},
		"milliseconds": {func(run, o int) string {
			return fmt.Sprintf("o-%d,%d", o, clock(run).UnixMilli())
		}, nil, "column 2"},
		"a date": {func(run, o int) string {
			return fmt.Sprintf("%s|o-%d", clock(run).Format(time.DateTime), o)
		}, nil, "column 1"},
		"a row id": {func(run, o int) string {
			return fmt.Sprintf("%d|o-%d", o-99+run/2*7, o)
		}, nil, "column 1"},
		"a row id that starts high": {func(run, o int) string {
			return fmt.Sprintf("%d|o-%d", o+4900+run/2*7, o)
		}, nil, "column 1"},
		"a field that is asked for": {func(run, o int) string {
			return fmt.Sprintf(`{"order":"o-%d","meta":{"cached":%t}}`, o, run > 1)
		}, []string{"cached"}, "meta.cached"},
		"a count of attempts": {func(run, o int) string {
			return fmt.Sprintf(`{"order":"o-%d","retry_count":%d}`, o, run/2)
		}, nil, "retry_count"},
		"the same, decoded from Protobuf or Avro": {func(run, o int) string {
			return fmt.Sprintf(`{"order":"o-%d","attempt":"%d","lag":"%[2]ds","tries":{"long":%[2]d}}`, o, run/2)
		}, nil, "attempt, lag, tries"},
		"a date in words": {func(run, o int) string {
			return fmt.Sprintf(`{"order":"o-%d","at":%q}`, o, clock(run).AddDate(0, run/2, 0).Format(time.ANSIC))
		}, nil, "at"},
		"a column that is asked for": {func(run, o int) string {
			return fmt.Sprintf("o-%d\t%t", o, run > 1)
		}, []string{"2"}, "column 2"},
	} {
		t.Run(name, func(t *testing.T) {
			lesson, err := c.format.learn(c.ask...)
			if err != nil || strings.Join(lesson.Ignored, ", ") != c.ignored || lesson.Blank || lesson.Latest ||
				!slices.Equal(lesson.Used, c.ask) {
				t.Fatalf("learned %+v, %v", lesson, err)
			}
			m, trial := outputs.NewMatcher(lesson.Wants), c.format.records(2)
			once := outputs.Rules{Once: []string{topic}}
			if d := m.Compare(trial, once, orders()); !d.None() {
				t.Errorf("a false alarm: %s", describe(lesson.Wants, d))
			}
			trial[3] = c.format.records(4)[2]
			if d := m.Compare(trial, once, orders()); !slices.Equal(d.Missing, []int{3}) || len(d.Duplicated) != 1 {
				t.Errorf("a repeat of o-102 in place of o-103 gives %q", describe(lesson.Wants, d))
			}
		})
	}
}

func TestATimeThatCameWithTheInputIsCompared(t *testing.T) {
	inputs, run := outputs.NewInputs(records("orders", "due 2031-05-04")), records(topic, "pay by 2031-05-04")
	lesson, err := outputs.Learn(topic, [][]outputs.Record{run, run}, inputs, nil, false)
	if err != nil || lesson.Wants[0].Value != run[0].Value {
		t.Errorf("learned %+v, %v", lesson, err)
	}
}

func TestOutputsThatAreAllNoiseLeaveNothingToCompare(t *testing.T) {
	lesson, err := format(func(run, o int) string { return fmt.Sprintf("%x", noise(run, o)) }).learn()
	if err != nil || !lesson.Blank {
		t.Errorf("learned %+v, %v", lesson, err)
	}
}

func TestRunsWithDifferentNumbersOfOutputsDisagree(t *testing.T) {
	runs := [][]outputs.Record{records(topic, "o-100", "o-101"), records(topic, "o-100")}
	lesson, err := outputs.Learn(topic, runs, orders(), nil, false)
	if err == nil || !strings.Contains(err.Error(), topic) {
		t.Errorf("learned %+v, %v", lesson, err)
	}
}

func TestRunningTotalsAreJudgedByTheLastOfEachKey(t *testing.T) {
	runs := [][]outputs.Record{
		records(topic, "ada => 1", "bob => 3", "ada => 3"),
		records(topic, "ada => 2", "bob => 1", "bob => 3", "ada => 3"),
	}
	lesson, err := outputs.Learn(topic, runs, orders(), nil, true)
	if err != nil || !lesson.Latest || !slices.Equal(lesson.Wants, wants("bob => 3", "ada => 3")) {
		t.Errorf("learned %+v, %v", lesson, err)
	}
}

func TestWhereRepeatsAreAllowedATotalMayEndHigherButNotLower(t *testing.T) {
	runs := [][]outputs.Record{
		records(topic, `ada => {"sum":4}`, `ada => {"sum":30}`),
		records(topic, `ada => {"sum":9}`, `ada => {"sum":12}`, `ada => {"sum":30}`),
	}
	lesson, err := outputs.Learn(topic, runs, orders(), nil, false)
	if err != nil || len(lesson.Wants) != 1 {
		t.Fatalf("learned %+v, %v", lesson, err)
	}
	for sum, want := range map[string]bool{"29": false, "30": true, "100": true, "null": false} {
		if got := outputs.NewMatcher(lesson.Wants).Matches(0, records(topic, `ada => {"sum":`+sum+`}`)[0]); got != want {
			t.Errorf("%v matches %s: %t", lesson.Wants[0], sum, got)
		}
	}
}
