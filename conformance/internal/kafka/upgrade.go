package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// upgrade restarts a broker as another release. The controller goes first if that is newer than its own. With force,
// it is no error that the broker exits.
func (c *Cluster) upgrade(args []string) error {
	if len(args) < 2 {
		return errors.New("upgrade takes a broker and a version")
	}
	nodes, err := c.named(args[:1])
	if err != nil {
		return err
	}
	i := slices.IndexFunc(Releases, func(release string) bool { return strings.HasPrefix(release, args[1]) })
	if i < 0 {
		return fmt.Errorf("no Kafka release %q: choose from %v", args[1], Releases)
	}
	ctx := context.Background()
	lib, err := Jars(ctx, Releases[i])
	if err != nil {
		return err
	}
	if Releases[i] > c.newest {
		c.newest, nodes = Releases[i], append([]*node{c.controller}, nodes...)
	}
	for _, n := range nodes {
		if err := n.stop(); err != nil {
			return err
		}
		n.java = n.java.with(lib)
		err := c.start(ctx, []*node{n})
		if errors.Is(err, errExited) && slices.Contains(args, "force") {
			n.kill()
		} else if err != nil {
			return err
		}
	}
	return nil
}
