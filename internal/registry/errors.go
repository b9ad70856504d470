package registry

import (
	"errors"
	"fmt"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/registrylink"
	"github.com/ksim/ksim/internal/serde"
)

// The error codes of the API, apart from those that are a plain HTTP status.
const (
	subjectNotFound       = 40401
	versionNotFound       = 40402
	schemaNotFound        = 40403
	subjectSoftDeleted    = 40404
	subjectNotSoftDeleted = 40405
	versionSoftDeleted    = 40406
	versionNotSoftDeleted = 40407
	noOwnConfig           = 40408
	noOwnMode             = 40409
	incompatibleSchema    = 40901
	invalidSchema         = 42201
	invalidVersion        = 42202
	invalidLevel          = 42203
	invalidMode           = 42204
	notPermitted          = 42205
	referenceExists       = 42206
	invalidSubject        = 42208
	schemaTooLarge        = 42209
	contextNotEmpty       = 42211
	storeFailed           = 50001
	storeTimedOut         = 50002
)

func refuse(errorCode int, format string, args ...any) error {
	return &serde.Error{Code: errorCode, Message: fmt.Sprintf(format, args...)}
}

func hasCode(err error, errorCode int) bool {
	refusal, ok := errors.AsType[*serde.Error](err)
	return ok && refusal.Code == errorCode
}

func noSubject(subject string) error {
	return refuse(subjectNotFound, "Subject '%.300s' not found.", subject)
}

var errTimedOut = refuse(storeTimedOut, "The write to %s timed out, and may yet take effect", registrylink.Topic)

// writeFailure words what the topic has answered.
func writeFailure(refusal *code.Error) error {
	switch {
	case refusal == nil:
		return nil
	case refusal.Code == code.RequestTimedOut:
		return errTimedOut
	case refusal.Code == code.MessageTooLarge:
		return refuse(schemaTooLarge, "The schema is too large for max.message.bytes of %s", registrylink.Topic)
	}
	return refuse(storeFailed, "The write to %s failed with %s", registrylink.Topic, code.Name(refusal.Code))
}
