package serde

import "fmt"

// Registry is the registry of one cluster. Apart from those of Codec, its methods need the cluster's lock.
type Registry interface {
	Codec
	// CatchUp reads what is new in its topic.
	CatchUp()
	// Register calls done once, at once or when the topic has answered.
	Register(r Registration, done func(Version, error))
	// Describe tells of a subject, which need not exist.
	Describe(subject string) Subject
}

// Registration sets a subject's compatibility level if it has one, and then registers its text if it has one.
type Registration struct {
	Subject, Compatibility string
	// Format is AVRO, PROTOBUF or JSON.
	Format, Text string
	References   []Reference
	Normalize    bool
}

// Reference is a name in a schema, and the version that it stands for. The version -1 is the latest.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

// Version is one that a subject has.
type Version struct {
	Subject string `json:"subject"`
	Version int32  `json:"version"`
	ID      int32  `json:"id"`
}

// Subject is what steps can check of one. Latest and Format are empty if it has no live version.
type Subject struct {
	Versions, Deleted   []int32
	Latest              Version
	Format              string
	Compatibility, Mode string
}

// Error is a refusal as the registry's API words it.
type Error struct {
	// Code begins with the HTTP status, as 40401 does with 404.
	Code    int    `json:"error_code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (error %d)", e.Message, e.Code) }

// Status returns the HTTP status.
func (e *Error) Status() int {
	if e.Code >= 10000 {
		return e.Code / 100
	}
	return e.Code
}
