package protobuf

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/sourcecontextpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/typepb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// compiledIn returns a file of google/protobuf. The global registry would also have those of the user's own program.
func compiledIn(path string) protoreflect.FileDescriptor {
	for _, file := range []protoreflect.FileDescriptor{
		anypb.File_google_protobuf_any_proto,
		apipb.File_google_protobuf_api_proto,
		descriptorpb.File_google_protobuf_descriptor_proto,
		durationpb.File_google_protobuf_duration_proto,
		emptypb.File_google_protobuf_empty_proto,
		fieldmaskpb.File_google_protobuf_field_mask_proto,
		sourcecontextpb.File_google_protobuf_source_context_proto,
		structpb.File_google_protobuf_struct_proto,
		timestamppb.File_google_protobuf_timestamp_proto,
		typepb.File_google_protobuf_type_proto,
		wrapperspb.File_google_protobuf_wrappers_proto,
	} {
		if file.Path() == path {
			return file
		}
	}
	return nil
}

// builtIn returns a text with the names, types and numbers of another file that serializers send no reference for.
func builtIn(path string) (text string, known bool) {
	switch path {
	case "google/type/calendar_period.proto":
		text = enumOf("CalendarPeriod", "CALENDAR_PERIOD_UNSPECIFIED DAY WEEK FORTNIGHT MONTH QUARTER HALF YEAR")
	case "google/type/color.proto":
		text = `import "google/protobuf/wrappers.proto";` +
			messageOf("Color", "float red green blue", "google.protobuf.FloatValue alpha")
	case "google/type/date.proto":
		text = messageOf("Date", "int32 year month day")
	case "google/type/datetime.proto":
		text = `import "google/protobuf/duration.proto";
			message DateTime {` + fieldsOf("int32 year month day hours minutes seconds nanos") + `
				oneof time_offset { google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; }
			}` + messageOf("TimeZone", "string id version")
	case "google/type/dayofweek.proto":
		text = enumOf("DayOfWeek", "DAY_OF_WEEK_UNSPECIFIED MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY")
	case "google/type/decimal.proto":
		text = messageOf("Decimal", "string value")
	case "google/type/expr.proto":
		text = messageOf("Expr", "string expression title description location")
	case "google/type/fraction.proto":
		text = messageOf("Fraction", "int64 numerator denominator")
	case "google/type/interval.proto":
		text = `import "google/protobuf/timestamp.proto";` +
			messageOf("Interval", "google.protobuf.Timestamp start_time end_time")
	case "google/type/latlng.proto":
		text = messageOf("LatLng", "double latitude longitude")
	case "google/type/money.proto":
		text = messageOf("Money", "string currency_code", "int64 units", "int32 nanos")
	case "google/type/month.proto":
		text = enumOf("Month", "MONTH_UNSPECIFIED JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER "+
			"NOVEMBER DECEMBER")
	case "google/type/phone_number.proto":
		text = "message PhoneNumber {" + messageOf("ShortCode", "string region_code number") +
			"oneof kind { string e164_number = 1; ShortCode short_code = 2; } string extension = 3; }"
	case "google/type/postal_address.proto":
		text = messageOf("PostalAddress", "int32 revision",
			"string region_code language_code postal_code sorting_code administrative_area locality sublocality",
			"[]string address_lines recipients", "string organization")
	case "google/type/quaternion.proto":
		text = messageOf("Quaternion", "double x y z w")
	case "google/type/timeofday.proto":
		text = messageOf("TimeOfDay", "int32 hours minutes seconds nanos")
	case "confluent/type/decimal.proto", "confluent/types/decimal.proto": // the second is Python's
		return proto3("confluent.type", messageOf("Decimal", "bytes value", "uint32 precision", "int32 scale")), true
	case "confluent/type/variant.proto":
		return proto3("confluent.type", messageOf("Variant", "bytes metadata value")), true
	case "confluent/meta.proto":
		text = `import "google/protobuf/descriptor.proto";` +
			messageOf("Meta", "string doc", "map<string,string> params", "[]string tags", "[]Rule rules") +
			messageOf("Rule", "string name doc expr sql")
		for _, target := range [][2]string{
			{"File", "file"}, {"Message", "message"}, {"Field", "field"}, {"Enum", "enum"}, {"EnumValue", "enum_value"},
		} {
			text += fmt.Sprintf("extend google.protobuf.%sOptions { Meta %s_meta = 1088; }", target[0], target[1])
		}
		return proto3("confluent", text), true
	}
	return proto3("google.type", text), text != ""
}

func proto3(pkg, body string) string { return `syntax = "proto3"; package ` + pkg + ";" + body }

func messageOf(name string, runs ...string) string {
	return "message " + name + "{" + fieldsOf(runs...) + "}"
}

// fieldsOf numbers fields from 1. A run is a type and the names that have it.
func fieldsOf(runs ...string) (text string) {
	number := 0
	for _, run := range runs {
		words := strings.Fields(run)
		for _, name := range words[1:] {
			number++
			text += fmt.Sprintf("%s %s = %d;", strings.Replace(words[0], "[]", "repeated ", 1), name, number)
		}
	}
	return text
}

func enumOf(name, values string) string {
	text := "enum " + name + "{"
	for number, value := range strings.Fields(values) {
		text += fmt.Sprintf("%s = %d;", value, number)
	}
	return text + "}"
}
