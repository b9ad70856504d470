package adminapi

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

var createDelegationTokenAPI = &frontend.API{
	Key:        kmsg.CreateDelegationToken,
	Versions:   frontend.Versions(1, 3),
	Shape:      protocol.NoNames,
	Permission: frontend.InHandler(),
	Handler:    frontend.Handle(createDelegationToken),
}

var renewDelegationTokenAPI = &frontend.API{
	Key:        kmsg.RenewDelegationToken,
	Versions:   frontend.Versions(1, 2),
	Shape:      protocol.NoNames,
	Permission: frontend.Anyone(),
	Handler:    frontend.Handle(renewDelegationToken),
}

var expireDelegationTokenAPI = &frontend.API{
	Key:        kmsg.ExpireDelegationToken,
	Versions:   frontend.Versions(1, 2),
	Shape:      protocol.NoNames,
	Permission: frontend.Anyone(),
	Handler:    frontend.Handle(expireDelegationToken),
}

var describeDelegationTokenAPI = &frontend.API{
	Key:        kmsg.DescribeDelegationToken,
	Versions:   frontend.Versions(1, 3),
	Shape:      protocol.NoNames,
	Permission: frontend.InHandler(),
	Handler:    frontend.Handle(describeDelegationToken),
}

// noTime is in the times of a token request that the broker refuses itself. The controller leaves them at 0.
const noTime = -1

func createDelegationToken(p *node.Process, r *frontend.Request, req *kmsg.CreateDelegationTokenRequest) {
	spec := metadata.Token{Owner: r.Conn.User(), Requester: r.Conn.User()}
	if name := req.OwnerPrincipalName; name != nil && *name != "" {
		spec.Owner = metadata.Principal{Type: *cmp.Or(req.OwnerPrincipalType, new("")), Name: *name}
	}
	for _, who := range req.Renewers {
		spec.Renewers = append(spec.Renewers, metadata.Principal{Type: who.PrincipalType, Name: who.PrincipalName})
	}
	if refusal := screenNewToken(r, &spec); refusal != code.None {
		spec.Issued, spec.Expires, spec.Ends = noTime, noTime, noTime
		r.Answer(createdToken(&spec, refusal))
		return
	}
	frontend.Relay(r, func(c *controller.Controller) kmsg.Response {
		token, refusal := c.CreateToken(spec, req.MaxLifetimeMillis)
		if token != nil {
			p.Remark("gets the delegation token %s for %.200q", token.ID, token.Owner)
		}
		return createdToken(cmp.Or(token, &spec), refusal)
	})
}

func screenNewToken(r *frontend.Request, spec *metadata.Token) (refusal int16) {
	switch {
	case !r.Conn.HasOwnLogin():
		return code.DelegationTokenRequestNotAllowed
	case spec.Owner != spec.Requester &&
		r.Guard().Require(kmsg.ACLOperationCreateTokens, acl.User(spec.Owner.String())) != nil:
		return code.DelegationTokenAuthorizationFailed
	case slices.ContainsFunc(spec.Renewers, func(p metadata.Principal) bool { return p.Type != metadata.UserType }):
		return code.InvalidPrincipalType
	}
	return code.None
}

func createdToken(t *metadata.Token, refusal int16) *kmsg.CreateDelegationTokenResponse {
	return &kmsg.CreateDelegationTokenResponse{
		ErrorCode: refusal, PrincipalType: t.Owner.Type, PrincipalName: t.Owner.Name,
		TokenRequesterPrincipalType: t.Requester.Type, TokenRequesterPrincipalName: t.Requester.Name,
		IssueTimestamp: t.Issued, ExpiryTimestamp: t.Expires, MaxTimestamp: t.Ends, TokenID: t.ID, HMAC: t.HMAC,
	}
}

func renewDelegationToken(_ *node.Process, r *frontend.Request, req *kmsg.RenewDelegationTokenRequest) {
	resp := &kmsg.RenewDelegationTokenResponse{
		ErrorCode: code.DelegationTokenRequestNotAllowed, ExpiryTimestamp: noTime,
	}
	if !r.Conn.HasOwnLogin() {
		r.Answer(resp)
		return
	}
	frontend.Relay(r, func(c *controller.Controller) kmsg.Response {
		resp.ExpiryTimestamp, resp.ErrorCode = c.RenewToken(req.HMAC, r.Conn.User(), req.RenewTimeMillis)
		return resp
	})
}

func expireDelegationToken(p *node.Process, r *frontend.Request, req *kmsg.ExpireDelegationTokenRequest) {
	resp := &kmsg.ExpireDelegationTokenResponse{
		ErrorCode: code.DelegationTokenRequestNotAllowed, ExpiryTimestamp: noTime,
	}
	if !r.Conn.HasOwnLogin() {
		r.Answer(resp)
		return
	}
	frontend.Relay(r, func(c *controller.Controller) kmsg.Response {
		resp.ExpiryTimestamp, resp.ErrorCode = c.ExpireToken(req.HMAC, r.Conn.User(), req.ExpiryPeriodMillis)
		return resp
	})
}

func describeDelegationToken(p *node.Process, r *frontend.Request, req *kmsg.DescribeDelegationTokenRequest) {
	resp := kmsg.NewPtrDescribeDelegationTokenResponse()
	defer r.Answer(resp)
	switch {
	case !r.Conn.HasOwnLogin():
		resp.ErrorCode = code.DelegationTokenRequestNotAllowed
		return
	case p.Static[controller.TokenSecret] == "":
		resp.ErrorCode = code.DelegationTokenAuthDisabled
		return
	}
	guard := r.Guard()
	for _, id := range slices.Sorted(maps.Keys(p.Image.Tokens)) {
		t := p.Image.Tokens[id]
		named := func(o kmsg.DescribeDelegationTokenRequestOwner) bool {
			return t.Concerns(metadata.Principal{Type: o.PrincipalType, Name: o.PrincipalName})
		}
		asked := req.Owners == nil || slices.ContainsFunc(req.Owners, named)
		if asked && (t.Concerns(r.Conn.User()) || guard.Allows(frontend.OpDescribe, acl.Token(id)) ||
			guard.Allows(kmsg.ACLOperationDescribeTokens, acl.User(t.Owner.String()))) {
			resp.TokenDetails = append(resp.TokenDetails, describeToken(t))
		}
	}
}

func describeToken(t *metadata.Token) kmsg.DescribeDelegationTokenResponseTokenDetail {
	detail := kmsg.DescribeDelegationTokenResponseTokenDetail{
		PrincipalType: t.Owner.Type, PrincipalName: t.Owner.Name,
		TokenRequesterPrincipalType: t.Requester.Type, TokenRequesterPrincipalName: t.Requester.Name,
		IssueTimestamp: t.Issued, ExpiryTimestamp: t.Expires, MaxTimestamp: t.Ends, TokenID: t.ID, HMAC: t.HMAC,
	}
	for _, renewer := range t.Renewers {
		detail.Renewers = append(detail.Renewers, kmsg.DescribeDelegationTokenResponseTokenDetailRenewer{
			PrincipalType: renewer.Type, PrincipalName: renewer.Name,
		})
	}
	return detail
}
