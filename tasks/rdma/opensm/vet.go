package opensm

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/sysroot"
)

//go:embed vet.sh
var vetScript script.File

func vet(ctx context.Context, host *module.Host, args opensmArgs) error {
	said, err := sysroot.Ask(ctx, host, "checking the options with the host's OpenSM", vetScript.With("settings", args.settings().lines()))
	if err != nil {
		return err
	}
	return errors.Join(vetOptions(args.settings(), said.Text("remarks"), said.Text("understood")), vetEngines(args.RoutingEngine, said.Text("help")))
}

func vetOptions(wanted options, said, written string) error {
	understood := script.Pairs(written, " ")
	maps.DeleteFunc(understood, func(key, _ string) bool { return strings.HasPrefix(key, "#") })
	if len(understood) == 0 {
		return fmt.Errorf("the host's OpenSM does not write its configuration back: %.500s", said)
	}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		// Some keys are taken but never written.
		got, shown := understood[key]
		if strings.Contains(said, `Unrecognized token: "`+key+`"`) || !shown && !strings.Contains(said, "Option:"+key+" ") && optionKinds()[key] == "" {
			hint := source.Suggest(key, slices.Collect(maps.Keys(understood)))
			errs = append(errs, source.Problem{Message: fmt.Sprintf("options: the host's OpenSM has no option %q", key), Hint: hint})
		} else if shown && !sameSetting(key, wanted[key], got) {
			errs = append(errs, fmt.Errorf("options: the host's OpenSM does not take %s for %s, and would use %s", wanted[key], key, got))
		}
	}
	for line := range strings.Lines(said) {
		if len(errs) == 0 && (strings.Contains(line, "Invalid") || strings.Contains(line, "-E-") || strings.Contains(line, "Warning")) {
			errs = append(errs, fmt.Errorf("options: the host's OpenSM says: %s", strings.TrimSpace(line)))
		}
	}
	return errors.Join(errs...)
}

func sameSetting(key, wanted, got string) bool {
	a, aIsNumber := number(wanted)
	b, bIsNumber := number(got)
	switch {
	case aIsNumber && bIsNumber:
		// 0 stands for no limit, which OpenSM writes as a large number.
		return a == b || key == "max_wire_smps" && a == 0
	case strings.HasPrefix(key, "cc_"):
		// These are tables, written back in another form.
		return true
	}
	return strings.Trim(wanted, `"'`) == got
}

func vetEngines(wanted engines, help string) error {
	_, paragraph, _ := strings.Cut(help, "Supported engines:")
	paragraph, _, _ = strings.Cut(paragraph, "\n--")
	supported := strings.FieldsFunc(paragraph, func(r rune) bool { return r == ',' || r == '.' || unicode.IsSpace(r) })
	// If the help lists none, the log still tells which engine ran.
	if len(supported) == 0 {
		return nil
	}
	for _, name := range wanted {
		if name != "minhop" && name != "no_fallback" && !slices.Contains(supported, name) {
			return fmt.Errorf("routing_engine: the host's OpenSM has no %q, only minhop, %s", name, strings.Join(supported, ", "))
		}
	}
	return nil
}
