package network

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"rdmarun/tasks/host/network/manager"
)

// rail is a request for an interface that the host has, or will have.
type rail struct {
	Request
	// parent is set if name is a partition's interface.
	name, parent string
	// saved is what earlier tasks asked for, and wanted is that with this task's wishes.
	saved, wanted settings
	before        observed
	// files is what the interface's files should hold. Any others should be absent.
	files map[string]file
	// atBoot lists the knobs that the unit sets.
	atBoot []string
}

type file struct{ mode, text string }

// decide works out what the interface should be like, or why it cannot be.
func (r *rail) decide(m machine, seen observed, options Options, addresses []netip.Prefix) (err error) {
	r.before = seen
	if r.saved, err = parseSettings(seen.files[settingsPath(r.name)]); err != nil {
		return fmt.Errorf("%s is damaged, so remove it: %w", settingsPath(r.name), err)
	}
	if err := r.checkKind(); err != nil || options.absent() {
		return err
	}
	r.wanted = settings{manager: r.saved.manager, addresses: addresses, mtu: cmp.Or(r.MTU, r.saved.mtu), knobs: r.saved.knobs.With(r.Knobs)}
	if addresses == nil {
		r.wanted.addresses = r.saved.addresses
	}
	if r.definesLink() || r.saved.manager != "" {
		choice := manager.Choice{Current: r.saved.manager, TakeOver: options.TakeOver}
		if options.Manager != "auto" {
			choice.Asked = manager.Name(options.Manager)
		}
		if r.wanted.manager, err = m.managers.Choose(seen.claims, choice); err != nil {
			return err
		}
	}
	// NetworkManager always sets a mode, so it is told the present one.
	if r.InfiniBand && r.wanted.manager == manager.NetworkManager {
		r.wanted.knobs = Knobs{}.With(Knobs{KnobMode: seen.link.mode}).With(r.wanted.knobs)
	}
	r.render(m)
	return cmp.Or(r.checkLink(m), r.checkKnobs(m), r.checkFiles())
}

func (r *rail) definition(m machine, s settings) manager.Definition {
	if s.manager == "" {
		return manager.Definition{}
	}
	return s.manager.Define(manager.Link{
		Name: r.name, InfiniBand: r.InfiniBand, Addresses: s.addresses, MTU: s.mtu,
		Mode: s.knobs[KnobMode], Parent: r.parent, PKey: r.PKey,
	}, m.managers)
}

func (r *rail) render(m machine) {
	definition := r.definition(m, r.wanted)
	r.atBoot = slices.DeleteFunc(r.wanted.knobs.keys(), func(key string) bool {
		return key == KnobMode && definition.SetsMode || key == KnobPKey && definition.MakesPartition
	})
	r.files = map[string]file{settingsPath(r.name): {"644", r.wanted.text(r.parent, r.atBoot)}}
	if definition.Path != "" {
		r.files[definition.Path] = file{definition.Mode, definition.Text}
	}
	if len(r.atBoot) > 0 {
		r.files[unitPath(r.name)] = file{"644", unitText(r.name, r.parent)}
		r.files[applyPath] = file{"644", manager.Header + applyScript}
	}
}

// owns reports whether a file that exists is rdmarun's. NetworkManager drops the
// header when a profile is edited through it.
func (r *rail) owns(path string) bool {
	return strings.HasPrefix(r.before.files[path], manager.Header) ||
		r.saved.manager == manager.NetworkManager && strings.HasSuffix(path, ".nmconnection")
}

// staleFiles lists the files that are to be written or removed.
func (r *rail) staleFiles(seen observed) []string {
	return slices.DeleteFunc(r.paths(), func(path string) bool {
		content, exists := seen.files[path]
		if wanted, ok := r.files[path]; ok {
			return content == wanted.text
		}
		return !exists || path == applyPath || !r.owns(path)
	})
}
