package validation

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
)

// ByteSize is a message size, with the binary suffixes K, M and G.
type ByteSize int

// TypeName implements module.Decoder.
func (*ByteSize) TypeName() string { return "size" }

// Decode implements module.Decoder.
func (s *ByteSize) Decode(v any) error {
	text, unit := strings.ToUpper(strings.TrimSpace(value.Text(v))), int64(1)
	for i, suffix := range []string{"K", "M", "G"} {
		if number, found := strings.CutSuffix(text, suffix); found && unit == 1 {
			text, unit = number, 1<<(10*(i+1))
		}
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 1 || n > 1<<40/unit {
		return fmt.Errorf("%s is not a size, such as 65536, 64K or 1M", value.Repr(v))
	}
	*s = ByteSize(n * unit)
	return nil
}

// Agreed returns the arguments that must be the same on all members, of which there is at least one. of gives a member's name and its own.
func Agreed[M, S any](members []M, of func(M) (string, S)) (S, error) {
	firstName, first := of(members[0])
	for _, member := range members[1:] {
		name, own := of(member)
		for _, field := range reflect.VisibleFields(reflect.TypeFor[S]()) {
			ours, theirs := reflect.ValueOf(first).FieldByIndex(field.Index), reflect.ValueOf(own).FieldByIndex(field.Index)
			if !field.Anonymous && !reflect.DeepEqual(ours.Interface(), theirs.Interface()) {
				argument, _, _ := strings.Cut(field.Tag.Get("arg"), ",")
				return first, fmt.Errorf("%s must be the same on all hosts, but is %s on %s and %s on %s: set it for all, or test the groups in separate plays",
					argument, Shown(ours), firstName, Shown(theirs), name)
			}
		}
	}
	return first, nil
}

// Shown writes an argument's value for a message.
func Shown(field reflect.Value) string {
	if field.IsZero() {
		return "not set"
	}
	return fmt.Sprint(reflect.Indirect(field))
}
