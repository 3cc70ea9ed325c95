package playbooks_test

import (
	"fmt"
	"strings"
	"testing"

	"rdmarun/internal/text/source"
	"rdmarun/inventory"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/scope"
	"rdmarun/tasks"
	"rdmarun/transport"
)

// expectProblems wants one problem for each line, which holds every part of it between " … ".
func expectProblems(t *testing.T, s scenario, want string) {
	t.Helper()
	plan, problems := s.load(t)
	if (plan == nil) != (problems.Err() != nil) {
		t.Errorf("plan %v with problems %v", plan, problems)
	}
	wanted := unindent(want)
	matches := len(wanted) == len(problems)
	for i := 0; matches && i < len(wanted); i++ {
		for part := range strings.SplitSeq(wanted[i], " … ") {
			matches = matches && strings.Contains(line(problems[i]), part)
		}
	}
	if !matches {
		var got []string
		for _, problem := range problems {
			got = append(got, line(problem))
		}
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(wanted, "\n"))
	}
}

func line(problem source.Problem) string {
	if problem.Warning {
		return "warning " + problem.Error()
	}
	return "error " + problem.Error()
}

func TestEveryMistakeIsReportedTogether(t *testing.T) {
	expectProblems(t, scenario{playbook: `- hosts: all
  gather_fact: false
  serial: many
  vars: {bad-name: 1, x: "{{ 1 | lengtj }}"}
  handlers: [{name: restart, act: }]
  tasks:
    - comand: ls
    - act: {sya: 1}
      regster: r
    - act:
      notify: restrat
      when: a ==
      retries: often
    - {act: , route: }
    - name: nothing
    - act:
      say: misplaced
    - {act: , loop: text}
    - meta: end_hots
    - act: say
    - just text
    - {block: [], loop: [1]}
    - {survey: , run_once: true}
    - assert: {that: "1 +"}
- tasks: []`}, `
		error site.yaml:2:3: … did you mean "gather_facts"
		error site.yaml:3:11: serial: 'many' is not a number
		error site.yaml:4:10: "bad-name" is not a valid variable name
		warning site.yaml:4: … did you mean "length"
		error site.yaml:7:7: … did you mean "command"
		error site.yaml:8:13: … did you mean "say"
		error site.yaml:9:7: … did you mean "register"
		error site.yaml:11:15: no handler … did you mean "restart"
		error site.yaml:12:
		error site.yaml:13:16: retries: 'often' is not a number
		error site.yaml:14:15: a task runs one module
		error site.yaml:15:7: a task needs a module
		error site.yaml:17:7: … indent it
		error site.yaml:18:21: loop: needs a list
		error site.yaml:19:13: … did you mean "end_host"
		error site.yaml:20:12: act: expected name=value
		error site.yaml:21:7: a task must be a mapping
		error site.yaml:22:19: "loop" is not a keyword of a block
		error site.yaml:23:28: run_once: does not apply to survey
		error site.yaml:24:
		error site.yaml:25:3: a play needs "hosts"`)
}

func TestWhatIsNotSupportedIsRefusedByName(t *testing.T) {
	expectProblems(t, scenario{playbook: `- hosts: all
  fact_path: /facts
  strategy: debug
  become_method: su
  connection: winrm
  tasks:
    - {act: , async: 5, poll: 0}
    - {act: , with_config: "*"}
    - subversion: {}
    - community.docker.docker_image: {}`}, `
		error … does not support "fact_path"
		error … does not support the strategy "debug"
		error … does not support the method "su"
		error … does not support the connection "winrm"
		error … does not support poll: 0 for act
		error … does not support "with_config"
		error … does not support the module "subversion"
		error … does not support the module "community.docker.docker_image"`)
}

func TestLoadProblems(t *testing.T) {
	const act = "\n- {act: , tags: bandwidth}\n- {act: , tags: always}"
	type options = load.Options
	extra := func(text string) options { return options{ExtraVars: []string{text}} }
	for name, test := range map[string]struct {
		scenario
		want string
	}{
		"empty playbook":     {scenario{playbook: "# nothing"}, "error … has no plays"},
		"not a list":         {scenario{playbook: "hosts: all"}, "error … must be a list"},
		"task cycle":         {scenario{tasks: " [import_tasks: x.yaml]", files: map[string]string{"x.yaml": "[import_tasks: ./x.yaml]"}}, "error … x.yaml:1: … import each other"},
		"playbook cycle":     {scenario{playbook: "[import_playbook: site.yaml]"}, "error … import each other"},
		"missing import":     {scenario{tasks: " [import_tasks: site.yml]"}, `error site.yaml:3: … did you mean "site.yaml"`},
		"limit":              {scenario{tasks: act, options: options{Limit: "d"}}, `error --limit "d" matches no host`},
		"limit in part":      {scenario{tasks: act, options: options{Limit: "a,d"}}, `warning --limit: "d" matches no host`},
		"one play idle":      {scenario{playbook: "[{hosts: alll}, {hosts: a}]"}, `warning site.yaml:1:10 … did you mean "all"`},
		"every play idle":    {scenario{playbook: "[{hosts: a}]", options: options{Limit: "b"}}, "error no play has any host"},
		"one unknown tag":    {scenario{tasks: act, options: options{Tags: []string{"bandwidth,x"}}}, `warning no task has the tag "x"`},
		"only unknown tags":  {scenario{tasks: act, options: options{Tags: []string{"bandwdth"}}}, "warning … did you mean \"bandwidth\"\nerror the tags select no task"},
		"every task skipped": {scenario{tasks: act, options: options{SkipTags: []string{"tagged"}}}, "error the tags select no task"},
		"extra word":         {scenario{tasks: act, options: extra("x=1 vars.yaml")}, "error --extra-vars:1:5 … @FILE"},
		"extra list":         {scenario{tasks: act, options: extra("[1]")}, "error … must be a mapping"},
		"extra file":         {scenario{tasks: act, options: extra("@absent")}, "error cannot read absent"},
		"extra Jinja":        {scenario{tasks: act, options: extra("x={{ 1 + }}")}, "error --extra-vars:1"},
		"inventory Jinja":    {scenario{tasks: ` [act: {say: "{{ x }}"}]`, inventory: `all: {vars: {x: "{{ 1 + }}"}, hosts: {a: , b: }}`}, "error hosts.yaml:1"},
		"bad port":           {scenario{tasks: act, inventory: `all: {hosts: {a: , b: {ansible_port: ssh}}}`}, "error hosts.yaml:1:38: ansible_port: 'ssh' is not a number (on b)"},
		"missing key":        {scenario{tasks: act, inventory: `all: {hosts: {a: , b: }}`, options: options{LoginDefaults: scope.LoginDefaults{KeyFile: "absent"}}}, "error … absent"},
		"template file": {
			scenario{tasks: " [template: {src: x.j2, dest: x}]", files: map[string]string{"templates/x.j2": "one\n{{ 1 | lengtj }}"}},
			`error … x.j2:2: … did you mean "length"`,
		},
		"variable default": {scenario{tasks: " [{survey: , when: ansible_x}]", options: extra("survey_duration=abc")}, "error … 'abc' is not a whole number, from the variable survey_duration"},
		"one host's value": {
			scenario{tasks: ` [survey: {duration: "{{ d | default(1) }}"}]`, files: map[string]string{"host_vars/c.yaml": "d: 0"}},
			"error … 0 is less than 1 (on c)",
		},
		"templated keyword": {scenario{tasks: ` [{act: , retries: "{{ n }}"}]`, options: extra("n=x")}, "error … retries: 'x' is not a number"},
		"templated handler": {scenario{tasks: ` [{act: , notify: "{{ n }}"}]`, options: extra("n=x")}, `error … no handler is named or listens to "x"`},
		"loop over text":    {scenario{tasks: ` [{act: , loop: "{{ n }}"}]`, options: extra("n=x")}, "error … loop: needs a list"},
		"loop item":         {scenario{tasks: ` [{survey: {duration: "{{ item }}"}, loop: [1, x]}]`}, "error … 'x' is not a whole number"},
		"no_log value":      {scenario{tasks: ` [{survey: {duration: "{{ d }}"}, no_log: true}]`, options: extra("d=x")}, "error … no_log hides why"},
		"misspelt variable": {scenario{tasks: ` [act: {say: "{{ bundel }}"}]`, options: extra("bundle=x")}, `warning … did you mean "bundle"`},
		"missing file":      {scenario{tasks: ` [copy: {src: "{{ bundle }}", dest: x}]`, options: extra("bundle=x.tgz")}, `error site.yaml:3:18: "x.tgz" is not on the control machine`},
		"file maybe unused": {scenario{tasks: ` [{copy: {src: x, dest: z}, when: ansible_x}]`}, "warning … not on the control machine"},
		"file maybe made":   {scenario{tasks: ` [{command: touch x, delegate_to: localhost}, copy: {src: x, dest: z}]`}, "warning … not on the control machine"},
		"file not made here": {
			scenario{tasks: ` [command: touch x, copy: {src: x, dest: z}]`, inventory: "all: {hosts: {a: }}"}, "error … not on the control machine",
		},
	} {
		t.Run(name, func(t *testing.T) { expectProblems(t, test.scenario, test.want) })
	}
}

func TestValuesThatTheRunDecidesRaiseNoAlarm(t *testing.T) {
	expectProblems(t, scenario{options: load.Options{SkipTags: []string{"off"}}, playbook: `
- hosts: all
  vars: {later: unset, indirect: "{{ later }}", result: unset, bad: x}
  tasks:
    - set_fact: {later: 3}
    - {act: , register: result}
    - survey: {duration: "{{ indirect }}"}
    - survey: {duration: "{{ result.rc | default('x') }}"}
    - survey: {duration: "{{ ansible_processor_count | default('x') }}"}
    - survey: {duration: "{{ rdma_count | default('x') }}"}
    - survey: {duration: "{{ hostvars.a.count | default('x') }}"}
    - survey: {duration: "{{ lookup('file', 'made later') }}"}
    - {survey: {duration: "{{ item | default('x') }}"}, loop: "{{ result.list }}"}
    - {survey: {duration: "{{ bad }}"}, when: bad != 'x'}
    - {survey: {duration: "{{ missing }}"}, when: missing is defined}
    - {act: {say: "{{ ansible_user }} {{ ansible_play_hosts }}"}}
    - {copy: {src: absent, dest: x}, tags: "off"}
    - {route: , when: false, vars: {ansible_host: "{{ missing }}", ansible_connection: ssh}}`}, "")
}

func TestListings(t *testing.T) {
	plan, problems := scenario{options: load.Options{Limit: "a,c", SkipTags: []string{"slow"}}, playbook: `
- name: Bring up
  hosts: all
  tags: site
  tasks: [{name: "Do {{ it }}", act: , tags: fast}, {act: , tags: slow}, {block: [route: ]}]`}.load(t)
	if plan == nil {
		t.Fatal(problems)
	}
	want := "play #1 (all): Bring up\n  hosts (2):\n    a\n    c\n" +
		"play #1 (all): Bring up\n  tasks:\n    Do {{ it }}\tTAGS: [fast, site]\n    route\tTAGS: [site]\n"
	if got := plan.HostListing() + plan.TaskListing(); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestBuiltinPlaybook(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "hosts.yaml", threeHosts)
	inv, _ := inventory.Read(inventory.Origin{Sources: []string{"hosts.yaml"}})
	dialer, err := transport.NewDialer(transport.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	defer dialer.Close()
	for _, test := range []struct{ name, duration, want string }{
		{"validate", "2", ""}, {"validate", "abc", "rdma_perftest_duration"}, {"other", "2", "no built-in playbook"},
	} {
		options := load.Options{ExtraVars: []string{"rdma_perftest_duration=" + test.duration}}
		plan, problems := load.Builtin(test.name, load.Settings{Options: options, Inventory: inv, Modules: tasks.Modules(), Dialer: dialer})
		if (plan != nil) != (test.want == "") || !strings.Contains(problems.Error(), test.want) {
			t.Errorf("%+v: %v", test, problems)
		}
	}
}

func TestImportsThatMultiplyAreRefused(t *testing.T) {
	files := map[string]string{"20.yaml": "[]"}
	for i := range 20 {
		files[fmt.Sprintf("%d.yaml", i)] = fmt.Sprintf("[import_tasks: %d.yaml, import_tasks: %[1]d.yaml]", i+1)
	}
	expectProblems(t, scenario{tasks: " [import_tasks: 0.yaml]", files: files}, "error … tasks and imports")
}
