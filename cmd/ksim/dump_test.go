package main

import (
	"strings"
	"testing"
)

func TestDumpPrintsWhatSeedReads(t *testing.T) {
	s := startServe(t, "--topic", "orders:2", "--topic", "copy:2")
	s.ctl(0, "seed orders partition=1 "+tempFile(t, "orders.csv", "key,value,timestamp\nk,tea,5\n"))
	dump := func(status int, args string, parts ...string) string {
		return wantExit(t, status, append([]string{"dump", "--control", s.Control}, strings.Fields(args)...), parts...)
	}
	const line = `","partition":1,"offset":0,"timestamp":5,"key":"k","value":"tea"}` + "\n"
	path := tempFile(t, "dump.txt", dump(0, "orders/1 --follow --count 1", `{"topic":"orders`+line))
	s.ctl(0, "seed copy format=json "+path)
	dump(1, "copy --count 2 --wait 1ms", `{"topic":"copy`+line, "only 1 of 2")
	s.ctl(0, "seed copy "+path, "look like a dump")
	dump(2, "orders/x", "partition takes")
}

func TestAnInputOfCheckTakesAFormat(t *testing.T) {
	path := tempFile(t, "my orders.txt", "CreateTime:5\tk\ttea\nCreateTime:6\tmilk\n")
	check := func(input, want string) { wantExit(t, 2, []string{"check", "--input", input, "--", ownPath(t)}, want) }
	check("orders="+path, "probably with format=console print=timestamp,key")
	check("orders="+path+" format=console print=timestamp,key", "my orders.txt:2: the line has no key")
}
