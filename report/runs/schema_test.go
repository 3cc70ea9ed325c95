package runs

import (
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"rdmarun/internal/record"
	"rdmarun/report"
	"rdmarun/report/reporttest"
)

const schemaPath = "../../docs/schemas/report.schema.json"

var updateSchema = flag.Bool("update-schema", false, "rewrite "+schemaPath)

type schemaNode struct {
	Dialect     string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Ref         string                 `json:"$ref,omitempty"`
	Description string                 `json:"description,omitempty"`
	Type        []string               `json:"type,omitempty"`
	Format      string                 `json:"format,omitempty"`
	Enum        []string               `json:"enum,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*schemaNode `json:"properties,omitempty"`
	Values      *schemaNode            `json:"additionalProperties,omitempty"`
	Items       *schemaNode            `json:"items,omitempty"`
	Defs        map[string]*schemaNode `json:"$defs,omitempty"`
}

// schemaMaker derives the schema from the record's types, and its words from their comments.
type schemaMaker struct {
	defs     map[string]*schemaNode
	comments map[string]string
	values   map[string][]string
}

func newSchemaMaker() *schemaMaker {
	m := &schemaMaker{map[string]*schemaNode{}, map[string]string{}, map[string][]string{}}
	for _, path := range reporttest.Must(filepath.Glob("../../internal/record/*.go")) {
		for _, declaration := range reporttest.Must(parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)).Decls {
			if group, ok := declaration.(*ast.GenDecl); ok && !strings.HasSuffix(path, "_test.go") {
				m.read(group)
			}
		}
	}
	return m
}

func (m *schemaMaker) read(group *ast.GenDecl) {
	words := func(doc *ast.CommentGroup) string { return strings.Join(strings.Fields(doc.Text()), " ") }
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.ValueSpec:
			if name, typed := spec.Type.(*ast.Ident); typed && group.Tok == token.CONST {
				if literal, ok := spec.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
					m.values[name.Name] = append(m.values[name.Name], reporttest.Must(strconv.Unquote(literal.Value)))
				}
			}
		case *ast.TypeSpec:
			m.comments[spec.Name.Name] = words(group.Doc)
			if fields, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range fields.Fields.List {
					for _, name := range field.Names {
						m.comments[spec.Name.Name+"."+name.Name] = words(field.Doc)
					}
				}
			}
		}
	}
}

func (m *schemaMaker) of(t reflect.Type) *schemaNode {
	typed := func(name string) *schemaNode { return &schemaNode{Type: []string{name}} }
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return &schemaNode{Type: []string{"string"}, Format: "date-time"}
	case t == reflect.TypeFor[json.RawMessage]():
		return &schemaNode{}
	case kind == reflect.Struct:
		if m.defs[t.Name()] == nil {
			m.defs[t.Name()] = m.object(t)
		}
		return &schemaNode{Ref: "#/$defs/" + t.Name()}
	case kind == reflect.Pointer:
		node := m.of(t.Elem())
		if node.Ref == "" {
			node.Type = append(node.Type, "null")
		}
		return node
	case kind == reflect.Slice || kind == reflect.Array:
		return &schemaNode{Type: []string{"array"}, Items: m.of(t.Elem())}
	case kind == reflect.Map:
		return &schemaNode{Type: []string{"object"}, Values: m.of(t.Elem())}
	case kind == reflect.String:
		return &schemaNode{Type: []string{"string"}, Enum: m.values[t.Name()]}
	case kind == reflect.Bool:
		return typed("boolean")
	case kind == reflect.Float64:
		return typed("number")
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return typed("integer")
	}
	panic("no schema for " + t.String())
}

func (m *schemaMaker) object(t reflect.Type) *schemaNode {
	node := &schemaNode{Type: []string{"object"}, Description: m.comments[t.Name()], Properties: map[string]*schemaNode{}}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" || !field.IsExported() || field.Anonymous {
			continue
		}
		if name == "" {
			panic(t.Name() + "." + field.Name + " has no JSON name")
		}
		owner := t
		if len(field.Index) > 1 {
			owner = t.Field(field.Index[0]).Type
		}
		node.Properties[name] = m.of(field.Type)
		node.Properties[name].Description = m.comments[owner.Name()+"."+field.Name]
		if options == "" {
			node.Required = append(node.Required, name)
		}
	}
	return node
}

func TestSchemaDescribesTheRecord(t *testing.T) {
	m := newSchemaMaker()
	root := m.object(reflect.TypeFor[record.Record]())
	root.Dialect, root.Title, root.Defs = "https://json-schema.org/draft/2020-12/schema", "rdmarun report.json", m.defs
	root.Description = "One run, in format " + strconv.Itoa(record.Schema) + ". Later releases may add fields."
	want := string(reporttest.Must(json.MarshalIndent(root, "", "  "))) + "\n"
	if *updateSchema {
		if err := os.WriteFile(schemaPath, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if string(reporttest.Must(os.ReadFile(schemaPath))) != want {
		t.Error("the schema is out of date: make generate")
	}
}

// The kept samples hold the promise: a field that is renamed, retyped or newly required fails here.
func TestReportsMeetTheSchema(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema := reporttest.Must(compiler.Compile(schemaPath))
	check := func(text string) error {
		return schema.Validate(reporttest.Must(jsonschema.UnmarshalJSON(strings.NewReader(text))))
	}
	for _, path := range keptReports(t) {
		if err := check(string(reporttest.Must(os.ReadFile(path)))); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	good := reporttest.Must(report.JSON(reporttest.Cabled(reporttest.EveryResult())))
	if err := check(good); err != nil {
		t.Error(err)
	}
	for old, wrong := range map[string]string{`"severity": "fail"`: `"severity": "bad"`, `"untested"`: `"other"`, `"round": 1`: `"round": "1"`} {
		if check(strings.Replace(good, old, wrong, 1)) == nil {
			t.Errorf("%s passed", wrong)
		}
	}
}
