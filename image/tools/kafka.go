//go:build unix

package main

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	patience      = time.Minute
	longestAnswer = 64 << 20
)

// client asks the first of its brokers that answers, without TLS or SASL.
type client struct{ servers []string }

// connect parses a script's flags, with the one that all of them have.
func connect(flags *pflag.FlagSet, args []string) (c client, err error) {
	flags.StringSliceVarP(&c.servers, "bootstrap-server", "b", nil, "")
	if err := flags.Parse(args); err != nil {
		return c, fmt.Errorf("%w; for a health check, ksim ctl status serves on any cluster", err)
	}
	if len(c.servers) == 0 {
		return c, errors.New("--bootstrap-server is missing")
	}
	return c, nil
}

// ask takes a request of a version without tagged fields.
func ask[R kmsg.Response](c client, request kmsg.Request) (response R, err error) {
	response = request.ResponseKind().(R)
	for _, server := range c.servers {
		if _, address, named := strings.Cut(server, "://"); named {
			server = address
		}
		if err = exchange(server, request, response); err == nil {
			break
		}
	}
	return response, err
}

func exchange(address string, request kmsg.Request, response kmsg.Response) error {
	conn, err := net.DialTimeout("tcp", address, patience)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience)) // a connection on which that fails cannot be written to
	frame := kmsg.NewRequestFormatter(kmsg.FormatterClientID("image-tools")).AppendRequest(nil, request, 0)
	if _, err := conn.Write(frame); err != nil {
		return err
	}
	var header struct{ Size, Correlation uint32 }
	if err := binary.Read(conn, binary.BigEndian, &header); err != nil || header.Size-4 > longestAnswer {
		return fmt.Errorf("%s did not answer; if it asks for TLS or SASL, use ksim ctl status", address)
	}
	body := make([]byte, header.Size-4)
	if _, err := io.ReadFull(conn, body); err != nil {
		return err
	}
	return response.ReadFrom(body)
}

func (c client) metadata() (*kmsg.MetadataResponse, error) {
	return ask[*kmsg.MetadataResponse](c, &kmsg.MetadataRequest{Version: 8})
}

func apiVersions(args []string) error {
	c, err := connect(newFlags(), args)
	if err != nil {
		return err
	}
	metadata, err := c.metadata()
	if err != nil {
		return err
	}
	for _, broker := range metadata.Brokers {
		fmt.Printf("%s:%d (id: %d)\n", broker.Host, broker.Port, broker.NodeID)
	}
	versions, err := ask[*kmsg.ApiVersionsResponse](c, &kmsg.ApiVersionsRequest{})
	for _, api := range versions.ApiKeys {
		fmt.Printf("\t%s(%d): %d to %d\n", kmsg.NameForKey(api.ApiKey), api.ApiKey, api.MinVersion, api.MaxVersion)
	}
	return cmp.Or(err, kerr.ErrorForCode(versions.ErrorCode))
}

func cluster(args []string) error {
	flags := newFlags()
	c, err := connect(flags, args)
	if err != nil || flags.Arg(0) != "cluster-id" {
		return cmp.Or(err, errors.New("it has only the command cluster-id"))
	}
	metadata, err := c.metadata()
	if err == nil && metadata.ClusterID != nil {
		fmt.Println("Cluster ID:", *metadata.ClusterID)
	}
	return err
}

func topics(args []string) error {
	flags, topic := newFlags(), kmsg.NewCreateTopicsRequestTopic()
	list, describe := flags.Bool("list", false, ""), flags.Bool("describe", false, "")
	create, unlessThere := flags.Bool("create", false, ""), flags.Bool("if-not-exists", false, "")
	settings := flags.StringArray("config", nil, "")
	flags.StringVar(&topic.Topic, "topic", "", "")
	flags.Int32Var(&topic.NumPartitions, "partitions", -1, "")
	flags.Int16Var(&topic.ReplicationFactor, "replication-factor", -1, "")
	c, err := connect(flags, args)
	switch {
	case err != nil:
		return err
	case *list || *describe:
		return c.printTopics(topic.Topic, *describe)
	case !*create:
		return errors.New("it has only --list, --describe and --create")
	}
	for _, setting := range *settings {
		name, value, _ := strings.Cut(setting, "=")
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	if err := c.create(topic); !*unlessThere || !errors.Is(err, kerr.TopicAlreadyExists) {
		return err
	}
	return nil
}

func (c client) printTopics(only string, describe bool) error {
	metadata, err := c.metadata()
	if err != nil {
		return err
	}
	found := slices.DeleteFunc(metadata.Topics, func(t kmsg.MetadataResponseTopic) bool {
		return only != "" && *t.Topic != only
	})
	if describe && only != "" && len(found) == 0 {
		return fmt.Errorf("there is no topic %s", only)
	}
	for _, t := range found {
		if !describe {
			fmt.Println(*t.Topic)
			continue
		}
		for _, p := range t.Partitions {
			fmt.Printf("Topic: %s\tPartition: %d\tLeader: %d\tReplicas: %v\tIsr: %v\n",
				*t.Topic, p.Partition, p.Leader, p.Replicas, p.ISR)
		}
	}
	return nil
}

func (c client) create(topic kmsg.CreateTopicsRequestTopic) error {
	response, err := ask[*kmsg.CreateTopicsResponse](c, &kmsg.CreateTopicsRequest{
		Version: 4, Topics: []kmsg.CreateTopicsRequestTopic{topic}, TimeoutMillis: int32(patience.Milliseconds() / 2),
	})
	for _, t := range response.Topics {
		if err := kerr.ErrorForCode(t.ErrorCode); err != nil {
			return fmt.Errorf("%w %s", err, *cmp.Or(t.ErrorMessage, new("")))
		}
		fmt.Printf("Created topic %s.\n", t.Topic)
	}
	return err
}
