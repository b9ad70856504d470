package core

import (
	"regexp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

func init() { serve(kmsg.ApiVersions, 0, 5, (*process).apiVersions) }

var softwareName = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?$`)

func (p *process) apiVersions(r *Request, req *kmsg.ApiVersionsRequest) {
	resp := kmsg.NewPtrApiVersionsResponse()
	defer r.answer(resp)
	if own, _ := p.cluster.Versions(req.Key()); req.Version < own.Min || req.Version > own.Max {
		resp.ErrorCode = code.UnsupportedVersion
		resp.ApiKeys = []kmsg.ApiVersionsResponseApiKey{{ApiKey: req.Key(), MinVersion: own.Min, MaxVersion: own.Max}}
		return
	}
	resp.Version = req.Version
	if resp.ErrorCode = p.checkGreeting(req); resp.ErrorCode != code.None {
		return
	}
	resp.ApiKeys = make([]kmsg.ApiVersionsResponseApiKey, 0, len(apis))
	for key := range int16(len(apis)) {
		versions, served := p.cluster.Versions(key)
		if kmsg.Key(key) == kmsg.Produce {
			versions.Min = 0 // as Kafka does, though it refuses them: librdkafka looks for v0 before it compresses
		}
		if served {
			resp.ApiKeys = append(resp.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key, MinVersion: versions.Min, MaxVersion: versions.Max})
		}
	}
	resp.FinalizedFeaturesEpoch = p.image.Offset
	for _, f := range p.cluster.features() {
		if f.min > 0 || req.Version >= 4 {
			resp.SupportedFeatures = append(resp.SupportedFeatures, kmsg.ApiVersionsResponseSupportedFeature{Name: f.name, MinVersion: f.min, MaxVersion: f.max})
		}
		if level := f.levelIn(p.image); level > 0 {
			resp.FinalizedFeatures = append(resp.FinalizedFeatures, kmsg.ApiVersionsResponseFinalizedFeature{Name: f.name, MinVersionLevel: level, MaxVersionLevel: level})
		}
	}
}

func (p *process) checkGreeting(req *kmsg.ApiVersionsRequest) int16 {
	namesBroker := req.Version >= 5 && req.NodeID != metadata.NoBroker
	switch {
	case req.Version >= 3 && (!softwareName.MatchString(req.ClientSoftwareName) || !softwareName.MatchString(req.ClientSoftwareVersion)):
		return code.InvalidRequest
	case req.Version >= 5 && namesBroker != (req.ClusterID != nil):
		return code.InvalidRequest
	case namesBroker && (req.NodeID != p.id || *req.ClusterID != p.cluster.id):
		return code.RebootstrapRequired
	}
	return code.None
}
