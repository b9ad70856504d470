package core

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/release"
)

// answerAsRelease has the reply put into the form of an older release, where only the form differs.
func (r *Request) answerAsRelease() {
	kafka := r.conn.proc.cluster.release
	if kafka.Behaviour == (release.Behaviour{}) {
		return
	}
	r.detours = append(r.detours, func() {
		if kafka.OldAdminMessages {
			useOldAdminMessages(r.reply.Body)
		}
		if kafka.OldGroupCoordinator {
			answerAsOldCoordinator(r.Body, r.reply.Body)
		}
		if fetched, ok := r.reply.Body.(*kmsg.FetchResponse); ok {
			nullRefusedRecords(kafka, fetched)
		}
		r.sendReply()
	})
}

func useOldAdminMessages(response kmsg.Response) {
	switch resp := response.(type) {
	case *kmsg.UnregisterBrokerResponse:
		resp.ErrorMessage = new("")
	case *kmsg.AlterConfigsResponse, *kmsg.IncrementalAlterConfigsResponse:
		for _, result := range rootOf(resp).children() {
			if int16(result.field("ErrorCode").Int()) == code.ClusterAuthorizationFailed {
				result.fail(code.Errorf(code.ClusterAuthorizationFailed, "the client may not change the settings of brokers"))
			}
		}
	}
}

func nullRefusedRecords(kafka *release.Release, resp *kmsg.FetchResponse) {
	failed := resp.ErrorCode != code.None && kafka.NullRecordsOnFailure
	for _, topic := range resp.Topics {
		for i := range topic.Partitions {
			if p := &topic.Partitions[i]; failed || kafka.OldFetchRefusesZstd && p.ErrorCode == code.UnsupportedCompressionType {
				p.RecordBatches, p.AbortedTransactions = nil, []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
			}
		}
	}
}

// oldGroupOperations lacks the operations on a group's settings.
const oldGroupOperations = 0b1_0100_1000

func answerAsOldCoordinator(request kmsg.Request, response kmsg.Response) {
	switch resp := response.(type) {
	case *kmsg.JoinGroupResponse:
		if resp.ErrorCode == code.NotCoordinator || resp.ErrorCode == code.CoordinatorLoadInProgress {
			resp.MemberID = cmp.Or(resp.MemberID, request.(*kmsg.JoinGroupRequest).MemberID)
		}
	case *kmsg.DescribeGroupsResponse:
		for i := range resp.Groups {
			if operations := &resp.Groups[i].AuthorizedOperations; *operations > 0 {
				*operations &= oldGroupOperations
			}
			for m := 0; resp.Groups[i].State != groups.Stable && m < len(resp.Groups[i].Members); m++ {
				resp.Groups[i].Members[m].MemberAssignment = []byte{}
			}
		}
	case *kmsg.OffsetFetchResponse:
		if resp.Version < 2 && resp.ErrorCode != code.None && resp.ErrorCode != code.GroupAuthorizationFailed {
			resp.Topics = nil // so the error is lost
		}
	case *kmsg.OffsetDeleteResponse:
		resp.Topics = withoutRepeats(resp.Topics, openDeleted, func(p kmsg.OffsetDeleteResponseTopicPartition) int32 { return p.Partition })
	case *kmsg.OffsetCommitResponse:
		resp.Topics = withoutRepeats(resp.Topics, openCommitted, func(p kmsg.OffsetCommitResponseTopicPartition) int32 { return p.Partition })
		for _, topic := range resp.Topics {
			for i := range topic.Partitions {
				if refusal := &topic.Partitions[i].ErrorCode; *refusal == code.GroupIDNotFound {
					*refusal = code.IllegalGeneration
				}
			}
		}
	}
}

// refuseForZooKeeper answers a request that needsZooKeeper.
func (r *Request) refuseForZooKeeper() {
	image, commits := r.conn.proc.image, r.Body.Key() == kmsg.OffsetCommit.Int16()
	refusal := mirror(r.Body)
	r.stamp(refusal, func(e entry, s subject) *code.Error {
		switch {
		case commits && e.list != barePartition.list:
			return nil
		case commits && image.Topic(s.topic).Partition(s.partition) == nil:
			return &code.Error{Code: code.UnknownTopicOrPartition}
		}
		return &code.Error{Code: code.UnsupportedVersion}
	})
	r.answer(refusal)
}

// withReleaseDefaults shows an older release's defaults as defaults. Brokers hold them as start-up settings.
func withReleaseDefaults(kafka *release.Release, settings []describedSetting) []describedSetting {
	type synonym = kmsg.DescribeConfigsResponseResourceConfigConfigSynonym
	for i := range settings {
		d := &settings[i]
		at := slices.IndexFunc(d.ConfigSynonyms, func(s synonym) bool { return kafka.Defaults[s.Name] != "" })
		if at < 0 {
			continue
		}
		name := d.ConfigSynonyms[at].Name
		value := kafka.Defaults[name]
		d.ConfigSynonyms = append(slices.DeleteFunc(d.ConfigSynonyms, func(s synonym) bool {
			return s.Name == name && (s.Source == kmsg.ConfigSourceDefaultConfig || s.Source == kmsg.ConfigSourceStaticBrokerConfig && *s.Value == value)
		}), synonym{Name: name, Value: &value, Source: kmsg.ConfigSourceDefaultConfig})
		d.Source = d.ConfigSynonyms[0].Source
	}
	return settings
}

// standingAlone leaves each of a group's settings as its own only synonym.
func standingAlone(settings []describedSetting) []describedSetting {
	for i := range settings {
		if d := &settings[i]; len(d.ConfigSynonyms) > 0 {
			d.ConfigSynonyms = d.ConfigSynonyms[:1]
			d.ConfigSynonyms[0].Name = d.Name
		}
	}
	return settings
}
