package system

import (
	"regexp"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
)

// pythons lists the interpreters which Ansible would try, in its order.
func pythons(host *module.Host) string {
	names := "python3.14 python3.13 python3.12 python3.11 python3.10 python3.9 /usr/bin/python3 python3"
	// rdmarun needs no Python, so a variable that cannot be evaluated must not stop it.
	if v, defined, err := host.Variables.Lookup("ansible_python_interpreter"); defined && err == nil && !strings.HasPrefix(value.Text(v), "auto") {
		names = strings.TrimPrefix(value.Text(v), "/usr/bin/env ")
	}
	return names
}

var pythonAnswer = regexp.MustCompile(`^(.*)\nPython ((\d+)\.(\d+)\.(\d+)(?:(a|b|rc)(\d+))?)`)

func pythonFacts(answer string) *value.Dict {
	match := pythonAnswer.FindStringSubmatch(answer)
	if match == nil {
		return nil
	}
	major, minor, micro, serial := number(match[3]), number(match[4]), number(match[5]), number(match[7])
	level := map[string]string{"": "final", "a": "alpha", "b": "beta", "rc": "candidate"}[match[6]]
	return value.NewDict("python_version", match[2], "python", value.NewDict(
		"executable", match[1], "version_info", []any{major, minor, micro, level, serial},
		"version", value.NewDict("major", major, "minor", minor, "micro", micro, "releaselevel", level, "serial", serial)))
}
