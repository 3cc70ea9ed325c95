package run

import (
	"encoding/json"
	"slices"

	"rdmarun/internal/record"
)

// hideInSettings withholds whole each setting that holds a secret.
func (s *secrets) hideInSettings(fabric *record.Fabric) {
	fabric.Settings = slices.Clone(fabric.Settings)
	for i := range fabric.Settings {
		groups := slices.Clone(fabric.Settings[i].Groups)
		for k := range groups {
			groups[k].Arguments, groups[k].Variables = s.withhold(groups[k].Arguments), s.withhold(groups[k].Variables)
		}
		fabric.Settings[i].Groups = groups
	}
	if fabric.Recheck != nil {
		for i, override := range fabric.Recheck.Overrides {
			fabric.Recheck.Overrides[i] = s.hide(override)
		}
	}
}

func (s *secrets) withhold(object json.RawMessage) json.RawMessage {
	var settings map[string]json.RawMessage
	if s.hide(string(object)) == string(object) || json.Unmarshal(object, &settings) != nil {
		return object
	}
	for name, setting := range settings {
		if s.hide(string(setting)) != string(setting) {
			settings[name] = json.RawMessage(`"` + record.Withheld + `"`)
		}
	}
	object, _ = json.Marshal(settings) // Its parts are JSON already.
	return object
}
