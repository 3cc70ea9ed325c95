package module

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
)

// Mistake is something wrong with a task's arguments.
type Mistake struct {
	// Argument is the name as the user spelt it, or "" for the task as a whole.
	Argument      string
	Message, Hint string
	// Unsupported is as in source.Problem.
	Unsupported bool
}

// Unsupportedf returns the error for an argument that Ansible takes and rdmarun
// does not. Unlike a mistake, it does no harm in a task that no host reaches.
func Unsupportedf(format string, args ...any) error {
	return source.Unsupportedf(source.Position{}, format, args...)
}

// Check finds the mistakes that show before templates are evaluated, and lists
// the files that the task is already known to read.
func (m *Module) Check(args *value.Dict) ([]Mistake, []Input) {
	decoded, mistakes := m.decode(args, true)
	if lister, ok := reflect.TypeAssert[InputLister](decoded); ok && len(mistakes) == 0 {
		return mistakes, slices.DeleteFunc(lister.Inputs(), func(input Input) bool { return input.Path == "" })
	}
	return mistakes, nil
}

// Decode reads evaluated values into an argument struct. Its errors start with owner.
func Decode[A any](owner string, args *value.Dict) (A, error) {
	d := decoding{schema: schemaOf(reflect.TypeFor[A]()), owner: owner}
	decoded, _ := reflect.TypeAssert[A](d.run(args))
	return decoded, errorOf(d.mistakes)
}

func errorOf(mistakes []Mistake) error {
	return source.Problems(lists.Map(mistakes, func(m Mistake) source.Problem { return source.Problem{Message: m.Message, Hint: m.Hint} })).Err()
}

func (m *Module) decode(args *value.Dict, early bool) (reflect.Value, []Mistake) {
	d := decoding{schema: m.arguments, owner: m.Name, unsupported: m.Unsupported, early: early}
	// A variable may yet give what the task leaves out.
	d.open = early && m.VariableDefaults
	decoded := d.run(args)
	return decoded, d.mistakes
}

// decoding fills one argument struct.
type decoding struct {
	*schema
	owner       string
	unsupported []string
	// early is set before templates are evaluated, and open while arguments may be added.
	early, open bool

	target   reflect.Value
	given    map[string]string
	partial  bool
	mistakes []Mistake
	// meant holds the arguments that were misspelt, which are not also reported as missing.
	meant []string
}

// isGiven treats null as Ansible does: as an argument left out.
func isGiven(v any) bool { return v != nil && v != value.Omitted{} }

func (d *decoding) run(args *value.Dict) reflect.Value {
	d.target, d.given = reflect.New(d.structure).Elem(), map[string]string{}
	for key, v := range args.All() {
		if argument, ok := d.find(value.Text(key)); ok {
			d.set(argument, value.Text(key), v)
		} else {
			d.unknown(key, v)
		}
	}
	for _, argument := range d.arguments {
		switch _, given := d.given[argument.Name]; {
		case given:
		case argument.Default != "":
			d.set(argument, argument.Name, argument.Default)
		case argument.Required && !d.open && !slices.Contains(d.meant, argument.Name):
			d.addf("", "%s needs the argument %q", d.owner, argument.Name)
		}
	}
	if validator, ok := reflect.TypeAssert[Validator](d.target); ok && len(d.mistakes) == 0 && !d.partial {
		if err := validator.Validate(); err != nil {
			d.mistakes = append(d.mistakes, Mistake{Message: fmt.Sprintf("%s: %v", d.owner, err), Unsupported: source.IsUnsupported(err)})
		}
	}
	return d.target
}

func (d *decoding) set(argument Argument, spelt string, v any) {
	// A field that takes any value tells null from nothing.
	if !isGiven(v) && (v != nil || argument.Type != "any") {
		return
	}
	if earlier, twice := d.given[argument.Name]; twice {
		d.addf(spelt, "%s: %q and %q are the same argument", d.owner, earlier, spelt)
		return
	}
	d.given[argument.Name] = spelt
	if d.early && !argument.Raw && value.HasTemplate(v) {
		d.partial = true
		return
	}
	field := d.target.FieldByIndex(argument.index)
	err := argument.convert(v, field)
	if err == nil {
		err = argument.allows(field)
	}
	if err != nil {
		mistake := Mistake{Argument: spelt, Message: fmt.Sprintf("%s: %s: %v", d.owner, spelt, err), Unsupported: source.IsUnsupported(err)}
		if len(argument.Choices) > 0 {
			mistake.Hint = source.Suggest(value.Text(v), argument.Choices)
		}
		d.mistakes = append(d.mistakes, mistake)
	}
}

func (d *decoding) unknown(key, v any) {
	name := value.Text(key)
	if i := slices.IndexFunc(d.arguments, func(a Argument) bool { return a.Rest }); i >= 0 {
		field := d.target.FieldByIndex(d.arguments[i].index)
		if field.IsNil() {
			field.Set(reflect.ValueOf(value.NewDict()))
		}
		d.partial = d.partial || d.early && (value.HasTemplate(key) || value.HasTemplate(v))
		if rest, _ := reflect.TypeAssert[*value.Dict](field); v != (value.Omitted{}) {
			rest.Set(key, v)
		}
		return
	}
	if slices.Contains(d.unsupported, name) {
		message := fmt.Sprintf("%s: rdmarun does not support the argument %q", d.owner, name)
		d.mistakes = append(d.mistakes, Mistake{Argument: name, Message: message, Unsupported: true})
		return
	}
	var known []string
	for _, argument := range d.arguments {
		known = append(append(known, argument.Name), argument.Aliases...)
	}
	meant := source.Nearest(name, known)
	d.meant = append(d.meant, meant)
	d.mistakes = append(d.mistakes, Mistake{
		Argument: name,
		Message:  fmt.Sprintf("%s has no argument %q", d.owner, name),
		Hint:     cmp.Or(source.DidYouMean(meant), "rdmarun doc lists the arguments of each module"),
	})
}

func (d *decoding) addf(argument, format string, args ...any) {
	d.mistakes = append(d.mistakes, Mistake{Argument: argument, Message: fmt.Sprintf(format, args...)})
}

func decodeStruct(dict *value.Dict, field reflect.Value) error {
	nested := decoding{schema: schemaOf(field.Type()), owner: "the mapping"}
	field.Set(nested.run(dict))
	errs := make([]error, len(nested.mistakes))
	for i, mistake := range nested.mistakes {
		errs[i] = source.Problem{Message: mistake.Message, Hint: mistake.Hint}
	}
	return errors.Join(errs...)
}
