package ansiblecfg

import (
	"regexp"
	"strings"
)

var managedField = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}|[{}]|%%|%[-_0^#]?[A-Za-z]`)

// managed turns ansible_managed into a template. Ansible fills in its {fields},
// then the template file's time for each % code, and then evaluates it.
func (r reader) managed() string {
	fields := map[string]string{
		"{file}": "{{ template_path }}", "{host}": "{{ template_host }}", "{uid}": "{{ template_uid }}", "{{": "{", "}}": "}", "%%": "%",
	}
	return managedField.ReplaceAllStringFunc(r.words(), func(field string) string {
		text, known := fields[field]
		switch {
		case known:
		case strings.HasPrefix(field, "%"):
			text = "{{ template_mtime.strftime('" + field + "') }}"
		default:
			r.report(false, "it may hold {file}, {host} and {uid}; write other braces twice", "has the unknown field %s", field)
		}
		return text
	})
}
