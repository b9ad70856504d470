package frontend

import (
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/quota"
)

// Quota says how an API's requests count against a client quota. With the zero value they do not.
type Quota struct {
	name       string
	exempt     func(kmsg.Request) bool
	strictFrom int16
}

// CountsRequest counts the bytes of a request against producer_byte_rate. A throttled one takes effect.
func CountsRequest() Quota { return Quota{name: quota.ProduceBytes} }

// CountsReply counts the bytes of a reply against consumer_byte_rate. A throttled one is emptied by Refusals.Throttle,
// and not counted. The handler should keep to Request.Burst. exempt may be nil.
func CountsReply(exempt func(kmsg.Request) bool) Quota {
	return Quota{name: quota.FetchBytes, exempt: exempt}
}

// CountsMutations counts against controller_mutation_rate what the handler takes from Request.Mutations. Requests can
// be refused from a version on.
func CountsMutations(strictFrom int16) Quota {
	return Quota{name: quota.Mutations, strictFrom: strictFrom}
}

// quotaStage measures what a client uses. If that is too much, it says so in the reply and mutes the connection.
type quotaStage struct{}

func (quotaStage) request(r *Request) {
	if r.Size == 0 && r.api.Quota.name == quota.ProduceBytes && len(r.Conn.Proc.Image.Quotas) > 0 {
		const lengthField = 4
		formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID(r.ClientID))
		r.Size = len(formatter.AppendRequest(nil, r.Body, 0)) - lengthField
	}
	r.passOn()
}

func (quotaStage) reply(r *Request) {
	var throttle time.Duration
	if r.mutations != nil {
		throttle = r.mutations.Throttle
	} else if limit, account, bound := r.byteLimit(); bound {
		throttle = r.countBytes(limit, account)
	}
	if throttle > 0 {
		if r.reply.Body != nil {
			r.reply.Body.(kmsg.SetThrottleResponse).SetThrottle(int32(throttle.Milliseconds()))
		}
		r.Conn.mute(throttle)
		p, who := r.Conn.Proc, r.QuotaClient()
		cause := quota.Cause{Broker: p.ID, Quota: r.api.Quota.name, User: who.User, ClientID: who.ID}
		p.Env.Throttles.Add(cause, throttle)
		p.Remark("throttles %s of client %.200q for %v: it is over its %s",
			r.api.Key.Name(), who.ID, throttle, cause.Quota)
	}
	r.passBack()
}

// QuotaClient names the client as quotas do.
func (r *Request) QuotaClient() quota.Client {
	return quota.Client{User: r.Conn.User().Name, ID: r.ClientID}
}

// Mutations must be called at the controller, once for each time that it decides the request.
func (r *Request) Mutations(c *controller.Controller) *controller.Mutations {
	r.mutations = c.MutationsOf(r.QuotaClient(), r.Body.GetVersion() >= r.api.Quota.strictFrom)
	return r.mutations
}

// Burst returns how many bytes the client's quota allows at once.
func (r *Request) Burst() int {
	limit, _, bound := r.byteLimit()
	if !bound {
		return math.MaxInt32
	}
	return int(min(quotaWindow(r.Conn.Proc).Burst(limit), math.MaxInt32))
}

func (r *Request) byteLimit() (limit float64, account quota.Client, bound bool) {
	q, image := &r.api.Quota, r.Conn.Proc.Image
	if len(image.Quotas) == 0 || q.name != quota.ProduceBytes && q.name != quota.FetchBytes ||
		q.exempt != nil && q.exempt(r.Body) {
		return 0, account, false
	}
	return quota.Find(image, q.name, r.QuotaClient())
}

func (r *Request) countBytes(limit float64, account quota.Client) time.Duration {
	p, name, size := r.Conn.Proc, r.api.Quota.name, float64(r.Size)
	if name == quota.FetchBytes {
		size = float64(replySize(r.reply))
	}
	window, now := quotaWindow(p), p.Queue.Now()
	m := metersOf(p).accounts.Of(meterName{name, account}, now)
	m.bytes.Add(window, now, size)
	throttle := m.bytes.Throttle(window, now, limit)
	if throttle == 0 {
		return 0
	}
	m.throttles.Add(window, now, 1)
	m.throttledMillis.Add(window, now, float64(throttle.Milliseconds()))
	if name == quota.FetchBytes {
		m.bytes.Add(window, now, -size)
		r.api.Refusals.Throttle(r, &r.reply)
		if size > window.Ceiling(limit) && !m.toldOfStall {
			m.toldOfStall = true
			p.Notice("can never give client %.200q a reply of %.0f bytes, as its %s is %.0f; on Kafka too it reads "+
				"no further", r.ClientID, size, name, limit)
		}
	}
	return throttle
}

// replySize is what Kafka counts: the body with its records, and its length.
func replySize(reply protocol.Reply) int {
	size := 4 + len(reply.Body.AppendTo(nil))
	for _, records := range reply.Records {
		if size += records.Size(); reply.Body.IsFlexible() {
			size += kbin.UvarintLen(uint32(records.Size()+1)) - 1
		}
	}
	return size
}

func quotaWindow(p *node.Process) quota.Window {
	return p.Window(p.Setting("quota.window.num"), p.Setting("quota.window.size.seconds"))
}
