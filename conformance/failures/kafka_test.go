//go:build kafka

package failures

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/kafka"
)

// liveKafka is a real cluster, which one experiment after another uses.
type liveKafka struct {
	cluster *kafka.Cluster
	release string
	timing  timing
	// started is when a broker last came up.
	started time.Time
	// upgraded says that it is no longer of one release.
	upgraded bool
}

// firstCheckpoint is when Kafka 3.6 first saves its log starts, which no setting changes. An experiment waits
// until that is over.
const firstCheckpoint = 30 * time.Second

// kafkaSettings concern what ksim does not have.
var kafkaSettings = []string{
	// These save CPU: an idle controller writes nothing, and an isolated broker does not spin in search of another.
	"metadata.max.idle.interval.ms=0",
	"controller.quorum.fetch.timeout.ms=600000",
	// Kafka saves at once how far it has synced each log, which a power loss goes by.
	fmt.Sprint("log.flush.offset.checkpoint.interval.ms=", checkpointInterval.Milliseconds()),
	"log.initial.task.delay.ms=0",
}

// run starts a cluster unless the last experiment has left one that fits.
func (k *liveKafka) run(t *testing.T, release string, timing timing, experiment func(*lab)) (transcript string) {
	if k.cluster == nil || k.release != release || k.timing != timing {
		k.close()
		cluster, err := kafka.Config{
			Version: release, Settings: slices.Concat(timing.settings(), kafkaSettings), SmallDisks: *smallDisks,
		}.New(context.Background())
		if err != nil {
			t.Fatal(err)
		}
		*k = liveKafka{cluster: cluster, release: release, timing: timing, started: time.Now()}
	}
	if release < "3.9" {
		time.Sleep(time.Until(k.started.Add(firstCheckpoint)))
	}
	clean := false
	defer func() {
		if !clean {
			k.close()
		}
	}()
	l := newLab(t, k, release, timing)
	transcript = l.run(experiment)
	if !k.upgraded {
		l.clear()
		clean = true
	}
	return transcript
}

func (k *liveKafka) close() {
	if k.cluster != nil {
		k.cluster.Close()
		k.cluster = nil
	}
}

// clear leaves three healthy brokers without topics.
func (l *lab) clear() {
	for _, line := range l.brokers.repairs() {
		l.fail(line)
	}
	request := &kmsg.DeleteTopicsRequest{Version: 5, TimeoutMillis: adminTimeoutMillis}
	for _, group := range byTopic(l.partitions) {
		request.TopicNames = append(request.TopicNames, group[0].topic)
	}
	administer[*kmsg.DeleteTopicsResponse](l, request)
	l.configure("min.insync.replicas=1")
	if !l.until(settleLimit, func() bool { v, agreed := l.agreedView(); return agreed && len(v) == 0 }) {
		l.t.Fatal("the topics were not deleted")
	}
	l.settle(time.Now())
}

func (k *liveKafka) dial(broker int32) (net.Conn, error) {
	return net.Dial("tcp", k.cluster.Addrs()[broker-1])
}

func (k *liveKafka) step(line string) error {
	if strings.HasPrefix(line, "powerloss ") {
		time.Sleep(3 * checkpointInterval)
	}
	k.upgraded = k.upgraded || strings.HasPrefix(line, "upgrade ")
	err := k.cluster.Step(line)
	if strings.HasPrefix(line, "start ") {
		k.started = time.Now()
	}
	return err
}

func (*liveKafka) failsRequests() bool { return false }

func (k *liveKafka) stored(p partition, broker int32) (records []record) {
	folder := filepath.Join(k.cluster.LogDir(int(broker)), fmt.Sprint(p.topic, "-", p.index))
	for _, segment := range must(filepath.Glob(filepath.Join(folder, "*.log"))) {
		records = append(records, decode(must(os.ReadFile(segment)))...)
	}
	return records
}
