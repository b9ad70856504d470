package protocol

import "flag"

var (
	update           = flag.Bool("update", false, "write docs/fidelity.md")
	bootstrap        = flag.String("bootstrap", "", "record the selected cases on this running Kafka, given as the addresses of brokers 1, 2 and 3")
	securedBootstrap = flag.String("secured-bootstrap", "", "the same, for the cases that need a secured cluster")
	round            = flag.Int("round", 0, "with -bootstrap, a number up to 63 that this cluster has not seen, which gives the cases new names")
)
