package control

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/ksim/ksim/internal/browse"
	"github.com/ksim/ksim/internal/core"
)

// searchTime keeps an answer within a second, also where every record has to be decoded.
const searchTime = 700 * time.Millisecond

// recordsRequest asks for a page of a topic, or for the whole of one record.
type recordsRequest struct {
	browse.Query
	topic             string
	partition, broker int32
	whole             bool
}

// parseRecordsRequest reads the position from offset and at, which names its partition where all are read.
func parseRecordsRequest(values url.Values) (recordsRequest, error) {
	var problems []error
	number := func(name string, bits int, absent int64) int64 {
		text := values.Get(name)
		if text == "" {
			return absent
		}
		n, err := strconv.ParseUint(text, 10, bits)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s takes a number from 0 on, not %.50q", name, text))
		}
		return int64(n)
	}
	q := recordsRequest{topic: values.Get("topic"), whole: values.Has("whole")}
	q.Resumed = values.Has("resumed")
	q.partition, q.broker = int32(number("partition", 31, browse.Any)), int32(number("broker", 31, browse.Any))
	q.Partition, q.Offset = int32(number("at", 31, int64(max(q.partition, 0)))), number("offset", 63, 0)
	q.Backward, q.Filter = values.Has("backward"), browse.Filter{Text: values.Get("search"), In: values.Get("in")}
	if !slices.Contains([]string{"", "key", "value", "header"}, q.Filter.In) {
		problems = append(problems, fmt.Errorf("in takes key, value or header, not %.50q", q.Filter.In))
	}
	return q, errors.Join(problems...)
}

// records searches and decodes outside the lock, so the cluster goes on meanwhile.
func (e endpoint) records(w http.ResponseWriter, r *http.Request) {
	q, err := parseRecordsRequest(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	q.Deadline = time.Now().Add(searchTime)
	var topic *browse.Topic
	if !e.look(w, func(c *core.Cluster) { topic, err = browse.Take(c, q.topic, q.partition, q.broker) }) {
		return
	}
	var answer any
	if err == nil && q.whole {
		answer, err = topic.Whole(r.Context(), q.Position)
	} else if err == nil {
		answer, err = topic.Page(r.Context(), q.Query)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	writeJSON(w, answer)
}
