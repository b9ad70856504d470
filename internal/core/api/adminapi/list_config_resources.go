package adminapi

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

var listConfigResourcesAPI = &frontend.API{
	Key:        kmsg.ListConfigResources,
	Versions:   frontend.Versions(0, 1),
	Shape:      protocol.NoNames,
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpDescribeConfigs)),
	Handler:    frontend.Handle(listConfigResources),
}

// resourceKinds are the things that have settings, in the order in which Kafka lists them.
var resourceKinds = []kmsg.ConfigResourceType{
	kmsg.ConfigResourceTypeGroupConfig, kmsg.ConfigResourceTypeClientMetrics, kmsg.ConfigResourceTypeBrokerLogger,
	kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeTopic,
}

func listConfigResources(p *node.Process, r *frontend.Request, req *kmsg.ListConfigResourcesRequest) {
	resp := kmsg.NewPtrListConfigResourcesResponse()
	defer r.Answer(resp)
	wanted := req.ResourceTypes
	if req.Version == 0 {
		wanted = []int8{int8(kmsg.ConfigResourceTypeClientMetrics)}
	}
	if slices.ContainsFunc(wanted, func(kind int8) bool {
		return !slices.Contains(resourceKinds, kmsg.ConfigResourceType(kind))
	}) {
		resp.ErrorCode = code.UnsupportedVersion
		return
	}
	for _, kind := range resourceKinds {
		if len(wanted) == 0 || slices.Contains(wanted, int8(kind)) {
			for _, name := range resourceNames(p, kind) {
				resp.ConfigResources = append(resp.ConfigResources, kmsg.ListConfigResourcesResponseConfigResource{
					Name: name, Type: int8(kind),
				})
			}
		}
	}
}

func resourceNames(p *node.Process, kind kmsg.ConfigResourceType) (names []string) {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		for _, topic := range p.Image.Topics() {
			names = append(names, topic.Name)
		}
	case kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeBrokerLogger:
		for _, b := range p.Image.Brokers {
			names = append(names, strconv.Itoa(int(b.ID)))
		}
	default:
		for resource := range p.Image.Resources {
			if resource.Kind == int8(kind) {
				names = append(names, resource.Name)
			}
		}
		slices.Sort(names)
	}
	return names
}
