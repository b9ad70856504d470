package frontend

// stage is one step of a request's way to its handler. The reply comes back through the same stages.
type stage interface {
	// request must call r.passOn, answer the request or close the connection, at once or later.
	request(r *Request)
	// reply sees the answer of this stage or of a later one. It must call r.passBack or close the connection, at once
	// or later.
	reply(r *Request)
}

// stages is the order in which a broker deals with a request. Injected faults come before all but the check of its
// version, since they stand for trouble between the client and the broker.
var stages = [...]stage{
	versionStage{}, injectionStage{}, quotaStage{}, releaseStage{}, authorizationStage{}, handlerStage{},
}

// passOn gives the request to the next stage.
func (r *Request) passOn() {
	r.stage++
	stages[r.stage].request(r)
}

// showReply gives the reply to the present stage, unless the connection has closed.
func (r *Request) showReply() {
	if r.Conn.current == r {
		stages[r.stage].reply(r)
	}
}

// passBack gives the reply to the stage before the present one.
func (r *Request) passBack() {
	r.stage--
	r.showReply()
}

// versionStage finds the descriptor, and closes the connection if there is none for the request's version.
type versionStage struct{}

func (versionStage) request(r *Request) {
	apis, key := r.Conn.frontend.APIs, r.Body.Key()
	if err := apis.checkOffered(r.Conn.Proc.Node, key, r.Body.GetVersion()); err != nil {
		r.Reject(err.Error())
	} else if r.api = apis[key]; r.api.Screen == nil || !r.api.Screen(r) {
		r.passOn()
	}
}

func (versionStage) reply(r *Request) { r.Conn.finish(r) }

// releaseStage gives a reply the form that it has in the release that the broker stands in for.
type releaseStage struct{}

func (releaseStage) request(r *Request) { r.passOn() }

func (releaseStage) reply(r *Request) {
	if r.api.OlderForm != nil {
		r.api.OlderForm(r.Conn.Proc.Kafka, r.Body, r.reply.Body)
	}
	r.passBack()
}

type handlerStage struct{}

func (handlerStage) request(r *Request) { r.api.Handler.serve(r) }
func (handlerStage) reply(r *Request)   { r.passBack() }
