package load

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"rdmarun/internal/module"
	"rdmarun/tasks"
)

const schemaFolder = "../../docs/schemas/"

var updateSchemas = flag.Bool("update-schema", false, "rewrite the editors' schemas in "+schemaFolder)

// shape is a JSON Schema, in draft 7, which is what editors know best.
type shape struct {
	Dialect     string            `json:"$schema,omitempty"`
	Title       string            `json:"title,omitempty"`
	Ref         string            `json:"$ref,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        []string          `json:"type,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	AnyOf       []*shape          `json:"anyOf,omitempty"`
	Items       *shape            `json:"items,omitempty"`
	Properties  map[string]*shape `json:"properties,omitempty"`
	Patterns    map[string]*shape `json:"patternProperties,omitempty"`
	Others      json.RawMessage   `json:"additionalProperties,omitempty"`
	Definitions map[string]*shape `json:"definitions,omitempty"`
}

func ref(name string) *shape { return &shape{Ref: "#/definitions/" + name} }

func listOf(item *shape) *shape { return &shape{Type: []string{"array", "null"}, Items: item} }

// mapping takes only the given keys.
func mapping(keys wordList, known map[string]*shape) *shape {
	s := &shape{Type: []string{"object"}, Properties: map[string]*shape{}, Others: json.RawMessage("false")}
	for _, key := range keys.list() {
		if s.Properties[key] = known[key]; known[key] == nil {
			s.Properties[key] = &shape{}
		}
	}
	return s
}

// argumentsShape also takes text: k=v words, a command, or a template.
func argumentsShape(description string, arguments []module.Argument) *shape {
	s := mapping("", nil)
	s.Description, s.Type = description, []string{"object", "string", "null"}
	for _, argument := range arguments {
		if argument.Rest {
			s.Others = nil
			continue
		}
		for _, name := range append([]string{argument.Name}, argument.Aliases...) {
			s.Properties[name] = argumentShape(argument)
		}
	}
	return s
}

func argumentShape(argument module.Argument) *shape {
	s := &shape{Description: argument.Doc}
	if argument.Required {
		s.Description += " Required."
	}
	if argument.Default != "" {
		s.Description += " Default: " + argument.Default + "."
	}
	// Ansible turns most values into the type it needs, so only choices are held to.
	other := &shape{Type: []string{"string", "boolean", "number", "array", "null"}, Pattern: `\{[{%]`}
	switch {
	case len(argument.Choices) > 0 && argument.Type != "list":
		s.AnyOf = []*shape{{Enum: argument.Choices}, other}
	case argument.Type == "boolean":
		s.Type = []string{"boolean", "string", "integer", "null"}
	case len(argument.Fields) > 0:
		one := argumentsShape("", argument.Fields)
		s.AnyOf = []*shape{one, listOf(one), {Type: []string{"number", "boolean"}}}
	}
	return s
}

func variablesShape() *shape {
	s := mapping(`ansible_host ansible_port ansible_user ansible_password ansible_private_key_file ansible_connection ansible_timeout
		ansible_ssh_common_args ansible_host_key_checking ansible_become ansible_become_user ansible_become_password ansible_group_priority
		rdma_fabric rdma_switch rdma_control_address rdma_work_dir`, nil)
	s.Type, s.Others = []string{"object", "null"}, nil
	for _, mod := range tasks.Modules() {
		for _, argument := range mod.Arguments() {
			if mod.VariableDefaults {
				s.Properties[mod.Name+"_"+argument.Name] = argumentShape(argument)
			}
		}
	}
	return s
}

func inventorySchema() *shape {
	each := func(name string) *shape {
		return &shape{Type: []string{"object", "string", "null"}, Others: json.RawMessage(`{"$ref": "#/definitions/` + name + `"}`)}
	}
	group := mapping("hosts children vars", map[string]*shape{"hosts": each("variables"), "children": each("group"), "vars": ref("variables")})
	group.Type = []string{"object", "null"}
	root := each("group")
	root.Title, root.Type, root.Properties = "rdmarun inventory", []string{"object"}, map[string]*shape{"all": ref("group")}
	root.Definitions = map[string]*shape{"group": group, "variables": variablesShape()}
	return root
}

func playbookSchema() *shape {
	steps := listOf(ref("task"))
	known := map[string]*shape{"vars": ref("variables")}
	for _, key := range wordList("pre_tasks tasks post_tasks handlers block rescue always").list() {
		known[key] = steps
	}
	definitions := map[string]*shape{"variables": variablesShape()}
	task := mapping(handlerKeywords+blockKeywords+" action local_action static", known)
	task.Patterns = map[string]*shape{}
	offer := func(name string, aliases []string, s *shape) {
		names := append([]string{name}, aliases...)
		definitions["module-"+name] = s
		for _, spelling := range names {
			task.Properties[spelling] = ref("module-" + name)
		}
		task.Patterns[`^\w+\.\w+\.(`+strings.Join(names, "|")+`)$`] = ref("module-" + name)
	}
	for _, mod := range tasks.Modules() {
		offer(mod.Name, mod.Aliases, argumentsShape(mod.Summary, mod.Arguments()))
	}
	for name, keys := range map[string]wordList{
		"include": "file", "import_tasks": "file", "include_tasks": "file apply", "import_role": roleArguments, "include_role": roleArguments + " apply", "meta": "",
	} {
		statement := mapping(keys, nil)
		statement.Type = []string{"object", "string"}
		offer(name, nil, statement)
	}
	play := mapping(playKeywords+" import_playbook ansible.builtin.import_playbook when", known)
	definitions["task"] = task
	return &shape{Title: "rdmarun playbook", Type: []string{"array"}, Items: play, Definitions: definitions}
}

func editorSchemas() map[string]*shape {
	playbook := playbookSchema()
	taskFile := listOf(&shape{Ref: "playbook.schema.json#/definitions/task"})
	taskFile.Title = "rdmarun tasks or handlers"
	return map[string]*shape{"inventory": inventorySchema(), "playbook": playbook, "tasks": taskFile}
}

func TestEditorSchemasAreCurrent(t *testing.T) {
	for name, root := range editorSchemas() {
		root.Dialect = "http://json-schema.org/draft-07/schema#"
		want, err := json.MarshalIndent(root, "", " ")
		if err != nil {
			t.Fatal(err)
		}
		path := schemaFolder + name + ".schema.json"
		if want = append(want, '\n'); *updateSchemas {
			err = os.WriteFile(path, want, 0o600)
		}
		if got, _ := os.ReadFile(path); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s is out of date (%v): make generate", path, err)
		}
	}
}

func checkAgainst(t *testing.T, name string) func(text string) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(schemaFolder + name + ".schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(document)
	}
}

func TestEditorSchemasTakeEveryExample(t *testing.T) {
	inventory, playbook, taskFile := checkAgainst(t, "inventory"), checkAgainst(t, "playbook"), checkAgainst(t, "tasks")
	for _, folder := range []string{"../builtin", "../../docs/examples", "../../cmd/rdmarun/starter"} {
		paths, _ := filepath.Glob(folder + "/*.yaml")
		if len(paths) == 0 {
			t.Errorf("%s has no example", folder)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			check := playbook
			if strings.HasSuffix(path, "hosts.yaml") {
				check = inventory
			}
			// The built-in recheck has modules that no other playbook can use.
			if err == nil && filepath.Base(path) != "recheck.yaml" {
				err = check(string(text))
			}
			if err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
	for _, mod := range tasks.Modules() {
		if err := taskFile(mod.Example); err != nil {
			t.Errorf("the example of %s: %v", mod.Name, err)
		}
	}
}

func TestEditorSchemasRefuseSlips(t *testing.T) {
	for name, slips := range map[string][]string{
		"inventory": {"all: {host: {a: }}", "all: {vars: {rdma_perftest_pattern: rign}}"},
		"playbook":  {"[{host: all}]", "[{hosts: all, tasks: [{rdma_perftset: }]}]"},
		"tasks":     {"[{ansible.builtin.copy: {dset: x}}]", "[{block: [{file: {path: x, state: dir}}]}]", "[{rdma_check: {expect: {rat: 1}}}]"},
	} {
		check := checkAgainst(t, name)
		for _, slip := range slips {
			if check(slip) == nil {
				t.Errorf("%s passed", slip)
			}
		}
	}
}
