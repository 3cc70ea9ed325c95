package main

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
)

// operator runs shell lines in a folder of its own, with a webhook that keeps what it is sent.
type operator struct {
	t           *testing.T
	dir         string
	environment []string
	posts       chan string
}

func newOperator(t *testing.T) *operator {
	t.Helper()
	o := &operator{t: t, dir: t.TempDir(), posts: make(chan string, 16)}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		o.posts <- string(body)
	}))
	t.Cleanup(server.Close)
	o.environment = append(os.Environ(), "HOME="+o.dir, webhookVariable+"="+server.URL+"/hook-T0KEN")
	return o
}

func (o *operator) run(status int, script string) string {
	o.t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = o.dir, o.environment
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		o.t.Fatalf("%s: %v, want status %d:\n%s", script, err, status, output)
	}
	return string(output)
}

func (o *operator) write(name, text string) {
	o.t.Helper()
	if err := os.WriteFile(filepath.Join(o.dir, name), []byte(text), 0o600); err != nil {
		o.t.Fatal(err)
	}
}

// posted returns all that the webhook got since it was last asked.
func (o *operator) posted() (text string) {
	for len(o.posts) > 0 {
		text += <-o.posts
	}
	return text
}

func (o *operator) want(text string, parts ...string) {
	o.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			o.t.Errorf("%q is missing from:\n%s", part, cmp.Or(text, "nothing"))
		}
	}
}

func TestTheTimeLimitEndsWithAReport(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.write("site.yaml", "- hosts: all\n  gather_facts: false\n  tasks:\n    - shell: sleep 600\n    - shell: touch late\n")
	o.want(o.run(5, "rdmarun -i here, -c local site.yaml --time-limit 1"), "INCOMPLETE: the time limit stopped the run")
	o.want(o.run(0, "test ! -e late; cat reports/latest/report.json"), `"timed_out": true`, `"status": "incomplete"`)
	o.want(o.posted(), `"timed_out":true`)
}

func TestAnOutageIsPostedAndATypingSlipIsNot(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.write("slip.yaml", "- hosts: all\n  tasks:\n    - shel: date\n")
	o.write("cmdb", "#!/bin/sh\necho the database is down >&2; exit 1\n")
	for _, slip := range []string{
		"validate -i gone.yaml", "-i here, slip.yaml", "-i here, gone.yaml", "validate -i here, -l there", "validate -i here, --duration soon",
		"validate -i here, --baseline gone.json", "validate -i here, --slurm-qos high", "validate -i here, --report-url reports.example.org",
		"validate -i cmdb --syntax-check",
	} {
		o.run(1, "chmod +x cmdb; rdmarun "+slip+" -c local")
		if text := o.posted(); text != "" {
			t.Errorf("%s posted %s", slip, text)
		}
	}
	for outage, cause := range map[string]string{"-i cmdb": "the inventory script", "-i here, --report-dir cmdb/reports": "cannot write reports"} {
		o.run(1, "rdmarun validate -c local "+outage)
		o.want(o.posted(), `"status":"fail"`, "did not start: "+cause)
	}
}

func TestSecretsAppearInNoOutput(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.write("hosts.yaml", "all:\n  hosts:\n    here: {ansible_password: login-T0KEN, ansible_become_password: sudo-T0KEN}\n")
	o.write("site.yaml", `- hosts: all
  gather_facts: false
  tasks:
    - debug: {var: "hostvars.here"}
    - copy: {content: "{{ ansible_password }}\n", dest: "{{ playbook_dir }}/copy"}
    - copy: {content: "unlogged-T0KEN\n", dest: "{{ playbook_dir }}/unlogged"}
      no_log: true
    - shell: echo {{ item }}; exit 1
      loop: [looped-T0KEN]
      no_log: true
      ignore_errors: true
    - shell: echo shown {{ ansible_become_password }} >&2; exit 1
`)
	all := o.run(2, "rdmarun -i hosts.yaml -c local site.yaml -vvv --diff")
	all += o.run(2, "rdmarun -i hosts.yaml -c local site.yaml --webhook-format slack")
	all += o.run(0, "for format in html junit csv prom md json; do rdmarun report reports/latest --format $format; done") + o.posted()
	reports := os.DirFS(filepath.Join(o.dir, "reports"))
	if err := fs.WalkDir(reports, ".", func(path string, _ fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(reports, path)
		all += string(data)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	o.want(all, "shown ********")
	if at := strings.Index(all, "T0KEN"); at >= 0 {
		t.Errorf("a secret shows in %q", all[max(at-200, 0):at+5])
	}
}

func TestNightlyExamples(t *testing.T) {
	t.Parallel()
	cluster := simtest.Start(t, sim.Options{
		Hosts: hardware.Alike(3, hardware.HDR()), Unconfined: true,
		Faults: []hardware.Fault{{Kind: hardware.FaultKind("port-down"), At: "node03"}},
	})
	examples, err := filepath.Abs(examplesFolder + "/nightly")
	crontab, errCron := os.ReadFile(examples + "/crontab")
	pipeline, errCI := os.ReadFile(examples + "/gitlab-ci.yml")
	inventory, errHosts := os.ReadFile(cluster.Inventory())
	var jobs map[string]struct{ Script []string }
	if err := errors.Join(err, errCron, errCI, errHosts, yaml.Unmarshal(pipeline, &jobs)); err != nil {
		t.Fatal(err)
	}
	o := newOperator(t)
	o.write("hosts.yaml", string(inventory))
	o.run(0, "mkdir group_vars; echo 'rdma_perftest_duration: 1' >group_vars/all.yaml")
	o.environment = append(o.environment, "PATH="+examples+":"+os.Getenv("PATH"), "INVENTORY=hosts.yaml", "REPORTS=reports", "METRICS=rdmarun.prom")

	_, line, _ := strings.Cut(string(crontab), "* * * root ")
	o.want(o.run(0, line), "FAIL", "node03/mlx5_0/1")
	o.want(o.run(0, "cat rdmarun.prom"), "rdmarun_run_success 0", `host="node03",device="mlx5_0",port="1",code="port_down"`)
	o.want(o.posted(), "port_down")

	job := strings.Join(jobs["validate-fabric"].Script, "\n")
	o.run(3, job)
	o.want(o.run(0, "cat junit.xml report.html"), `<failure type="port_down"`, "</html>")
	o.run(1, "rm hosts.yaml junit.xml\n"+job)
	o.run(0, "test ! -e junit.xml")
}
