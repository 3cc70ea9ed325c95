package main

import (
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/sim/hardware"
)

// A grade is what a run must make of a fault.
type grade int

const (
	// fails, warns and tells ask for a finding that is a failure, a warning, or either.
	fails grade = iota + 1
	warns
	tells
	// stops asks that the run does not pass, and names the culprits in a finding or as untested.
	stops
	// allowed is what the manual calls no fault. It may be remarked on, and meant must not fail.
	allowed
	meant
	// harmless is scored as a healthy cluster.
	harmless
)

// duty is what the manual promises for a fault.
type duty struct {
	grade grade
	codes []finding.Code
	// retested faults show only in tests. Their culprits can be known only with three healthy partners,
	// and without those the finding may be inconclusive. The culprits of a nameless one never can.
	retested, nameless bool
	// afterSoundRun marks a fault that only an earlier run can show.
	afterSoundRun bool
	// eitherSide marks a difference that has no wrong side, such as a version. Where most have it, to name the others is as right.
	eitherSide bool
	// unlessProved marks one that is allowed if every port that it struck passes its tests.
	unlessProved bool
	// unlessUnproved marks a cable that may go unnamed if the run does not claim to have proved it.
	unlessUnproved bool
	// A busy host must be neither tested nor accused. The ports behind a faulty uplink are healthy.
	busy, uplink bool
	// byCable asks that each faulty cable is named by both ends, or by the switch that has them all.
	byCable bool
	// inHost marks a fault whose fix must not speak of cables.
	inHost bool
}

func must(g grade, codes ...finding.Code) duty { return duty{grade: g, codes: codes} }

func retested(codes ...finding.Code) duty { return duty{grade: fails, codes: codes, retested: true} }

func (d duty) when(applies bool, other duty) duty {
	if applies {
		return other
	}
	return d
}

func (d duty) with(change func(*duty)) duty {
	change(&d)
	return d
}

func afterSoundRun(d *duty) { d.afterSoundRun = true }
func unlessProved(d *duty)  { d.unlessProved = true }
func nameless(d *duty)      { d.nameless = true }
func eitherSide(d *duty)    { d.eitherSide = true }
func byCable(d *duty)       { d.byCable = true }
func inHost(d *duty)        { d.inHost = true }

// duties gives each fault's, as far as it has spread.
func duties(t *truth) map[hardware.FaultKind]duty {
	var (
		all = t.share == allHosts
		// A cloud guest sees neither its switches nor its PCIe links.
		guest      = slices.ContainsFunc(t.ports, (*hardware.Port).Guest)
		seesSwitch = !guest && slices.ContainsFunc(t.ports, func(p *hardware.Port) bool { return p.Card.LinkLayer == hardware.InfiniBand })

		slow    = retested(finding.LowBandwidth)
		lossy   = retested(finding.LowBandwidth, finding.Congestion)
		down    = must(fails, finding.PortDown)
		missing = must(fails, finding.DeviceMissing)
		trained = must(fails, finding.LinkDegraded).when(all && !seesSwitch, must(tells, finding.LinkDegraded).with(nameless))
		// Half the card's rate everywhere is how many clusters are built.
		halved = trained.when(all && !seesSwitch, must(fails, finding.LinkDegraded, finding.Regression).with(afterSoundRun).with(nameless))
		pcie   = must(fails, finding.PCIeDegraded).when(guest, retested(finding.PCIeDegraded, finding.LowBandwidth))
		// Without its RDMA driver, a Broadcom card is plain Ethernet.
		unbound = missing.when(all && slices.ContainsFunc(t.ports, func(p *hardware.Port) bool { return p.Card.Broadcom }), must(stops, finding.DeviceMissing))
		local   = must(fails, finding.VerbsError, finding.DeviceMissing).with(inHost)
	)
	between := duty{grade: fails, codes: []finding.Code{finding.SwitchLink}, nameless: true, uplink: true}
	// Without the switches' own account a cable that is gone does not show, nor a slow one that traffic is spread around.
	// Where not even the leaves are known, as of a guest or a bond, tests cross only some of the cables.
	unseen, bond := duty{grade: allowed, uplink: true}, slices.ContainsFunc(t.ports, func(p *hardware.Port) bool { return p.Card.Bond })
	cable := between.when(guest || bond || t.layout.Adaptive, unseen).when(seesSwitch, between.with(byCable))
	// Behind narrow PCIe links, a rack cannot fill the uplinks that adaptive routing spreads it over.
	cable.unlessUnproved = t.layout.Adaptive && slices.Contains([]string{"hgx-a100", "connectx8"}, t.model.Name)
	// A setting that every port has is the site's choice.
	differs := func(g grade, codes ...finding.Code) duty {
		return must(g, codes...).when(t.uniform && g == fails, must(tells, codes...)).when(all, must(allowed))
	}
	// Nothing shows that most hosts have lost a setting, and not that a few were given it.
	unset := func(d duty) duty { return d.when(t.share == mostHosts, d.with(nameless)) }
	return map[hardware.FaultKind]duty{
		"": must(harmless), hardware.LimitedPKey: must(harmless), hardware.TablesTruncated: must(harmless), hardware.RoutesChange: must(harmless),

		hardware.Slow: slow, hardware.SlowSend: slow, hardware.SlowReceive: slow, hardware.Lossy: lossy,
		hardware.Congested:    lossy.when(all, retested(finding.Congestion)),
		hardware.Dead:         retested(finding.TestError),
		hardware.Hanging:      retested(finding.TestError),
		hardware.Intermittent: retested(finding.Intermittent).when(t.share == mostHosts, retested(finding.Intermittent).with(nameless)),
		hardware.HugeLatency:  retested(finding.HighLatency),
		hardware.HighLatency:  retested(finding.HighLatency).when(all || t.share == mostHosts, must(tells, finding.HighLatency, finding.Regression).with(afterSoundRun).with(nameless)),
		hardware.SymbolErrors: must(fails, finding.LinkErrors),
		hardware.BitErrors:    must(fails, finding.LinkErrors),
		hardware.DimModule:    must(warns, finding.LinkMarginal),
		hardware.HotModule:    must(warns, finding.ModuleHot),
		hardware.Flapping:     must(warns, finding.LinkFlapping),
		hardware.Firewalled:   must(tells, finding.TestError).with(nameless),

		hardware.SlowUplink: cable, hardware.SlowUplinkSend: cable, hardware.SlowUplinkReceive: cable, hardware.DeadUplink: cable,
		hardware.SlowSpine:  cable,
		hardware.UplinkDown: unseen.when(seesSwitch, cable.with(afterSoundRun)),
		hardware.LeafCutOff: between.with(func(d *duty) { d.codes = append(d.codes, finding.FabricSplit) }),

		hardware.PortDown:         down.when(t.uniform, must(stops, finding.PortDown)),
		hardware.DeadLeaf:         must(stops, finding.PortDown),
		hardware.Unplugged:        down.when(t.uniform, down.with(afterSoundRun)),
		hardware.BondMemberDown:   must(fails, finding.LinkDegraded, finding.PortDown),
		hardware.NoSubnetManager:  must(fails, finding.NoSubnetManager),
		hardware.OwnSubnetManager: must(fails, finding.FabricSplit).with(eitherSide).when(t.uniform, must(allowed)),

		hardware.SlowLink: halved.when(all && seesSwitch, must(tells, finding.LinkDegraded)), hardware.HalfWidth: halved, hardware.LowRate: trained, hardware.RoCE25: trained,
		hardware.SlowSwitch: must(meant).when(all, must(warns, finding.LinkDegraded, finding.LinkLimited).with(nameless)).when(!seesSwitch, trained),
		hardware.PCIeX8:     pcie, hardware.PCIeUplink: pcie,

		hardware.CardUnbound: unbound, hardware.NoDriver: unbound, hardware.NoUverbs: missing, hardware.VerbsRefused: missing,
		hardware.CardGone:  missing.when(t.share != onePort, must(stops, finding.DeviceMissing)).when(t.uniform, missing.with(afterSoundRun)),
		hardware.NoContext: local, hardware.NoQueuePair: local,

		hardware.MTU1500:   must(fails, finding.MTUMismatch, finding.MTULow).when(t.uniform, must(tells, finding.MTUMismatch, finding.MTULow)),
		hardware.NoAddress: must(fails, finding.GIDMissing).when(t.share == mostHosts, must(stops, finding.GIDMissing)).when(t.uniform, must(fails, finding.GIDMissing).with(afterSoundRun)),
		hardware.PFCOff:    unset(differs(fails, finding.PFCMismatch, finding.ToSLossy)),
		hardware.TrustPCP:  unset(differs(fails, finding.TrustMismatch)),
		hardware.ECNOff:    unset(differs(warns, finding.ECNMismatch)),
		hardware.OtherToS:  must(warns, finding.ToSMismatch, finding.ToSLossy),

		hardware.OtherNUMANode:   must(warns, finding.NUMAMismatch).with(eitherSide).when(t.uniform, must(allowed)),
		hardware.OldFirmware:     differs(warns, finding.FirmwareMismatch).with(eitherSide).when(t.tied(), must(warns, finding.FirmwareMismatch).with(nameless)),
		hardware.OldDriver:       differs(warns, finding.DriverMismatch).with(eitherSide),
		hardware.OldPerftest:     differs(warns, finding.PerftestMismatch).with(eitherSide),
		hardware.PendingFirmware: must(warns, finding.FirmwarePendingReset),
		hardware.Powersave:       must(warns, finding.CPUGovernor),
		hardware.LowMemlock:      must(warns, finding.MemlockLow),
		hardware.OrdinaryMemlock: must(fails, finding.MemlockLow).with(unlessProved),
		hardware.ACSOn:           must(warns, finding.ACSEnabled),
		hardware.IOMMUOn:         must(warns, finding.IOMMUEnabled),
		hardware.SlowGPU:         must(allowed),
		hardware.NCCLOverTCP:     must(allowed),
		hardware.NoPeerMemory:    must(warns, finding.PeerMemoryMissing),

		hardware.NoPerftest:     must(stops, finding.PerftestMissing),
		hardware.Unreachable:    must(stops),
		hardware.ForeignProgram: {grade: stops, busy: true},
	}
}

// tied reports whether the fault has one of every host's two cards of a make, so that there is no majority.
func (t *truth) tied() bool {
	return t.share == wholeRail && lists.Count(t.model.Hosts(1)[0].Cards, func(c hardware.Card) bool { return c.PSID == t.ports[0].Card.PSID }) == 2
}
