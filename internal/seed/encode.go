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
	r.Key, r.Value, err = encoding.Apply(codec, r.Key, r.Value)
	r.KeyDecoded, r.ValueDecoded = false, false
	return err
}
