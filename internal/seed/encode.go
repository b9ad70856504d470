package seed

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/serde"
)

// Encode returns the records with their keys and values in the registry's wire format, where the encoding says so.
func Encode(records []Record, encoding serde.Encoding, codec serde.Codec) ([]Record, error) {
	encoded := slices.Clone(records)
	for i := range encoded {
		if err := encoded[i].Encode(encoding, codec); err != nil {
			return nil, fmt.Errorf("record %d: %w", i+1, err)
		}
	}
	return encoded, nil
}

// Encode does that for one record.
func (r *Record) Encode(encoding serde.Encoding, codec serde.Codec) (err error) {
	if r.KeyDecoded && encoding.Key == nil || r.ValueDecoded && encoding.Value == nil {
		return errors.New("it was decoded with its schema, and its bytes are gone; encode it again with " +
			"value-schema=SUBJECT or key-schema=SUBJECT, or dump it without decoding")
	}
	// Deserializers would go by such a header, and not by the id in front of the payload.
	r.Headers = slices.DeleteFunc(slices.Clone(r.Headers), func(h kmsg.Header) bool {
		return encoding.Key != nil && h.Key == serde.IDHeader("key") ||
			encoding.Value != nil && h.Key == serde.IDHeader("value")
	})
	if encoding.Key, err = withMessage(encoding.Key, r.KeyMessage, "key"); err != nil {
		return err
	}
	if encoding.Value, err = withMessage(encoding.Value, r.ValueMessage, "value"); err != nil {
		return err
	}
	r.Key, r.Value, err = encoding.Apply(codec, r.Key, r.Value)
	r.KeyDecoded, r.ValueDecoded, r.KeyMessage, r.ValueMessage = false, false, "", ""
	return err
}

func withMessage(choice *serde.Choice, message, part string) (*serde.Choice, error) {
	switch {
	case message == "":
		return choice, nil
	case choice == nil:
		return nil, fmt.Errorf("%s_message needs %[1]s-schema=SUBJECT", part)
	}
	return &serde.Choice{Subject: choice.Subject, Version: choice.Version, Message: message}, nil
}
