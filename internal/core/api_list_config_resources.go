package core

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

func init() { serve(kmsg.ListConfigResources, 0, 1, (*process).listConfigResources) }

// resourceKinds are the things that have settings, in the order in which Kafka lists them.
var resourceKinds = []kmsg.ConfigResourceType{
	kmsg.ConfigResourceTypeGroupConfig, kmsg.ConfigResourceTypeClientMetrics, kmsg.ConfigResourceTypeBrokerLogger,
	kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeTopic,
}

func (p *process) listConfigResources(r *Request, req *kmsg.ListConfigResourcesRequest) {
	resp := kmsg.NewPtrListConfigResourcesResponse()
	defer r.answer(resp)
	wanted := req.ResourceTypes
	if req.Version == 0 {
		wanted = []int8{int8(kmsg.ConfigResourceTypeClientMetrics)}
	}
	if slices.ContainsFunc(wanted, func(kind int8) bool { return !slices.Contains(resourceKinds, kmsg.ConfigResourceType(kind)) }) {
		resp.ErrorCode = code.UnsupportedVersion
		return
	}
	for _, kind := range resourceKinds {
		if len(wanted) == 0 || slices.Contains(wanted, int8(kind)) {
			for _, name := range p.resourceNames(kind) {
				resp.ConfigResources = append(resp.ConfigResources, kmsg.ListConfigResourcesResponseConfigResource{Name: name, Type: int8(kind)})
			}
		}
	}
}

func (p *process) resourceNames(kind kmsg.ConfigResourceType) (names []string) {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		for _, topic := range p.image.Topics() {
			names = append(names, topic.Name)
		}
	case kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeBrokerLogger:
		for _, b := range p.image.Brokers {
			names = append(names, strconv.Itoa(int(b.ID)))
		}
	default:
		for resource := range p.image.Resources {
			if resource.Kind == int8(kind) {
				names = append(names, resource.Name)
			}
		}
		slices.Sort(names)
	}
	return names
}
