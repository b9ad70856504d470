package registry

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/schema"
	"github.com/ksim/ksim/internal/serde"
)

// mostGlancedSchemas bounds what a Glance remembers, as any bytes can pass for an id.
const mostGlancedSchemas = 1000

// Glance implements serde.Codec.
func (s *store) Glance(topic, part string) serde.Glance {
	st, header := s.state.Load(), serde.IDHeader(part)
	known := map[string]*schema.Schema{} // by the beginning that names it
	return func(out, data []byte, headers []kmsg.Header) ([]byte, bool) {
		data = withNamingHeader(header, data, headers)
		length := namingLength(data)
		if length == 0 {
			return out, true
		}
		parsed, seen := known[string(data[:length])]
		if !seen {
			if v, _ := st.writerOf(topic+"-"+part, data); v != nil {
				parsed, _ = st.schemaOf(v) // one that does not parse decodes nothing
			}
			if len(known) < mostGlancedSchemas {
				known[string(data[:length])] = parsed
			}
		}
		if parsed == nil {
			return out, true
		}
		return parsed.AppendWords(append(out, data...), data[length:])
	}
}
