package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const startTimeout = 5 * time.Minute

// Step does one line of a ksim script to the cluster:
//
//	kill, stop, powerloss, wipe, flush, start, pause, resume, stall, unstall, isolate BROKER...|all
//	fill-disk BROKER...|all
//	corrupt TOPIC/P OFFSET broker=BROKER
//	kill, stop, start, pause, resume controller
//	upgrade BROKER VERSION [force]
//	heal
//	advance, sleep DURATION
//
// Both advance and sleep wait in real time. stop returns when the broker has exited, and start when it serves,
// unless it is isolated. With a full disk, fill-disk and start return when the broker has ended by itself.
func (c *Cluster) Step(line string) error {
	words := strings.Fields(line)
	if len(words) == 0 {
		return nil
	}
	if err := c.step(words[0], words[1:]); err != nil {
		return fmt.Errorf("%s: %w", line, err)
	}
	return nil
}

func (c *Cluster) step(verb string, args []string) error {
	switch verb {
	case "heal":
		if len(args) > 0 {
			return errors.New("heal takes no arguments")
		}
		c.network.heal()
		return c.freeDisks()
	case "corrupt":
		return c.corrupt(args)
	case "upgrade":
		return c.upgrade(args)
	case "advance", "sleep":
		d, err := time.ParseDuration(strings.Join(args, " "))
		time.Sleep(d)
		return err
	}
	brokers, err := c.named(args)
	if err != nil {
		return err
	}
	if verb == "start" {
		return c.start(context.Background(), brokers)
	}
	for _, n := range brokers {
		if err := c.fail(verb, n); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) named(args []string) (brokers []*node, err error) {
	if len(args) == 0 {
		return nil, errors.New("no broker named")
	}
	if len(args) == 1 && args[0] == "all" {
		return c.brokers, nil
	}
	if len(args) == 1 && args[0] == "controller" {
		return []*node{c.controller}, nil
	}
	for _, arg := range args {
		id, err := strconv.Atoi(arg)
		if err != nil || id < 1 || id > len(c.brokers) {
			return nil, fmt.Errorf("no broker %q", arg)
		}
		brokers = append(brokers, c.brokers[id-1])
	}
	return brokers, nil
}

func (c *Cluster) fail(verb string, n *node) error {
	switch verb {
	case "stall", "unstall":
		c.network.stall(n.id, verb == "stall")
	case "isolate":
		c.network.isolate(n.id)
	case "kill":
		n.kill()
	case "pause":
		return n.signal(syscall.SIGSTOP)
	case "resume":
		return n.signal(syscall.SIGCONT)
	case "stop":
		return n.stop()
	case "powerloss":
		return n.losePower()
	case "flush":
		return n.flush()
	case "fill-disk":
		return n.fillDisk()
	case "wipe":
		return n.wipe()
	default:
		return errors.New("this step cannot be done to real Kafka")
	}
	return nil
}

func (c *Cluster) start(ctx context.Context, nodes []*node) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, n := range nodes {
		if err := n.start(); err != nil {
			return err
		}
	}
	for _, n := range nodes {
		if c.network.isIsolated(n.id) {
			continue
		}
		if n.full {
			if err := n.awaitHalt(); err != nil {
				return err
			}
			continue
		}
		if err := n.awaitServing(ctx); err != nil {
			return err
		}
	}
	return nil
}
