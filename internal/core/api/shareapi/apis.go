// Package shareapi serves the requests about share groups (KIP-932).
package shareapi

import (
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/release"
)

// APIs lists the package's descriptors.
var APIs = []*frontend.API{
	alterShareGroupOffsetsAPI,
	deleteShareGroupOffsetsAPI,
	deleteShareGroupStateAPI,
	describeShareGroupOffsetsAPI,
	initializeShareGroupStateAPI,
	readShareGroupStateAPI,
	readShareGroupStateSummaryAPI,
	shareAcknowledgeAPI,
	shareFetchAPI,
	shareGroupDescribeAPI,
	shareGroupHeartbeatAPI,
	writeShareGroupStateAPI,
}

// refusesWhileOff answers the request if share groups are switched off. It tells the user why, since Kafka's answer has
// no message.
func refusesWhileOff(p *node.Process, r *frontend.Request) bool {
	if p.Image.FeatureLevel(release.ShareFeature) > 0 {
		return false
	}
	p.Notice("refuses share groups: they need the feature %s at level 1 or above", release.ShareFeature)
	r.RefuseWhole(&code.Error{Code: code.UnsupportedVersion})
	return true
}
