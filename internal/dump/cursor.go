package dump

import (
	"fmt"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/serde"
)

// cursor is how far a dump has come in its topic. The methods that take a cluster run under its lock.
type cursor struct {
	*Query
	// cluster and topicID tell when a reset or a deletion has put another topic under the name.
	cluster    *core.Cluster
	topicID    [16]byte
	partitions map[int32]core.Cursor
	unread     []partitionReading
	withheld   []string
	codec      serde.Codec
}

type partitionReading struct {
	index int32
	core.Reading
}

// MissingError says that a topic or a partition does not exist.
type MissingError struct{ error }

// start reads what is there, and returns a notice.
func (c *cursor) start(cluster *core.Cluster) (notice string, err error) {
	var notices []string
	c.partitions = map[int32]core.Cursor{}
	for index, offset := range c.From {
		c.partitions[index] = core.Cursor{Offset: offset}
	}
	if err := cluster.CheckPartition(c.Topic, max(c.Partition, 0)); err != nil && c.Wait == 0 {
		return "", MissingError{err}
	} else if err != nil {
		notices = append(notices, "waiting, as "+err.Error())
	}
	if c.advance(cluster); c.FromEnd {
		c.unread = nil
	}
	if c.Decode && cluster.Codec() == serde.Codec(serde.None{}) {
		notices = append(notices, "nothing is decoded, as "+serde.ErrNoRegistry.Error())
	}
	if len(c.withheld) > 0 && c.Wait == 0 {
		notices = append(notices, "an open transaction holds back later records of "+strings.Join(c.withheld, ", "))
	}
	return strings.Join(notices, "; "), nil
}

// advance reads on, and reports whether there is anything to write.
func (c *cursor) advance(cluster *core.Cluster) bool {
	topic := cluster.Metadata().Topic(c.Topic)
	if topic == nil {
		return false
	}
	if c.cluster != nil && (c.cluster != cluster || c.topicID != topic.ID) {
		clear(c.partitions)
	}
	c.cluster, c.topicID, c.withheld, c.codec = cluster, topic.ID, nil, cluster.Codec()
	for index := range int32(len(topic.Partitions)) {
		if c.Partition != AllPartitions && c.Partition != index {
			continue
		}
		reading, _ := cluster.ReadFrom(c.Topic, index, c.partitions[index], !c.Uncommitted) // it exists
		if c.partitions[index] = reading.Next; len(reading.Batches) > 0 {
			c.unread = append(c.unread, partitionReading{index, reading})
		}
		if reading.Withheld && c.Wait == 0 && len(c.withheld) < mostWithheld {
			c.withheld = append(c.withheld, fmt.Sprintf("%s/%d", c.Topic, index))
		}
	}
	return len(c.unread) > 0
}

// mostWithheld limits the partitions that a notice names.
const mostWithheld = 10

func (c *cursor) takeUnread() []partitionReading {
	unread := c.unread
	c.unread = nil
	return unread
}
