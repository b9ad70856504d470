package adminapi

import (
	"regexp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

var apiVersionsAPI = &frontend.API{
	Key:        kmsg.ApiVersions,
	Versions:   frontend.Versions(0, 5),
	Shape:      protocol.NoNames,
	Permission: frontend.Anyone(),
	Handler:    frontend.Handle(apiVersions),
	Refusals:   frontend.Refusals{Finish: inReadableVersion},
}

var softwareName = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?$`)

func apiVersions(p *node.Process, r *frontend.Request, req *kmsg.ApiVersionsRequest) {
	resp := kmsg.NewPtrApiVersionsResponse()
	defer r.Answer(resp)
	if own, _ := r.APIs().Offered(p.Node, req.Key()); req.Version < own.Min || req.Version > own.Max {
		resp.ErrorCode = code.UnsupportedVersion
		resp.ApiKeys = []kmsg.ApiVersionsResponseApiKey{{ApiKey: req.Key(), MinVersion: own.Min, MaxVersion: own.Max}}
		return
	}
	resp.Version = req.Version
	if resp.ErrorCode = checkGreeting(p, req); resp.ErrorCode != code.None {
		return
	}
	if r.Conn.SoftwareName == "" {
		r.Conn.SoftwareName, r.Conn.SoftwareVersion = req.ClientSoftwareName, req.ClientSoftwareVersion
	}
	resp.ApiKeys = make([]kmsg.ApiVersionsResponseApiKey, 0, len(r.APIs()))
	for key := range int16(len(r.APIs())) {
		versions, served := r.APIs().Offered(p.Node, key)
		if kmsg.Key(key) == kmsg.Produce {
			versions.Min = 0 // as Kafka does, though it refuses them: librdkafka looks for v0 before it compresses
		}
		if api := r.APIs()[key]; served && (api.Advertised == nil || api.Advertised(p)) {
			resp.ApiKeys = append(resp.ApiKeys, kmsg.ApiVersionsResponseApiKey{
				ApiKey: key, MinVersion: versions.Min, MaxVersion: versions.Max,
			})
		}
	}
	resp.FinalizedFeaturesEpoch = p.Image.Offset
	for _, f := range p.Kafka.Features {
		if f.Min > 0 || req.Version >= 4 {
			resp.SupportedFeatures = append(resp.SupportedFeatures, kmsg.ApiVersionsResponseSupportedFeature{
				Name: f.Name, MinVersion: f.Min, MaxVersion: f.Max,
			})
		}
		if level := p.Image.FeatureLevel(f.Name); level > 0 {
			resp.FinalizedFeatures = append(resp.FinalizedFeatures, kmsg.ApiVersionsResponseFinalizedFeature{
				Name: f.Name, MinVersionLevel: level, MaxVersionLevel: level,
			})
		}
	}
}

func checkGreeting(p *node.Process, req *kmsg.ApiVersionsRequest) int16 {
	namesBroker := req.Version >= 5 && req.NodeID != metadata.NoBroker
	switch {
	case req.Version >= 3 &&
		(!softwareName.MatchString(req.ClientSoftwareName) || !softwareName.MatchString(req.ClientSoftwareVersion)):
		return code.InvalidRequest
	case req.Version >= 5 && namesBroker != (req.ClusterID != nil):
		return code.InvalidRequest
	case namesBroker && (req.NodeID != p.ID || *req.ClusterID != p.Env.ClusterID):
		return code.RebootstrapRequired
	}
	return code.None
}

// inReadableVersion puts a refusal into the one version that every client can read, unless the client's own will do.
func inReadableVersion(r *frontend.Request, _ *frontend.Refusal, reply *protocol.Reply) {
	resp := reply.Body.(*kmsg.ApiVersionsResponse)
	own, _ := r.APIs().Offered(r.Conn.Proc.Node, resp.Key())
	if resp.ErrorCode == code.UnsupportedVersion || resp.Version > own.Max {
		resp.Version = 0
	}
}
