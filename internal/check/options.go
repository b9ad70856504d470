// Package check looks for the fault under which a user's service loses or repeats its work. Each of its
// runs is a script, so the one that fails is also the replay.
package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/seed"
	"github.com/ksim/ksim/internal/server"
	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/schemaargs"
)

const (
	// DefaultBudget bounds the planned trials. No combinations follow them.
	DefaultBudget = 5 * time.Minute
	// MaxInputs limits the records of all inputs together.
	MaxInputs = 10_000
	// MaxParallel limits how many trials run at once.
	MaxParallel = 64
)

// Options say what to check.
type Options struct {
	// Cluster is the arguments of the cluster step, and SetUp the steps that follow it.
	Cluster []grammar.Token
	SetUp   []*steps.Step
	// Registry is where each cluster serves its schema registry. Without it, only a schema step starts one.
	Registry string
	// Security and TLSClients add to each cluster what no script can.
	Security   server.Security
	TLSClients []string

	// Command runs in Dir, which starts from the folder of the script, ScriptPath.
	Command         []string
	Dir, ScriptPath string
	Effects, Reset  string
	// Callbacks stand in for commands.
	Callbacks service.Options

	inputs []*steps.Step
	// from is the snapshot that each cluster starts from, or nil.
	from *core.Snapshot

	Once, Ordered, Ignore []string
	DeadLetter            string

	// Budget and Parallel are chosen if they are 0.
	Budget   time.Duration
	Parallel int
	Timeline bool
	// Progress, if set, is told what is going on, in a few words.
	Progress func(string)
}

var inputOption = regexp.MustCompile(` (format|value-schema|key-schema)=`)

// AddInput reads a seed file for a topic. Its path may be followed by the options of its format and its schemas.
func (o *Options) AddInput(topic, path string) error {
	var format []grammar.Token
	if at := inputOption.FindStringIndex(path); at != nil {
		i := at[0]
		var err error
		if format, err = grammar.Tokenize(path[i:]); err != nil {
			return err
		}
		path = strings.TrimRight(path[:i], " ")
	}
	if slices.ContainsFunc(format, func(t grammar.Token) bool { return t.Key == "partition" }) {
		return errors.New("an input takes no partition=; its topic gets the partitions that its records name")
	}
	file := []grammar.Token{grammar.Word(topic), grammar.Option("file", path)}
	step, err := steps.NewIn("", "input", append(file, format...)...)
	o.inputs = append(o.inputs, step)
	return err
}

// StartFrom has each cluster start from a snapshot that was read from a path. It must follow PlaceScript.
func (o *Options) StartFrom(snapshot *core.Snapshot, path string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(o.Dir, path)
	}
	o.from, o.Cluster = snapshot, slices.Insert(o.Cluster, 0, grammar.Option("from", filepath.ToSlash(path)))
}

// PlaceScript makes the service run in the working folder, if the script is to be saved at a path.
// One that is saved inside that folder can move with it.
func (o *Options) PlaceScript(path string) error {
	if path == "" {
		return nil
	}
	working, err := os.Getwd()
	if err != nil {
		return err
	}
	o.ScriptPath, o.Dir = path, working
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil || !filepath.IsLocal(folder) || folder != filepath.Dir(path) {
		return nil // the absolute path serves
	}
	if o.Dir, err = filepath.Rel(folder, "."); o.Dir == "." {
		o.Dir = ""
	}
	return err
}

func (o *Options) hasEffects() bool { return o.Effects != "" || o.Callbacks.Effects != nil }
func (o *Options) hasReset() bool   { return o.Reset != "" || o.Callbacks.Reset != nil }

func (o *Options) validate() error {
	switch {
	case len(o.Command) == 0:
		return errors.New("no service is given")
	case len(o.inputs) == 0 && !o.hasEffects():
		return errors.New("give the service an input with --input TOPIC=FILE or, if it only produces, print what it " +
			"has sent with --effects")
	case len(o.inputs) == 0 && (len(o.Ordered) > 0 || o.DeadLetter != ""):
		return errors.New("--ordered and --dead-letter need an --input")
	case slices.Contains(slices.Concat(o.Once, o.Ordered), outputs.Effects) && !o.hasEffects():
		return errors.New("effects is named, but there is no --effects command that prints them")
	case o.Budget < 0:
		return errors.New("--budget must be above zero")
	case o.Parallel < 0 || o.Parallel > MaxParallel:
		return fmt.Errorf("--parallel must be from 1 to %d", MaxParallel)
	case o.Parallel > 1 && o.hasReset():
		return errors.New("with --reset, trials share their state and must run in turn; leave out --parallel")
	case o.Parallel > 1 && o.sharesRegistryPort():
		return errors.New("trials whose registry has a fixed port must run in turn; leave out --parallel, or give " +
			"--registry 0")
	}
	return nil
}

// stream is the records of one input topic, each as an input step.
type stream struct {
	topic   string
	lines   []string
	entries []entry
	// partitions is how many its records need.
	partitions int32
}

// streams puts the largest input last. The others are fed whole before it, as the tables of a join must be.
func (o *Options) streams() ([]stream, error) {
	var all []stream
	total := 0
	for _, step := range o.inputs {
		arguments := grammar.NewArgs(step.Arguments())
		topic, encoding := arguments.Word(""), schemaargs.TakeEncoding(arguments)
		i := slices.IndexFunc(all, func(s stream) bool { return s.topic == topic })
		if i < 0 {
			i, all = len(all), append(all, stream{topic: topic})
		}
		if total += len(arguments.Options()); total > MaxInputs {
			return nil, fmt.Errorf("the inputs have more than %d records; a few dozen are enough", MaxInputs)
		}
		for _, record := range arguments.Options() {
			all[i].add(record, encoding)
		}
	}
	slices.SortStableFunc(all, func(a, b stream) int { return len(a.lines) - len(b.lines) })
	return all, nil
}

// add spells a record as plainly as it can.
func (s *stream) add(record grammar.Token, encoding []grammar.Token) {
	e := entry{seed.Record{Value: []byte(record.Value)}, encoding}
	tokens := []grammar.Token{grammar.Word(s.topic), record}
	if r, err := seed.ParseJSON(record.Value); err == nil && record.Key == "record" {
		if e.Record = r; r.Partition != nil {
			s.partitions = max(s.partitions, *r.Partition+1)
		} else if r.Value != nil && r.Headers == nil && r.Timestamp == nil {
			if tokens = tokens[:1]; r.Key != nil {
				tokens = append(tokens, grammar.Option("key", string(r.Key)))
			}
			tokens = append(tokens, grammar.Option("value", string(r.Value)))
		}
	}
	s.lines, s.entries = append(s.lines, grammar.Print("input", tokens...)), append(s.entries, e)
}

// setUp returns the first lines of every script, with the topics that the check itself needs. It adds to the streams'
// lines the schemas that those have registered for them.
func (o *Options) setUp(ctx context.Context, streams []stream) ([]string, error) {
	cluster := slices.Clone(o.Cluster)
	// A member of these groups learns of a rebalance by its next heartbeat, and the broker says when that is.
	for _, kind := range []string{"consumer", "streams", "share"} {
		heartbeat := "group." + kind + ".heartbeat.interval.ms"
		if !slices.ContainsFunc(cluster, func(t grammar.Token) bool { return strings.HasSuffix(t.Key, heartbeat) }) {
			cluster = append(cluster, grammar.Option(heartbeat, 500))
		}
	}
	if o.Registry != "" {
		cluster = append(cluster, grammar.Option("registry", o.Registry))
	}
	lines := []string{grammar.Print("cluster", cluster...)}
	for _, step := range o.SetUp {
		lines = append(lines, step.String())
	}
	script, err := steps.ParseFrom(o.from, "", strings.Join(lines, "\n"))
	if err != nil {
		return nil, withoutLine(err)
	}
	host, err := script.RunOffline(ctx, io.Discard)
	if err != nil {
		return nil, withoutLine(err)
	}
	for i := range streams {
		if err := streams[i].encode(host.Cluster.Codec()); err != nil {
			return nil, err
		}
	}
	if o.DeadLetter != "" && !slices.ContainsFunc(streams, func(s stream) bool { return s.topic == o.DeadLetter }) {
		streams = append(slices.Clone(streams), stream{topic: o.DeadLetter})
	}
	most, partitions := int32(0), int32(1)
	if first := host.Cluster.BrokerIDs()[0]; host.Cluster.Accepts(first) {
		partitions = int32(host.Cluster.BrokerSetting(first, "num.partitions").Int())
	}
	for _, s := range streams {
		tokens := []grammar.Token{grammar.Word(s.topic)}
		if topic := host.Cluster.Metadata().Topic(s.topic); topic != nil {
			most = max(most, int32(len(topic.Partitions)))
			continue
		}
		if len(s.lines) == 0 { // a dead letter often goes to the partition that it came from
			s.partitions = most
		}
		if most = max(most, s.partitions); s.partitions > partitions {
			tokens = append(tokens, grammar.Option("partitions", s.partitions))
		}
		lines = append(lines, grammar.Print("topic", tokens...))
	}
	return lines, nil
}

// withoutLine drops the number of a line that the user has not written.
func withoutLine(err error) error {
	if line, ok := errors.AsType[*steps.LineError](err); ok {
		line.Line = 0
	}
	return err
}
