package dump

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/metadata"
)

// AllPartitions is the Partition of a query for a whole topic.
const AllPartitions = -1

// Query says what to dump.
type Query struct {
	Topic     string
	Partition int32
	// From holds the first offset of the partitions that are not read from their start.
	From map[int32]int64
	// FromEnd leaves out all that can be read already.
	FromEnd bool
	// Uncommitted reads as a read_uncommitted consumer does.
	Uncommitted bool
	// Count, unless it is 0, ends the dump. If the dump waits, it is an error to have fewer.
	Count  int
	Wait   time.Duration
	Decode bool
}

// ParseQuery reads the parameters of the route.
func ParseQuery(parameters url.Values) (Query, error) {
	q := Query{Partition: AllPartitions}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if err := q.set(name, parameters.Get(name)); err != nil {
			return q, err
		}
	}
	if err := q.setFrom(parameters.Get("from")); err != nil {
		return q, err
	}
	if q.Topic == "" {
		return q, errors.New("no topic is named; give topic=NAME")
	}
	if err := metadata.CheckTopicName(q.Topic); err != nil {
		return q, errors.New(err.Message)
	}
	return q, nil
}

func (q *Query) set(name, text string) (err error) {
	var n uint64
	var good bool
	var takes string
	switch name {
	case "topic":
		q.Topic, good = text, true
	case "from":
		good = true
	case "partition":
		n, err = strconv.ParseUint(text, 10, 31)
		q.Partition, good, takes = int32(n), err == nil, "a number from 0 on"
	case "count":
		n, err = strconv.ParseUint(text, 10, 31)
		q.Count, good, takes = int(n), err == nil && n > 0, "a number from 1 on"
	case "isolation":
		q.Uncommitted = text == "read_uncommitted"
		good, takes = q.Uncommitted || text == "read_committed", "read_committed or read_uncommitted"
	case "wait":
		if q.Wait = Forever; text != "forever" {
			q.Wait, err = time.ParseDuration(text)
		}
		good, takes = err == nil && q.Wait >= 0, "a duration such as 10s, or forever"
	case "decode":
		q.Decode, err = strconv.ParseBool(text)
		good, takes = err == nil, "true or false"
	default:
		return fmt.Errorf("unknown parameter %.50q; there are topic, partition, from, isolation, count, wait and "+
			"decode", name)
	}
	if !good {
		return fmt.Errorf("%s takes %s, not %.50q", name, takes, text)
	}
	return nil
}

func (q *Query) setFrom(text string) error {
	if q.FromEnd = text == "end"; q.FromEnd && q.Wait == 0 {
		return errors.New("from the end, there is nothing to read unless the dump waits")
	}
	if text == "" || text == "start" || text == "end" {
		return nil
	}
	q.From = map[int32]int64{}
	for item := range strings.SplitSeq(text, ",") {
		partition, offset, named := strings.Cut(item, ":")
		if !named {
			partition, offset = strconv.Itoa(int(q.Partition)), item
		}
		index, indexErr := strconv.ParseUint(partition, 10, 31)
		first, err := strconv.ParseUint(offset, 10, 63)
		if indexErr != nil || err != nil {
			return fmt.Errorf("from takes start, end, PARTITION:OFFSET,... or, for one partition, an offset, not %.50q", item)
		}
		q.From[int32(index)] = int64(first)
	}
	return nil
}
