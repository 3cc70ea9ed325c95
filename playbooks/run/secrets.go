package run

import (
	"encoding/json"
	"maps"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/record"
	"rdmarun/internal/text/secret"
	"rdmarun/playbooks/load"
)

// secrets keeps the run's passwords and decrypted values out of what it shows and records.
type secrets struct{ *secret.Set }

func newSecrets(plan *load.Plan) *secrets {
	s := &secrets{plan.Settings.Vault().Secrets()}
	s.ExemptHosts(plan.Settings.Inventory.Hosts())
	s.AddPasswords(plan.Passwords...)
	return s
}

func (s *secrets) hiddenDiff(diff module.Diff) string {
	if diff.Before != diff.After && (s.IsContent(diff.After) || s.IsContent(diff.Before)) {
		diff.Before, diff.After = "", "(the content is from a vault, and is not shown)\n"
		return s.HideDistinct(unified(diff))
	}
	return s.HideInDiff(unified(diff))
}

func (s *secrets) hideInTests(tests []record.Test) []record.Test {
	tests = slices.Clone(tests)
	for i := range tests {
		test := &tests[i]
		for _, text := range []*string{&test.Error, &test.ClientCommand, &test.ServerCommand, &test.ClientOutput, &test.ServerOutput} {
			*text = s.Hide(*text)
		}
		test.Settings = s.HideDistinct(test.Settings)
	}
	return tests
}

func (s *secrets) hideInUpdate(learnt record.Update) record.Update {
	learnt.Tests, learnt.Findings, learnt.Untested = s.hideInTests(learnt.Tests), slices.Clone(learnt.Findings), slices.Clone(learnt.Untested)
	for i := range learnt.Findings {
		finding := &learnt.Findings[i]
		finding.Summary, finding.Problem, finding.Fix = s.HideDistinct(finding.Summary), s.HideDistinct(finding.Problem), s.HideDistinct(finding.Fix)
		finding.Evidence = lists.Map(finding.Evidence, s.Hide)
	}
	for i := range learnt.Untested {
		learnt.Untested[i].Reason = s.Hide(learnt.Untested[i].Reason)
	}
	s.hideInSettings(&learnt)
	return learnt
}

// maskedProgress masks passwords in the events that modules send themselves.
type maskedProgress struct {
	record.Progress
	secrets *secrets
}

func (p maskedProgress) Warn(message string) { p.Progress.Warn(p.secrets.Hide(message)) }

func (p maskedProgress) Transferred(host, file string, sent, total int64) {
	p.Progress.Transferred(host, p.secrets.Hide(file), sent, total)
}

func (p maskedProgress) RoundFinished(round record.Round, tests []record.Test) {
	p.Progress.RoundFinished(round, p.secrets.hideInTests(tests))
}

// hideInSettings withholds whole each setting that holds a secret.
func (s *secrets) hideInSettings(learnt *record.Update) {
	learnt.Settings = slices.Clone(learnt.Settings)
	for i := range learnt.Settings {
		groups := slices.Clone(learnt.Settings[i].Groups)
		for k := range groups {
			groups[k].Arguments, groups[k].Variables = s.withhold(groups[k].Arguments), s.withhold(groups[k].Variables)
		}
		learnt.Settings[i].Groups = groups
	}
	if learnt.Recheck != nil {
		learnt.Recheck.Overrides = lists.Map(learnt.Recheck.Overrides, s.Hide)
	}
}

func (s *secrets) withhold(settings record.Values) record.Values {
	settings = maps.Clone(settings)
	for name, setting := range settings {
		if s.Hide(string(setting)) != string(setting) {
			settings[name] = json.RawMessage(`"` + record.Withheld + `"`)
		}
	}
	return settings
}
