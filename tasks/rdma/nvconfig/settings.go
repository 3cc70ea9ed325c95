package nvconfig

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
)

// setting is one parameter and what it is to be: a number, or the name of one.
type setting struct{ name, text string }

func (s setting) String() string { return s.name + "=" + s.text }

// settings keeps the playbook's order.
type settings []setting

var (
	parameterName = regexp.MustCompile(`^([A-Z][A-Z0-9_]*)(?:\[(\d{1,3})(?:\.\.(\d{1,3}))?\])?$`)
	parameterText = regexp.MustCompile(`^\w[\w.:-]*$`)
	linkTypeName  = regexp.MustCompile(`^LINK_TYPE_P\d+$`)
	gluedValue    = regexp.MustCompile(`^(SPLIT_MODE|SRIOV_EN|NUM_OF_VFS)(\d+)$`)
)

func (*settings) TypeName() string { return "mapping" }

func (s *settings) Decode(v any) error {
	return module.DecodeEntries(v, func(name string, wanted any) error { return s.add(strings.ToUpper(name), wanted) })
}

// add spells out a range such as SPLIT_PORT[1..4].
func (s *settings) add(name string, wanted any) error {
	if glued := gluedValue.FindStringSubmatch(name); glued != nil {
		hint := ""
		if glued[1] == "SPLIT_MODE" {
			hint = ", which only a switch has"
		}
		return fmt.Errorf("there is no such parameter; write %s: %s%s", glued[1], glued[2], hint)
	}
	parts := parameterName.FindStringSubmatch(name)
	if parts == nil {
		return errors.New("is not the name of a parameter, as in SRIOV_EN or SPLIT_PORT[1..4]")
	}
	text, err := settingText(parts[1], wanted)
	if err != nil {
		return err
	}
	names := []string{name}
	if parts[3] != "" {
		first, _ := strconv.Atoi(parts[2]) // Both are digits.
		last, _ := strconv.Atoi(parts[3])
		if last < first {
			return errors.New("the range runs backwards")
		}
		for names = nil; first <= last; first++ {
			names = append(names, fmt.Sprintf("%s[%d]", parts[1], first))
		}
	}
	for _, name := range names {
		if s.has(name) {
			return fmt.Errorf("%s is given twice", name)
		}
		*s = append(*s, setting{name, text})
	}
	return nil
}

func (s settings) has(name string) bool {
	return slices.ContainsFunc(s, func(one setting) bool { return one.name == name })
}

func settingText(name string, wanted any) (string, error) {
	text := value.Text(wanted)
	if truth, isBool := wanted.(bool); isBool {
		text = map[bool]string{false: "0", true: "1"}[truth]
	}
	if wanted == nil || !parameterText.MatchString(text) {
		return "", fmt.Errorf("needs a number or the name of a value, not %s", value.Repr(wanted))
	}
	var choices []string
	switch {
	case linkTypeName.MatchString(name):
		choices = []string{"IB", "ETH", "VPI", "1", "2", "3"}
	case name == "SRIOV_EN":
		choices = []string{"TRUE", "FALSE", "1", "0"}
	}
	if choices != nil && !slices.Contains(choices, strings.ToUpper(text)) {
		return "", fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
	}
	return text, nil
}
