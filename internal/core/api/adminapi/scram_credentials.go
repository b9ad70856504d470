package adminapi

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sasl"
)

var describeUserSCRAMCredentialsAPI = &frontend.API{
	Key:        kmsg.DescribeUserSCRAMCredentials,
	Versions:   frontend.Versions(0, 0),
	Shape:      protocol.NoNames,
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpDescribe)).Amended(onlyCode),
	Handler:    frontend.Handle(describeCredentials),
}

var alterUserSCRAMCredentialsAPI = &frontend.API{
	Key:        kmsg.AlterUserSCRAMCredentials,
	Versions:   frontend.Versions(0, 0),
	Shape:      protocol.NoNames,
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpAlter)).AtController(),
	Handler:    frontend.Handle(serveAlterCredentials),
}

var errUserTwice = code.Errorf(code.DuplicateResource, "the request names the user more than once")

func describeCredentials(p *node.Process, r *frontend.Request, req *kmsg.DescribeUserSCRAMCredentialsRequest) {
	mentions := map[string]int{}
	for _, user := range req.Users {
		mentions[user.Name]++
	}
	if len(req.Users) == 0 {
		for login := range p.Image.Credentials {
			mentions[login.User] = 1
		}
	}
	resp := &kmsg.DescribeUserSCRAMCredentialsResponse{ErrorMessage: new("")}
	for _, user := range slices.Sorted(maps.Keys(mentions)) {
		result := kmsg.DescribeUserSCRAMCredentialsResponseResult{User: user}
		var err *code.Error
		result.CredentialInfos, err = credentialsOf(p, user, mentions[user])
		result.ErrorCode, result.ErrorMessage = err.Wire()
		result.ErrorMessage = cmp.Or(result.ErrorMessage, new(""))
		resp.Results = append(resp.Results, result)
	}
	r.Answer(resp)
}

func credentialsOf(
	p *node.Process, user string, mentions int,
) (infos []kmsg.DescribeUserSCRAMCredentialsResponseResultCredentialInfo, _ *code.Error) {
	if mentions > 1 {
		return nil, errUserTwice
	}
	for _, hash := range []sasl.Hash{sasl.SHA256, sasl.SHA512} {
		if credential := p.Image.Credentials[metadata.Login{User: user, Hash: hash}]; credential != nil {
			infos = append(infos, kmsg.DescribeUserSCRAMCredentialsResponseResultCredentialInfo{
				Mechanism: int8(hash), Iterations: int32(credential.Iters),
			})
		}
	}
	if infos == nil {
		return nil, code.Errorf(code.ResourceNotFound, "the user has no SCRAM credential")
	}
	return infos, nil
}

func serveAlterCredentials(p *node.Process, r *frontend.Request, req *kmsg.AlterUserSCRAMCredentialsRequest) {
	var resp kmsg.Response
	p.Controller.Forward(
		func(c *controller.Controller) { resp = alterCredentials(c, req) },
		func() { r.Answer(resp) },
		func() { r.RefuseWhole(frontend.ErrNoController) },
	)
}

// alterCredentials makes at most one change for each user. The first error about a user stands.
func alterCredentials(c *controller.Controller, req *kmsg.AlterUserSCRAMCredentialsRequest) kmsg.Response {
	var changes []metadata.SetCredential
	outcomes := map[string]*code.Error{}
	propose := func(change metadata.SetCredential, err *code.Error) {
		switch earlier, twice := outcomes[change.User]; {
		case !twice:
			outcomes[change.User], changes = err, append(changes, change)
		case earlier == nil:
			outcomes[change.User] = errUserTwice
		}
	}
	for _, deletion := range req.Deletions {
		propose(removedCredential(c.Image(), deletion))
	}
	for _, upsertion := range req.Upsertions {
		propose(newCredential(upsertion))
	}
	resp := kmsg.NewPtrAlterUserSCRAMCredentialsResponse()
	for _, change := range changes {
		result := kmsg.AlterUserSCRAMCredentialsResponseResult{User: change.User}
		result.ErrorCode, result.ErrorMessage = outcomes[change.User].Wire()
		resp.Results = append(resp.Results, result)
	}
	c.SetCredentials(slices.DeleteFunc(changes, func(change metadata.SetCredential) bool {
		return outcomes[change.User] != nil
	}))
	return resp
}

func credentialChange(user string, mechanism int8) (change metadata.SetCredential, err *code.Error) {
	change.User, change.Hash = user, sasl.Hash(mechanism)
	switch {
	case user == "":
		err = code.Errorf(code.UnacceptableCredential, "a user needs a name")
	case change.Hash != sasl.SHA256 && change.Hash != sasl.SHA512:
		err = code.Errorf(code.UnsupportedSASLMechanism, "there is no SCRAM mechanism with the number %d", mechanism)
	}
	return change, err
}

func removedCredential(
	image *metadata.Image, d kmsg.AlterUserSCRAMCredentialsRequestDeletion,
) (metadata.SetCredential, *code.Error) {
	change, err := credentialChange(d.Name, d.Mechanism)
	if err == nil && image.Credentials[change.Login] == nil {
		err = code.Errorf(code.ResourceNotFound, "the user has no credential for this mechanism")
	}
	return change, err
}

func newCredential(u kmsg.AlterUserSCRAMCredentialsRequestUpsertion) (metadata.SetCredential, *code.Error) {
	change, err := credentialChange(u.Name, u.Mechanism)
	switch {
	case err != nil:
	case u.Iterations < sasl.MinIterations || u.Iterations > sasl.MaxIterations:
		err = code.Errorf(code.UnacceptableCredential, "a credential has %d to %d iterations, not %d",
			sasl.MinIterations, sasl.MaxIterations, u.Iterations)
	case len(u.SaltedPassword) == 0:
		err = code.Errorf(code.UnknownServerError, "the salted password is empty")
	default:
		change.Credential = change.Hash.Credential(u.Salt, u.SaltedPassword, int(u.Iterations))
	}
	return change, err
}
