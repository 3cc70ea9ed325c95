package module

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/duration"
)

// convert stores v in field, as leniently as Ansible: "3" is an integer, "yes"
// a boolean and "a,b" a list.
func convert(v any, field reflect.Value) error {
	if decoder, ok := reflect.TypeAssert[Decoder](field.Addr()); ok {
		return decoder.Decode(v)
	}
	dict, isDict := v.(*value.Dict)
	isDictField := field.Type() == reflect.TypeFor[*value.Dict]()
	switch kind := field.Kind(); {
	case (isDictField || kind == reflect.Struct) && !isDict:
		return fmt.Errorf("needs a mapping, not %s", value.Kind(v))
	case isDictField || kind == reflect.Interface:
		if v != nil {
			field.Set(reflect.ValueOf(v))
		}
		return nil
	case kind == reflect.Struct:
		return decodeStruct(dict, field)
	case kind == reflect.Pointer:
		field.Set(reflect.New(field.Type().Elem()))
		return convert(v, field.Elem())
	case kind == reflect.Slice:
		return convertList(v, field)
	}
	return convertScalar(v, field)
}

// convert also reads a time, which a whole number of seconds rounds up.
func (a Argument) convert(v any, field reflect.Value) error {
	if text, isText := v.(string); isText && a.seconds {
		seconds, err := duration.Seconds(text, time.Second)
		if err != nil {
			return err
		}
		if elementType(field.Type()).Kind() == reflect.Int {
			seconds = math.Ceil(seconds)
		}
		v = strconv.FormatFloat(seconds, 'f', -1, 64)
	}
	return convert(v, field)
}

func convertList(v any, field reflect.Value) error {
	items, isList := v.([]any)
	if text, isText := v.(string); isText {
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	} else if !isList {
		items = []any{v}
	}
	items = slices.DeleteFunc(slices.Clone(items), func(item any) bool { return item == value.Omitted{} })
	field.Set(reflect.MakeSlice(field.Type(), len(items), len(items)))
	for i, item := range items {
		if err := convert(item, field.Index(i)); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

func convertScalar(v any, field reflect.Value) error {
	switch v.(type) {
	case nil, []any, *value.Dict:
		return fmt.Errorf("needs a single %s, not %s", typeName(field.Type()), value.Kind(v))
	}
	text := value.Text(v)
	switch field.Kind() {
	case reflect.String:
		field.SetString(text)
	case reflect.Bool:
		truth, err := value.Bool(v)
		field.SetBool(truth)
		return err
	case reflect.Int:
		n, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(text), ".0"), 10, 64)
		if err != nil {
			return fmt.Errorf("%s is not a whole number", value.Repr(v))
		}
		field.SetInt(n)
	case reflect.Float64:
		n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return fmt.Errorf("%s is not a number", value.Repr(v))
		}
		field.SetFloat(n)
	default:
		panic("an argument cannot be a " + field.Type().String())
	}
	return nil
}

// allows checks a converted value against the argument's choices and bounds.
func (a Argument) allows(field reflect.Value) error {
	field = reflect.Indirect(field)
	switch field.Kind() {
	case reflect.Slice:
		for i := range field.Len() {
			if err := a.allows(field.Index(i)); err != nil {
				return err
			}
		}
	case reflect.String:
		return a.allowsText(field)
	case reflect.Int:
		return a.allowsNumber(float64(field.Int()))
	case reflect.Float64:
		return a.allowsNumber(field.Float())
	default:
	}
	return nil
}

func (a Argument) allowsText(field reflect.Value) error {
	text := field.String()
	switch {
	case a.Required && text == "":
		return errors.New("must not be empty")
	case len(a.Choices) == 0 || slices.Contains(a.Choices, text):
		return nil
	}
	// YAML turns a choice such as "on" or "no" into a boolean.
	for _, choice := range a.Choices {
		if truth, err := value.Bool(choice); err == nil && value.Text(truth) == text {
			field.SetString(choice)
			return nil
		}
	}
	return fmt.Errorf("%q is not one of %s", text, strings.Join(a.Choices, ", "))
}

func (a Argument) allowsNumber(n float64) error {
	shown := strconv.FormatFloat(n, 'f', -1, 64)
	if a.seconds {
		shown += " seconds"
	}
	if least, err := strconv.ParseFloat(a.min, 64); err == nil && n < least {
		return fmt.Errorf("%s is less than %s", shown, a.min)
	}
	if most, err := strconv.ParseFloat(a.max, 64); err == nil && n > most {
		return fmt.Errorf("%s is more than %s", shown, a.max)
	}
	if len(a.Choices) > 0 && !slices.Contains(a.Choices, shown) {
		return fmt.Errorf("%s is not one of %s", shown, strings.Join(a.Choices, ", "))
	}
	return nil
}

// DecodeEntries serves a Decoder of a mapping: it calls add for each entry that is not omitted.
func DecodeEntries(v any, add func(name string, v any) error) error {
	given, ok := v.(*value.Dict)
	if !ok {
		return fmt.Errorf("needs a mapping, not %s", value.Kind(v))
	}
	var errs []error
	for name, entry := range given.All() {
		if entry == (value.Omitted{}) {
			continue
		}
		if err := add(value.Text(name), entry); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", value.Text(name), err))
		}
	}
	return errors.Join(errs...)
}
