package kafka

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// network carries all traffic between nodes, which advertise its proxies. Clients bypass it.
type network struct {
	mu        sync.Mutex
	stalled   map[int]bool
	isolated  map[int]bool
	links     map[*link]bool
	listeners []net.Listener
}

// link is one proxied connection. A held link is accepted and never answered.
type link struct {
	from, to      int
	fetcher, held bool
	conn          net.Conn
}

func newNetwork() *network {
	return &network{stalled: map[int]bool{}, isolated: map[int]bool{}, links: map[*link]bool{}}
}

func (n *network) stall(id int, on bool) { n.change(func() { n.stalled[id] = on }) }
func (n *network) isolate(id int)        { n.change(func() { n.isolated[id] = true }) }
func (n *network) heal()                 { n.change(func() { clear(n.stalled); clear(n.isolated) }) }

func (n *network) isIsolated(id int) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.isolated[id]
}

func (n *network) blocks(l *link) bool {
	return l.from != l.to && (n.isolated[l.from] || n.isolated[l.to] || l.fetcher && n.stalled[l.from])
}

// change applies edit, then closes each link whose fate it changed: a fetch that was parked
// before a stall must not deliver records appended after it.
func (n *network) change(edit func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	edit()
	for l := range n.links {
		if n.blocks(l) != l.held {
			l.conn.Close()
		}
	}
}

// proxy returns an address that leads to node id at target.
func (n *network) proxy(id int, target string) (string, error) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	n.listeners = append(n.listeners, ln)
	go func() {
		for {
			conn, err := ln.Accept()
			if err != nil {
				return
			}
			go n.carry(conn, id, target)
		}
	}()
	return ln.Addr().String(), nil
}

// close stops accepting. Links end with the nodes that opened them.
func (n *network) close() {
	for _, ln := range n.listeners {
		ln.Close()
	}
}

// Every internal client id holds its node's id: "2", "raft-client-2", "broker-2-fetcher-0".
var nodeInClientID = regexp.MustCompile(`\d+`)

func (n *network) carry(conn net.Conn, to int, target string) {
	defer conn.Close()
	var seen bytes.Buffer
	client, err := readClientID(io.TeeReader(conn, &seen))
	if err != nil {
		return
	}
	from, _ := strconv.Atoi(nodeInClientID.FindString(client))
	l := &link{from: from, to: to, fetcher: strings.Contains(client, "fetcher"), conn: conn}
	n.change(func() { l.held, n.links[l] = n.blocks(l), true })
	defer n.change(func() { delete(n.links, l) })
	if l.held {
		_, _ = io.Copy(io.Discard, conn)
		return
	}
	peer, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go relay(conn, peer)
	relay(peer, io.MultiReader(&seen, conn))
}

// relay copies until either side ends, for whatever reason.
func relay(to net.Conn, from io.Reader) {
	_, _ = io.Copy(to, from)
	to.Close()
}

func readClientID(r io.Reader) (string, error) {
	var header struct {
		Size         int32
		Key, Version int16
		Correlation  int32
		Length       int16
	}
	if err := binary.Read(r, binary.BigEndian, &header); err != nil {
		return "", err
	}
	id := make([]byte, max(0, header.Length))
	_, err := io.ReadFull(r, id)
	return string(id), err
}
