package broker_test

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/broker"
)

// twoGroups has members of several groups, all with franz-go's default client id.
type twoGroups struct {
	*testing.T
	*broker.Cluster
}

// join returns once the member has its assignment. It fetches nothing until it is resumed.
func (g twoGroups) join(group, topic string) *kgo.Client {
	g.Helper()
	assigned := make(chan struct{}, 1)
	member := newClient(g.T, g.Cluster, kgo.ConsumerGroup(group), kgo.DisableAutoCommit(),
		kgo.FetchMaxWait(20*time.Millisecond), kgo.SessionTimeout(patience),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) {
			select {
			case assigned <- struct{}{}:
			default:
			}
		}))
	member.PauseFetchTopics(topic)
	member.AddConsumeTopics(topic)
	select {
	case <-assigned:
	case <-limited(g.T).Done():
		g.Fatal("no assignment")
	}
	return member
}

func (g twoGroups) read(member *kgo.Client) {
	g.Helper()
	member.ResumeFetchTopics("orders")
	poll(g.T, member, 2)
}

func (g twoGroups) commit(member *kgo.Client) {
	g.Helper()
	equal(g.T, "commit", member.CommitRecords(limited(g.T), &kgo.Record{Topic: "orders", Offset: 1}), nil)
}

func (g twoGroups) want(skipped, undecided int) {
	g.Helper()
	report, doubted := g.Audit(), 0
	for _, d := range report.Undecided {
		doubted += d.Count
	}
	equal(g.T, "skipped and undecided in "+report.String(), []int{report.Skipped, doubted}, []int{skipped, undecided})
	equal(g.T, "passes", report.Err(audit.Skipped) == nil, skipped+undecided == 0)
}

func TestAuditOfGroupsThatShareAClientID(t *testing.T) {
	for name, story := range map[string]func(twoGroups){
		"one reads and the other commits": func(g twoGroups) {
			reader, skipper := g.join("a", "orders"), g.join("b", "orders")
			g.read(reader)
			g.commit(skipper)
			g.want(0, 2)
			g.commit(reader)
			g.want(2, 0)
		},
		"both read": func(g twoGroups) {
			a, b := g.join("a", "orders"), g.join("b", "orders")
			g.read(a)
			g.commit(a)
			g.want(0, 2)
			g.read(b)
			g.want(0, 0)
			g.commit(b)
			g.want(0, 0)
		},
		"the other has another topic": func(g twoGroups) {
			a, _ := g.join("a", "orders"), g.join("b", "payments")
			g.read(a)
			g.commit(a)
			g.want(0, 0)
		},
		"the other has left": func(g twoGroups) {
			a, b := g.join("a", "orders"), g.join("b", "orders")
			b.LeaveGroup()
			g.read(a)
			g.commit(a)
			g.want(0, 0)
		},
		"the other leaves after the fetch": func(g twoGroups) {
			reader, skipper := g.join("a", "orders"), g.join("b", "orders")
			g.read(reader)
			reader.Close()
			g.commit(skipper)
			g.want(0, 2)
		},
		"the other comes after the fetch": func(g twoGroups) {
			a := g.join("a", "orders")
			g.read(a)
			g.join("b", "orders")
			g.commit(a)
			g.want(0, 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := broker.Start(t, broker.Topic("orders"), broker.Topic("payments"))
			c.Seed("orders", "a", "b")
			story(twoGroups{t, c})
		})
	}
}
