package module

import (
	"reflect"
	"slices"
	"strings"

	"rdmarun/internal/lists"
)

// Argument describes one field of a module's argument struct, from its tags:
//
//	Path string `arg:"path,required" aliases:"dest,name" doc:"The file to manage."`
//	State string `arg:"state" default:"present" choices:"present,absent" doc:"…"`
//
// After the name, arg may list:
//
//	required  it must be given, and not be empty
//	freeform  it takes the text of "module: text"
//	raw       it is passed unevaluated, and the user's strings come as value.Template
//	expand    a path in which the host's $NAME and ~ are replaced, as by Host.Expand
//	seconds   a number that may also be written as a time, such as 30s or 8h
//	rest      a *value.Dict that takes every argument with no field of its own
//
// A field is a string, bool, int, float64, any, *value.Dict, a Decoder, a struct
// with these tags, or a slice of or pointer to one of those. A pointer is nil if
// the argument is not given. An embedded struct lends its fields. Numbers may
// have the tags min and max.
type Argument struct {
	Name, Type, Default, Doc      string
	Aliases, Choices              []string
	Required, FreeForm, Raw, Rest bool
	// Fields describes the keys of an argument that is a struct, or a list of them.
	Fields []Argument

	index           []int
	expand, seconds bool
	min, max        string
}

// Decoder is implemented by pointers to argument types that read themselves.
type Decoder interface {
	Decode(v any) error
	// TypeName names the type in the module's documentation.
	TypeName() string
}

// Validator is implemented by argument structs with rules that span arguments.
type Validator interface {
	Validate() error
}

type schema struct {
	structure reflect.Type
	arguments []Argument
}

// Arguments describes the module's arguments.
func (m *Module) Arguments() []Argument { return m.arguments.arguments }

// Argument returns the argument with this name or alias.
func (m *Module) Argument(name string) (Argument, bool) { return m.arguments.find(name) }

func (s *schema) find(name string) (Argument, bool) {
	for _, argument := range s.arguments {
		if !argument.Rest && (argument.Name == name || slices.Contains(argument.Aliases, name)) {
			return argument, true
		}
	}
	return Argument{}, false
}

func schemaOf(structure reflect.Type) *schema {
	result := &schema{structure: structure}
	for _, field := range reflect.VisibleFields(structure) {
		words := commaList(field.Tag.Get("arg"))
		if len(words) == 0 {
			continue
		}
		has := func(option string) bool { return slices.Contains(words[1:], option) }
		argument := Argument{
			Name: words[0], Type: typeName(field.Type), Default: field.Tag.Get("default"), Doc: field.Tag.Get("doc"),
			Aliases: commaList(field.Tag.Get("aliases")), Choices: commaList(field.Tag.Get("choices")),
			Required: has("required"), FreeForm: has("freeform"), Raw: has("raw"), Rest: has("rest"),
			index: field.Index, expand: has("expand"), seconds: has("seconds"), min: field.Tag.Get("min"), max: field.Tag.Get("max"),
		}
		if argument.seconds {
			argument.Type = "seconds, or a time such as 5m"
		}
		if element := elementType(field.Type); element.Kind() == reflect.Struct {
			argument.Fields = schemaOf(element).arguments
		}
		result.arguments = append(result.arguments, argument)
	}
	return result
}

func commaList(tag string) []string {
	return strings.FieldsFunc(tag, func(r rune) bool { return r == ',' })
}

func elementType(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

func typeName(t reflect.Type) string {
	if decoder, ok := reflect.TypeAssert[Decoder](reflect.New(t)); ok {
		return decoder.TypeName()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return typeName(t.Elem())
	case reflect.Slice:
		return "list"
	case reflect.Struct:
		return "mapping"
	case reflect.Bool:
		return "boolean"
	case reflect.Int:
		return "integer"
	case reflect.Float64:
		return "number"
	case reflect.String:
		return "string"
	default:
		return "any"
	}
}

// ArgumentNames lists the arguments of an argument struct.
func ArgumentNames[A any]() []string {
	return lists.Map(schemaOf(reflect.TypeFor[A]()).arguments, func(a Argument) string { return a.Name })
}
