// Package protocol runs one suite of cases on ksim, Apache Kafka and kfake. Kafka's answers are in
// testdata, and docs/fidelity.md has the method and the results.
//
//	go test ./protocol                                       # ksim against the recordings
//	go test ./protocol -tags kafka -run Record -timeout 30m  # record again; needs Java and Maven
//	go test ./protocol -tags kafka -run Record/4.4/fetch/    # record some cases on one release
//	go test ./protocol -tags kfake -run Kfake                # write down how kfake does
//	go test ./protocol -update                               # write docs/fidelity.md
//
// To add a case, call add from an init function of any test file here, and record it on every release.
package protocol
