package protocol

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

var commitShape = &Shape{Group: Fields{"Group"}, Topic: Fields{"Topic"}, TopicID: Fields{"TopicID"}, Partition: Fields{"Partition"}}

func commitOf(topics ...string) Reader {
	req := &kmsg.OffsetCommitRequest{Version: 8, Group: "g"}
	for _, topic := range topics {
		partitions := []kmsg.OffsetCommitRequestTopicPartition{{Partition: 0}, {Partition: 1}}
		req.Topics = append(req.Topics, kmsg.OffsetCommitRequestTopic{Topic: topic, Partitions: partitions})
	}
	return Reader{Shape: commitShape, Request: req, TopicName: func(name string, _ metadata.TopicID) string { return name }}
}

func TestARefusedPartIsTakenOutAndAnsweredInItsPlace(t *testing.T) {
	reader := commitOf("a", "b")
	var verdict Verdict = func(_ Entry, s Subject) *code.Error {
		if s.Topic == "a" || s.Partition == 0 {
			return &code.Error{Code: code.TopicAuthorizationFailed}
		}
		return nil
	}
	rest, left := reader.Without(verdict)
	narrowed := reader
	narrowed.Request = rest
	want := []Subject{{Group: "g", Topic: "b", InTopic: true, Partition: 1}}
	if got := narrowed.Subjects(); !left || !slices.Equal(got, want) || len(reader.Subjects()) != 4 {
		t.Fatalf("left %v: %v, of %v", left, got, reader.Subjects())
	}
	var told []string
	for _, topic := range reader.WithRefused(commitShape.Mirror(rest), verdict).(*kmsg.OffsetCommitResponse).Topics {
		for _, p := range topic.Partitions {
			told = append(told, fmt.Sprintf("%s/%d:%d", topic.Topic, p.Partition, p.ErrorCode))
		}
	}
	if got := strings.Join(told, " "); got != "a/0:29 a/1:29 b/0:29 b/1:0" {
		t.Error(got)
	}
}

func TestARefusalEchoesPlainNamesByTheShape(t *testing.T) {
	shape := &Shape{Group: Fields{"GroupID", "GroupIDs"}}
	req := &kmsg.ShareGroupDescribeRequest{GroupIDs: []string{"a", "b"}}
	resp := shape.Refusal(req, &code.Error{Code: code.GroupAuthorizationFailed}).(*kmsg.ShareGroupDescribeResponse)
	if len(resp.Groups) != 2 || resp.Groups[1].GroupID != "b" || resp.Groups[1].ErrorCode != code.GroupAuthorizationFailed {
		t.Errorf("%+v", resp)
	}
}

func TestPlainNamesAreFoundWhenTheShapeDeclaresOnlyTheirList(t *testing.T) {
	req := &kmsg.ShareGroupDescribeRequest{GroupIDs: []string{"a", "b"}}
	got := Reader{Shape: &Shape{Group: Fields{"GroupIDs"}}, Request: req}.Subjects()
	if !slices.Equal(got, []Subject{{Group: "a", Partition: NoPartition}, {Group: "b", Partition: NoPartition}}) {
		t.Errorf("%+v", got)
	}
}
