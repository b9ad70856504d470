// Package differential searches for requests that ksim and Apache Kafka answer differently. It needs
// Java, so it is behind a build tag:
//
//	go test -tags differential -v -timeout 0 ./differential -duration 10m
//
// docs/fidelity.md describes the method.
package differential
