package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

var deleteTopicsAPI = &frontend.API{
	Key:      kmsg.DeleteTopics,
	Versions: frontend.Versions(1, 6),
	Shape:    &protocol.Shape{Topic: protocol.Fields{"Topic", "TopicNames"}, TopicID: protocol.Fields{"TopicID"}},
	Permission: frontend.Needs(frontend.Unless(frontend.OpDelete, frontend.Rule(mayDeleteTopic, frontend.Topic))).
		AtController(),
	Handler: frontend.Handle(deleteTopics),
	Quota:   frontend.CountsMutations(5),
}

// doomedTopic is a topic as a DeleteTopics request names it.
type doomedTopic struct {
	named bool
	name  string
	id    metadata.TopicID
}

func (d doomedTopic) isMalformed() bool { return d.named == (d.id != metadata.TopicID{}) }

func deleteTopics(p *node.Process, r *frontend.Request, req *kmsg.DeleteTopicsRequest) {
	var doomed []doomedTopic
	mentions := map[doomedTopic]int{}
	mention := func(name *string, id metadata.TopicID) {
		d := doomedTopic{id: id}
		if name != nil {
			d.named, d.name = true, *name
		}
		if mentions[d]++; mentions[d] == 1 || d.isMalformed() {
			doomed = append(doomed, d)
		}
	}
	for _, name := range req.TopicNames {
		mention(&name, metadata.TopicID{})
	}
	for _, t := range req.Topics {
		mention(t.Topic, t.TopicID)
	}

	resp := kmsg.NewPtrDeleteTopicsResponse()
	decide := func(verdict func(*doomedTopic) *code.Error) {
		resp.Topics = nil
		for _, d := range doomed {
			var result kmsg.DeleteTopicsResponseTopic
			result.ErrorCode, result.ErrorMessage = verdict(&d).Wire()
			if result.TopicID = d.id; d.named {
				result.Topic = &d.name
			}
			resp.Topics = append(resp.Topics, result)
		}
	}
	p.Controller.Forward(func(c *controller.Controller) {
		doomed = mergeAliases(c.Image(), doomed, mentions)
		mutations := r.Mutations(c)
		decide(func(d *doomedTopic) *code.Error { return deleteTopic(c, mutations, req.Version, d, mentions[*d]) })
	}, func() {
		r.Answer(resp)
	}, func() {
		decide(func(*doomedTopic) *code.Error { return frontend.ErrNoController })
		r.Answer(&kmsg.DeleteTopicsResponse{Topics: resp.Topics})
	})
}

// mergeAliases leaves one entry, with name and id, for a topic that the request gives once by each.
func mergeAliases(image *metadata.Image, doomed []doomedTopic, mentions map[doomedTopic]int) []doomedTopic {
	var kept []doomedTopic
	for _, d := range doomed {
		if topic := image.TopicByID(d.id); topic != nil && !d.named && mentions[d] == 1 && mentions[doomedTopic{
			named: true, name: topic.Name,
		}] == 1 {
			continue
		}
		if topic := image.Topic(d.name); topic != nil && mentions[d] == 1 && mentions[doomedTopic{id: topic.ID}] > 0 {
			d.id = topic.ID
		}
		kept = append(kept, d)
	}
	return kept
}

// deleteTopic fills in the name and the id of a topic that it deletes.
func deleteTopic(
	c *controller.Controller, mutations *controller.Mutations, version int16, d *doomedTopic, mentions int,
) *code.Error {
	switch {
	case !c.Levels(nil).BrokerValue("delete.topic.enable").Bool():
		if version < 3 {
			return code.Errorf(code.InvalidRequest, "delete.topic.enable is false")
		}
		return code.Errorf(code.TopicDeletionDisabled, "delete.topic.enable is false")
	case d.isMalformed():
		return code.Errorf(code.InvalidRequest, "a topic must be given by either its name or its id")
	case mentions > 1:
		return code.Errorf(code.InvalidRequest, "the request names the topic more than once")
	}
	topic, unknown := c.Image().TopicByID(d.id), code.UnknownTopicID
	if d.named {
		topic, unknown = c.Image().Topic(d.name), code.UnknownTopicOrPartition
	}
	if topic == nil {
		return code.Errorf(unknown, "there is no such topic")
	}
	*d = doomedTopic{named: true, name: topic.Name, id: topic.ID}
	if err := mutations.Take(len(topic.Partitions)); err != nil {
		return err
	}
	c.DeleteTopic(topic)
	return nil
}

// mayDeleteTopic tells those who may see a topic its name, or that it does not exist, even if they could not delete it.
func mayDeleteTopic(g *frontend.Guard, e protocol.Entry, s protocol.Subject) *code.Error {
	if e.TopicID() != (metadata.TopicID{}) {
		err := g.RequireOnTopic(frontend.OpDelete, s)
		if err != nil && g.Allows(frontend.OpDescribe, acl.Topic(s.Topic)) {
			e.Set("Topic", s.Topic)
		}
		return err
	}
	if err := g.RequireOnTopic(frontend.OpDescribe, s); err != nil {
		return err
	}
	if s.Topic != "" && g.Image.Topic(s.Topic) == nil && !g.Allows(frontend.OpDelete, acl.Topic(s.Topic)) {
		return &code.Error{Code: code.UnknownTopicOrPartition}
	}
	return g.RequireOnTopic(frontend.OpDelete, s)
}
