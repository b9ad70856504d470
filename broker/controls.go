package broker

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// Run runs lines of steps, as in a script. Nothing runs if a line does not parse.
func (c *Cluster) Run(ctx context.Context, script string) error {
	return c.run(ctx, script, io.Discard)
}

// Output is [Cluster.Run] that returns what the steps print, up to the first that fails.
func (c *Cluster) Output(ctx context.Context, script string) (string, error) {
	var printed strings.Builder
	err := c.run(ctx, script, &printed)
	return printed.String(), err
}

func (c *Cluster) run(ctx context.Context, script string, out io.Writer) error {
	parsed, err := steps.ParseText("", script)
	if err == nil {
		err = c.runner.Run(ctx, parsed, out)
	}
	return c.checked(err)
}

func (c *Cluster) onBrokers(verb string, brokers []int32) error {
	words := make([]grammar.Token, len(brokers))
	for i, id := range brokers {
		words[i] = grammar.Word(steps.IDList([]int32{id}))
	}
	return c.do(verb, words...)
}

func partitionWord(topic string, partition int32) grammar.Token {
	return grammar.Word(grammar.PartitionName{Topic: topic, Index: partition})
}

// CreateTopic creates a topic, with the options of [Topic].
func (c *Cluster) CreateTopic(name string, options ...string) error {
	return c.do("topic", named(name, options)...)
}

// Set changes broker settings, each given as "key=value", that Kafka lets change while it runs.
func (c *Cluster) Set(brokerSettings ...string) error {
	return c.do("set", arguments(brokerSettings)...)
}

// SetTopic changes a topic's settings, each given as "key=value".
func (c *Cluster) SetTopic(topic string, topicSettings ...string) error {
	return c.do("set", named(topic, topicSettings)...)
}

// Seed appends values without a client, dealing them round the topic's partitions.
func (c *Cluster) Seed(topic string, values ...string) error {
	tokens := []grammar.Token{grammar.Word(topic)}
	for _, value := range values {
		tokens = append(tokens, grammar.Option("value", value))
	}
	return c.do("seed", tokens...)
}

// SeedFile appends the records of a file: JSON if its name ends in .jsonl, .ndjson or .json,
// a table if it ends in .csv, and otherwise a value to a line. To state a format, Run the step seed.
func (c *Cluster) SeedFile(topic, path string) error {
	return c.Run(context.Background(), grammar.Print("seed", grammar.Word(topic), grammar.Word(path)))
}

// Reset returns to the state after start-up, on the same ports. Clients are dropped, and consumers told to start
// again; faults, data and the audit are cleared. Hooks stay. For clients that are to carry on, use [Cluster.Clear].
func (c *Cluster) Reset() error { return c.do("reset") }

// Clear makes the cluster ready for another test while its clients carry on. It ends faults, brings back brokers,
// empties all topics but those to keep, and clears the audit. Topics, groups, schemas, settings and hooks stay, and
// offsets go on from where they were.
func (c *Cluster) Clear(keep ...string) error {
	if len(keep) == 0 {
		return c.do("clear")
	}
	return c.do("clear", grammar.Option("keep", strings.Join(keep, ",")))
}

// Stop shuts brokers down in a controlled way: their leaderships move first.
func (c *Cluster) Stop(brokers ...int32) error { return c.onBrokers("stop", brokers) }

// Kill ends brokers' processes. Their page caches survive, and they stay leaders until they are
// fenced, up to 9 s later.
//
// Like Stop, Start, Restart, Pause and Resume, it also takes [faults.Controller]. Without the controller reads and
// writes go on, but nobody is fenced, no ISR changes, and admin calls hang.
func (c *Cluster) Kill(brokers ...int32) error { return c.onBrokers("kill", brokers) }

// PowerLoss kills brokers, which lose every record that they had not flushed.
func (c *Cluster) PowerLoss(brokers ...int32) error { return c.onBrokers("powerloss", brokers) }

// Wipe kills brokers and empties their disks.
func (c *Cluster) Wipe(brokers ...int32) error { return c.onBrokers("wipe", brokers) }

// Start starts brokers at their old addresses, and returns at once. After a crash, a broker is
// refused until its old session has run out.
func (c *Cluster) Start(brokers ...int32) error { return c.onBrokers("start", brokers) }

// Pause freezes brokers' processes. Connections stay open, and requests wait.
func (c *Cluster) Pause(brokers ...int32) error { return c.onBrokers("pause", brokers) }

// Resume lets paused brokers run on.
func (c *Cluster) Resume(brokers ...int32) error { return c.onBrokers("resume", brokers) }

// FailDisk takes brokers' replicas offline until they restart.
func (c *Cluster) FailDisk(brokers ...int32) error { return c.onBrokers("fail-disk", brokers) }

// Readdress moves brokers to new ports while they run.
func (c *Cluster) Readdress(brokers ...int32) error { return c.onBrokers("readdress", brokers) }

// AddBroker starts an empty broker, and returns its id.
func (c *Cluster) AddBroker() (int32, error) {
	result, err := c.step(context.Background(), "add-broker")
	id, _ := result.(int32)
	return id, err
}

// RemoveBroker stops brokers for good. Replicas that were not reassigned first are gone.
func (c *Cluster) RemoveBroker(brokers ...int32) error { return c.onBrokers("remove-broker", brokers) }

// Flush writes brokers' page caches to disk, so that their records survive a power loss.
func (c *Cluster) Flush(brokers ...int32) error { return c.onBrokers("flush", brokers) }

// RollingRestart stops and starts each running broker in turn, once the one before is back in sync.
func (c *Cluster) RollingRestart() error { return c.do("rolling-restart") }

// Disconnect closes brokers' connections with clients, once.
func (c *Cluster) Disconnect(brokers ...int32) error { return c.onBrokers("disconnect", brokers) }

// Elect makes an in-sync replica the leader.
func (c *Cluster) Elect(topic string, partition, broker int32) error {
	return c.do("elect", partitionWord(topic, partition), grammar.Option("broker", broker))
}

// ElectUnclean makes any running replica the leader. The records that it lacks are lost.
func (c *Cluster) ElectUnclean(topic string, partition, broker int32) error {
	return c.do("elect", partitionWord(topic, partition), grammar.Option("broker", broker), grammar.Word("unclean"))
}

// Reassign moves a partition to other replicas. The old ones go once the new ones are in sync.
func (c *Cluster) Reassign(topic string, partition int32, replicas ...int32) error {
	return c.do("reassign", partitionWord(topic, partition), grammar.Option("replicas", steps.IDList(replicas)))
}

// Advance skips cluster time, running every event that falls due. It sees only the requests that
// have arrived, so wait for those first. Real clients do not live through skipped time.
func (c *Cluster) Advance(d time.Duration) error { return c.do("advance", grammar.Word(d)) }

// Settle advances until no leader, ISR, fencing or log end has changed for 20 s.
func (c *Cluster) Settle() error { return c.do("settle") }

// Sleep waits in real time, so that clients live through it. The end of ctx gives an error, but does
// not fail the test.
func (c *Cluster) Sleep(ctx context.Context, d time.Duration) error {
	return c.spend(ctx, "sleep", grammar.Word(d))
}
