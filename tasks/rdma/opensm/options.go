package opensm

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
)

//go:embed options.txt
var upstreamOptions string

const ignoresOthers = "OpenSM would ignore every other subnet manager, and two masters would fight over the fabric"

// options holds lines of opensm.conf, as text by key.
type options map[string]string

func (*options) TypeName() string { return "mapping" }

// Decode refuses what no OpenSM takes. A key that it does not know may be a
// vendor's, and is left for the host's OpenSM to judge.
func (o *options) Decode(v any) error {
	*o = options{}
	kinds := optionKinds()
	return module.DecodeEntries(v, func(key string, setting any) error {
		text, err := optionText(kinds[key], setting)
		if refusal := refuseOption(key, text, kinds); refusal != "" {
			return errors.New(refusal)
		}
		(*o)[key] = text
		return err
	})
}

func (o options) lines() string {
	var out strings.Builder
	for _, key := range slices.Sorted(maps.Keys(o)) {
		fmt.Fprintln(&out, key, o[key])
	}
	return out.String()
}

func optionKinds() map[string]string {
	kinds := map[string]string{}
	for line := range strings.Lines(upstreamOptions) {
		if words := strings.Fields(line); words[0] != "#" {
			for _, key := range words[1:] {
				kinds[key] = words[0]
			}
		}
	}
	return kinds
}

var optionKey = regexp.MustCompile(`^\w+$`)

func refuseOption(key, text string, kinds map[string]string) string {
	switch key {
	case "optimize_neighbors":
		return "tutorials show it, but OpenSM has no such option; routing_engine chooses how routes are made"
	case "sa_priority":
		return "tutorials show it, but OpenSM has no such option; use the argument priority, from 0 to 15"
	case "guid":
		return "one OpenSM binds one port, and a second guid line only replaces the first; list the ports in devices, and each gets an instance"
	case "sm_priority":
		return "use the argument priority"
	case "routing_engine":
		return "use the argument routing_engine"
	case "log_file":
		return "each instance has a log of its own, " + logPath("GUID")
	case "daemon", "sm_inactive":
		if text == "TRUE" {
			return "the instance must run in the foreground, and take part in the election"
		}
	case "ignore_other_sm":
		if text == "TRUE" {
			return ignoresOthers
		}
	case "-dd", "dd", "-d", "debug":
		return "-dd is not more logging: it is read as debug option 0, so " + ignoresOthers + "; for more logging set log_flags"
	}
	if !optionKey.MatchString(key) {
		return "is not a key of opensm.conf"
	}
	if known := slices.Collect(maps.Keys(kinds)); kinds[key] == "" && misspelt(key, known) {
		return "OpenSM has no such option; " + source.Suggest(key, known)
	}
	return ""
}

// misspelt is stricter than a suggestion, since vendors' keys resemble
// upstream's, and some only add a digit to one.
func misspelt(word string, known []string) bool {
	if slices.Contains(known, strings.TrimRight(word, "0123456789")) {
		return false
	}
	const long = 12
	return slices.ContainsFunc(known, func(other string) bool {
		slips := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(other))
		return slips <= 1 || slips == 2 && len(word) >= long
	})
}

// optionText writes a value as OpenSM needs it: to OpenSM, all but TRUE is false.
func optionText(kind string, v any) (string, error) {
	// OpenSM cuts lines at 1023 bytes.
	const longest = 900
	text := strings.TrimSpace(value.Text(v))
	switch v.(type) {
	case nil, []any, *value.Dict:
		return "", fmt.Errorf("needs a single value, not %s", value.Kind(v))
	case bool:
		if kind == "text" && v == false {
			// YAML has read "console: off" as a boolean.
			return "off", nil
		}
		text = strings.ToUpper(text)
	}
	if most, err := strconv.ParseUint(kind, 0, 64); err == nil {
		n, ok := number(text)
		switch {
		case !ok || n > most:
			return "", fmt.Errorf("%s is not a number from 0 to %d", value.Repr(v), most)
		case most > 1<<32:
			return fmt.Sprintf("0x%016x", n), nil
		}
		return strconv.FormatUint(n, 10), nil
	}
	switch {
	case kind == "boolean":
		truth, err := value.Bool(v)
		return strings.ToUpper(strconv.FormatBool(truth)), err
	case text == "" || len(text) > longest || strings.Contains(text, "#") || strings.ContainsFunc(text, unicode.IsControl):
		return "", fmt.Errorf("needs one line of at most %d characters, without #", longest)
	}
	return text, nil
}

func number(text string) (uint64, bool) {
	n, ok := new(big.Int).SetString(text, 0)
	if !ok || !n.IsUint64() {
		return 0, false
	}
	return n.Uint64(), true
}

// priority is a subnet manager's rank in the election.
type priority uint64

func (*priority) TypeName() string { return "integer" }

func (p *priority) Decode(v any) error {
	const highest = 15
	n, ok := number(value.Text(v))
	if !ok {
		return fmt.Errorf("%s is not a number from 0 to %d", value.Repr(v), highest)
	}
	if n > highest {
		return fmt.Errorf("%d is above %d, the highest; OpenSM would turn it into 0, the lowest", n, highest)
	}
	*p = priority(n)
	return nil
}

// engines lists routing engines in the order that they are tried.
type engines []string

func (*engines) TypeName() string { return "list" }

func (e *engines) Decode(v any) error {
	known := strings.Fields("minhop updn dnup file ftree lash dor torus-2QoS nue dfsssp sssp no_fallback ar_updn ar_ftree ar_torus ar_dor")
	for _, item := range value.AsList(v) {
		for name := range strings.SplitSeq(value.Text(item), ",") {
			name = strings.TrimSpace(name)
			if !optionKey.MatchString(strings.ReplaceAll(name, "-", "_")) {
				return fmt.Errorf("%q is not the name of a routing engine", name)
			}
			if !slices.Contains(known, name) && misspelt(name, known) {
				return fmt.Errorf("OpenSM has no engine %q; %s", name, source.Suggest(name, known))
			}
			*e = append(*e, name)
		}
	}
	return nil
}
