module github.com/ksim/ksim/conformance/bugs/kafka-go-423

go 1.26.0

require github.com/segmentio/kafka-go v0.4.27

require (
	github.com/golang/snappy v0.0.1 // indirect
	github.com/klauspost/compress v1.9.8 // indirect
	github.com/pierrec/lz4 v2.6.0+incompatible // indirect
)
