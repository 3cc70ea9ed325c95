package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"rdmarun/internal/ansible/ansiblecfg"
)

// engineWork is a playbook that contacts no host, and asserts its own result.
type engineWork struct {
	// title has a %d for the size, which the playbook sees as the variable size.
	title, play string
	// oneHost is set where the size is not that of the inventory.
	oneHost bool
	// limit excludes every other host by name, and a tenth of the hosts by patterns of this format.
	limit string
	// files returns those that the playbook needs, by name.
	files func(size int) map[string]string
}

const (
	combinePlay = `tasks:
  - set_fact: {peers: "{{ peers | default({}) | combine({item: hostvars[item].ib_ip}) }}"}
    loop: "{{ groups.all }}"
  - assert: {that: "peers | length == size and peers[inventory_hostname] == ib_ip", quiet: true}`
	hostsFile = `# for {{ inventory_hostname }}
{% for h in groups['all'] CONDITION %}
{{ hostvars[h].ib_ip }} {{ h }} {{ hostvars[h]['rack'] }} {{ hostvars[h].ansible_host | default(h) }}
{% endfor %}
`
	templatePlay = `tasks: [assert: {that: "lookup('template', '../%s').count(' r') == size - %d", quiet: true}]`
	limitedPlay  = `tasks: [{assert: {that: "ansible_play_hosts | length == size * 9 // 20"}, run_once: true}]`
	rolesPlay    = `tasks:
  - {include_role: {name: "r{{ item }}", public: true}, loop: "{{ range(size) }}"}
  - meta: flush_handlers
  - assert: {that: "role_names | length == size and handled == size and r0_port == 0"}`
)

func manyRoles(size int) map[string]string {
	files := map[string]string{}
	for i := range size {
		role := fmt.Sprint("r", i)
		files["roles/"+role+"/defaults/main.yml"] = fmt.Sprintf("%s_port: %d", role, i)
		files["roles/"+role+"/tasks/main.yml"] = "[{assert: {that: true, quiet: true}, changed_when: true, notify: " + role + "}]"
		files["roles/"+role+"/handlers/main.yml"] = "[{name: " + role + `, set_fact: {handled: "{{ handled | default(0) + 1 }}"}}]`
	}
	return files
}

func sharedVariables(size int) map[string]string {
	var text strings.Builder
	for i := range size {
		fmt.Fprintf(&text, "v%d: %d\n", i, i)
	}
	return map[string]string{"group_vars/all.yml": text.String()}
}

func growingWorks() map[int][]engineWork {
	const mappings = "range(size) | map('dict_kv', 'port') | list"
	return map[int][]engineWork{
		5_000: {
			{title: "`include_role` of %d roles with a handler each", oneHost: true, play: rolesPlay, files: manyRoles},
		},
		10_000: {
			{title: "`serial: 1` on %d hosts", play: `serial: 1
  tasks: [assert: {that: "ansible_play_hosts | length == size", quiet: true}]`},
			{title: "`group_by` and `add_host` under `serial: 1` on %d hosts", play: `serial: 1
  tasks:
  - group_by: {key: "{{ rack }}"}
  - add_host: {name: "{{ inventory_hostname }}-bmc", groups: "{{ rack }}_bmc"}
  - assert: {that: "groups[rack][-1] == inventory_hostname and groups[rack] | length == groups[rack ~ '_bmc'] | length", quiet: true}`},
			{title: "The strategy `free`, with `group_by`, on %d hosts", play: `strategy: free
  tasks: [group_by: {key: "{{ rack }}"}, assert: {that: "rack in group_names and ansible_play_hosts | length == size", quiet: true}]`},
			{title: "%d hosts that share as many variables", files: sharedVariables, play: `tasks: [assert: {that: "v7 == 7", quiet: true}]`},
			{title: "Indexing a templated list in a loop of %d items", oneHost: true, play: `vars: {names: "{{ range(size) | map('string') | list }}"}
  tasks: [{assert: {that: "names[item] == item | string", quiet: true}, loop: "{{ range(size) }}"}]`},
		},
		100_000: {
			{title: "`unique` and `difference` on %d mappings", oneHost: true, play: `vars: {ports: "{{ ` + mappings + ` }}"}
  tasks: [{set_fact: {left: "{{ (ports + ports) | unique | difference(ports[1:]) }}"}}, assert: {that: "left == [{'port': 0}]"}]`},
			{title: "`-l` with exclusions on %d hosts", limit: "n%05d*", play: limitedPlay},
			{title: "`-l` with exclusions by regular expression on %d hosts", limit: `~n%05d\d$`, play: limitedPlay},
			{title: "A skipped loop of %d items", oneHost: true, play: `tasks: [{fail: , loop: "{{ range(size) }}", when: item < 0}]`},
		},
	}
}

// engine measures what the control machine does by itself.
func (b *bench) engine(ctx context.Context) (rows []row, err error) {
	if err := errors.Join(b.write("all.j2", strings.Replace(hostsFile, "CONDITION", "", 1)),
		b.write("others.j2", strings.Replace(hostsFile, "CONDITION", "if h != inventory_hostname", 1))); err != nil {
		return nil, err
	}
	if rows, err = b.combine(ctx, 256, target{must: 256, atMost: true}); err != nil {
		return nil, err
	}
	for i, template := range []struct {
		title, file string
		wanted      target
	}{
		{"A template that loops over `hostvars`, on each of %d hosts", "all.j2", target{must: 1, aim: 0.3, atMost: true}},
		{"The same with a loop that leaves out the host itself, on %d hosts", "others.j2", target{must: 2.5, aim: 0.8, atMost: true}},
	} {
		spent, size := costs{}, b.scaled(1000)
		if err := b.runEngine(ctx, engineWork{title: template.title, play: fmt.Sprintf(templatePlay, template.file, i)}, size, &spent); err != nil {
			return rows, err
		}
		rows = append(rows, engineRow(fmt.Sprintf(template.title, size)+": processor time", spent, spent.processor, " s", template.wanted))
	}
	for _, largest := range []int{5_000, 10_000, 100_000} {
		for _, work := range growingWorks()[largest] {
			var small, large costs
			size := 100 * b.scaled(largest/1000)
			if err := errors.Join(b.runEngine(ctx, work, size, &small), b.runEngine(ctx, work, 10*size, &large)); err != nil {
				return rows, err
			}
			rows = append(rows, growth(fmt.Sprintf(strings.Replace(work.title, "%d", "%d, then %d", 1), size, 10*size), 10, small, large)...)
		}
	}
	return rows, nil
}

// facts is apart from engine, since it has a million items.
func (b *bench) facts(ctx context.Context) ([]row, error) {
	once := *b
	once.repeats = 1
	return once.combine(ctx, 1024, target{must: 1024, atMost: true})
}

func (b *bench) combine(ctx context.Context, hosts int, wanted target) ([]row, error) {
	var spent costs
	work := engineWork{title: "`set_fact` with `combine` in a loop over %d hosts, on each", play: combinePlay}
	if err := b.runEngine(ctx, work, b.scaled(hosts), &spent); err != nil {
		return nil, err
	}
	return []row{engineRow(fmt.Sprintf(work.title, b.scaled(hosts))+": memory", spent, spent.mebibytes, " MiB", wanted)}, nil
}

func engineRow(work string, spent costs, judged series, unit string, wanted target) row {
	ours := rounded(spent.seconds.median()) + " s, " + rounded(spent.mebibytes.median()) + " MiB"
	return row{work: work, ours: ours, processor: processorTimes(spent), result: judged.spread(), unit: unit, target: wanted}
}

func (b *bench) runEngine(ctx context.Context, work engineWork, size int, into *costs) error {
	var hosts, excluded strings.Builder
	for i := 0; i < size && (i == 0 || !work.oneHost); i++ {
		fmt.Fprintf(&hosts, "n%06d ansible_connection=local rack=r%d ib_ip=10.%d.%d.%d\n", i, i/32, i>>16, i>>8&255, i&255)
		if i%2 == 1 {
			fmt.Fprintf(&excluded, "n%06d\n", i)
		} else if i%100 == 0 && work.limit != "" {
			fmt.Fprintf(&excluded, work.limit+"\n", i/10)
		}
	}
	playbook := "- hosts: all\n  gather_facts: false\n  " + work.play + "\n"
	files := map[string]string{"hosts.ini": hosts.String(), "excluded": excluded.String(), "site.yaml": playbook}
	if work.files != nil {
		maps.Copy(files, work.files(size))
	}
	// A folder of its own keeps one work's group_vars and roles from the next.
	defer os.RemoveAll(b.path("engine"))
	for name, text := range files {
		name = filepath.Join("engine", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(b.path(name)), 0o755), b.write(name, text)); err != nil {
			return err
		}
	}
	args := []string{"-i", "engine/hosts.ini", "engine/site.yaml", "-e", fmt.Sprintf("{size: %d}", size)}
	if work.limit != "" {
		args = append(args, "-l", "!@engine/excluded")
	}
	for range b.repeats {
		cmd := exec.Command(b.rdmarun, b.rdmarunArgs(args...)...)
		cmd.Env = ansiblecfg.Without(os.Environ())
		if err := b.measure(ctx, fmt.Sprintf(work.title, size), cmd, into); err != nil {
			return err
		}
	}
	return nil
}
