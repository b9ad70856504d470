package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// belongsToTopics reports whether clients look for a code on topics and partitions, in a response
// that could also carry it as a whole.
func belongsToTopics(key kmsg.Key, refusal int16) bool {
	switch key {
	case kmsg.Fetch:
		return refusal != code.FetchSessionIDNotFound && refusal != code.InvalidFetchSessionEpoch && refusal != code.FetchSessionTopicIDError
	case kmsg.Metadata:
		return refusal != code.RebootstrapRequired
	case kmsg.OffsetFetch:
		return refusal == code.UnstableOffsetCommit || refusal == code.UnknownTopicOrPartition || refusal == code.UnknownTopicID || refusal == code.TopicAuthorizationFailed
	}
	return false
}

// refuse answers with the error where the fault aims, and has the rest of the request served.
func (in *injection) refuse(r *Request, proceed func()) {
	err := code.Errorf(in.code, "this error was injected into ksim")
	v := in.target.refusing(err)
	if in.key != kmsg.Fetch && in.key != kmsg.Metadata && !r.stamp(mirror(r.Body), v) {
		v = target{}.refusing(err) // the response has no result of its own for what is aimed at
	}
	if !slices.ContainsFunc(r.subjects(), v.serves) {
		proceed = r.handle // a later fault would spend a hit on what the client never sees
	}
	if fetch, ok := r.Body.(*kmsg.FetchRequest); ok && !in.AfterApply {
		fetch.MaxWaitMillis = 0 // an error ends the wait
	}
	r.reportRefusal(v)
	if in.AfterApply || r.withhold(v) {
		proceed()
	}
}
