// Package values converts between the SDK's types and plain JSON values, and compares the latter.
package values

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Object is a JSON object.
type Object = map[string]any

// Compact encodes a value as JSON. If the SDK refuses to, the result is its error as a string.
func Compact(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return Compact(err.Error())
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// As converts a value through JSON. It is for values that are known to fit, and panics otherwise.
func As[T any](value any) (converted T) {
	if err := json.Unmarshal([]byte(Compact(value)), &converted); err != nil {
		panic(err)
	}
	return converted
}

// Plain turns what the SDK decoded back into maps, slices and scalars.
func Plain(value any) any { return As[any](value) }

// With returns a copy of an object with one member set.
func With(object Object, key string, value any) Object {
	object = maps.Clone(object)
	object[key] = value
	return object
}

// Member returns what a plain value holds at a dotted path of keys and indexes, or nil.
func Member(value any, path string) any {
	for key := range strings.SplitSeq(path, ".") {
		list, _ := value.([]any)
		object, _ := value.(Object)
		value = object[key]
		if index, err := strconv.Atoi(key); err == nil && index < len(list) {
			value = list[index]
		}
	}
	return value
}

// List returns the array at a path, or nil.
func List(value any, path string) []any {
	list, _ := Member(value, path).([]any)
	return list
}

// Offers says whether a capability is on. Some are booleans, others objects that may be empty.
func Offers(capabilities any, path string) bool {
	capability := Member(capabilities, path)
	return capability != nil && capability != false
}

// Includes says whether two plain values are equal, apart from extra members in got's objects.
func Includes(got, want any) bool {
	switch want := want.(type) {
	case Object:
		object, ok := got.(Object)
		for key, value := range want {
			ok = ok && Includes(object[key], value)
		}
		return ok
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(list, want, Includes)
	default:
		return got == want
	}
}
