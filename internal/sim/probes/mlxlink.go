package probes

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"rdmarun/internal/sim/hardware"
)

// optics is a module as a port has it.
type optics struct {
	serial      string
	temperature int
	rx          []string
}

func opticsOf(port *hardware.Port) optics {
	o := optics{fmt.Sprintf("SIMM%06d", port.Module), 46 + port.Module%5, []string{"0", "1", "0", "1"}}
	if port.Dim {
		o.rx[2] = "-9"
	}
	if port.Hot {
		o.temperature = 74
	}
	return o
}

func (o optics) section() map[string]any {
	return map[string]any{
		"Vendor Name": "Simulated       ", "Vendor Part Number": "SIM-DR4         ", "Vendor Serial Number": o.serial + "      ", "FW Version": "1.2.3",
		"Cable Type": "Optical Module (separated)", "Transfer Distance [m]": "0", "Temperature [C]": fmt.Sprint(o.temperature, " [-5..75]"),
		"Rx Power Current [dBm]": strings.Join(o.rx, ",") + " [-8..6]", "Tx Power Current [dBm]": "2,2,2,2 [-6..6]",
	}
}

// switchIn returns the LID of a device such as lid-5,mlx5_0,1.
func switchIn(args []string) (lid int, found bool) {
	_, err := fmt.Sscanf(args[min(1, len(args)-1)], "lid-%d,", &lid)
	return lid, err == nil
}

// mlxlink has every switch port healthy.
func mlxlink(machine *hardware.Machine, args []string) (string, int) {
	flags := slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return slices.Contains([]string{"-c", "-m", "--rx_fec_histogram", "--show_histogram"}, arg)
	})
	switch {
	case machine.LacksVendorTools():
		return "sh: mlxlink: not found", 127
	case !slices.Contains(flags, "--json") || len(flags) != 3 && (len(flags) != 5 || flags[2] != "-p"):
		return notModelled(args)
	}
	port := portIn(machine, args)
	lid, ofSwitch := switchIn(args)
	if ofSwitch {
		port = &hardware.Port{Card: hardware.HDR()}
	} else if port == nil {
		return "-E- Failed to open device: No such file or directory", 1
	}
	link, module := port.Card.Link(), opticsOf(port)
	if ofSwitch {
		module.serial = fmt.Sprintf("SIMS%d-%s", lid, flags[3])
	}
	state, speed, width, info := "Active", "IB-"+link.Speed(), fmt.Sprint(link.Lanes, "x"), module.section()
	if port.Card.LinkLayer == hardware.RoCE {
		speed = fmt.Sprint(link.Gbps, "G")
	}
	// The counters were cleared in 1970.
	minutes := float64(time.Now().UnixMilli()) / 60e3
	opcode, advice, rate, raw, errors := "0", "No issue was observed", "15E-255", "2E-9", int64(0)
	switch {
	case !port.Carrier():
		state, speed, width, opcode, advice, rate, raw = "Polling", "N/A", "N/A", "2", "Negotiation failure", "N/A", "N/A"
		if port.Unplugged {
			state, opcode, advice, info = "Disable", "1024", "Cable is unplugged", map[string]any{"Identifier": "N/A"}
		}
	case port.BitErrors:
		opcode, advice, rate, raw, errors = "15", "Bad signal integrity", "3E-9", "3E-4", int64(minutes*60*3*float64(link.Gbps))
	}
	sections := map[string]map[string]any{
		"Operational Info":     {"State": state, "Speed": speed, "Width": width},
		"Troubleshooting Info": {"Status Opcode": opcode, "Recommendation": advice},
	}
	for flag, section := range map[string]struct {
		name   string
		fields map[string]any
	}{
		"-m": {"Module Info", info},
		"-c": {"Physical Counters and BER Info", map[string]any{
			"Time Since Last Clear [Min]": fmt.Sprintf("%.1f", minutes), "Effective Physical Errors": fmt.Sprint(errors), "Effective Physical BER": rate, "Raw Physical BER": raw,
		}},
		"--show_histogram": {"Histogram of FEC Errors", map[string]any{"Bin 1": map[string][]string{"values": {"[1]", "4711"}}}},
	} {
		if slices.Contains(args, flag) {
			sections[section.name] = section.fields
		}
	}
	text, _ := json.MarshalIndent(map[string]map[string]any{ // Strings and numbers always marshal.
		"status": {"code": 0, "message": "success"},
		"result": {"output": sections},
	}, "", "   ")
	return string(text), 0
}

// mlxreg knows who a switch is, and its firmware.
func mlxreg(_ *hardware.Machine, args []string) (string, int) {
	if len(args) != 5 || args[4] != "--get" {
		return notModelled(args)
	}
	var out strings.Builder
	switch lid, found := switchIn(args); {
	case found && args[3] == "MSGI":
		for i, word := range slices.Collect(slices.Chunk(fmt.Appendf(nil, "SIMSW%07d", lid), 4)) {
			fmt.Fprintf(&out, "serial_number[%d]  | 0x%s\n", i, hex.EncodeToString(word))
		}
	case found && args[3] == "MGIR":
		out.WriteString("extended_major     | 0x0000001b\nextended_minor     | 0x000007dc\nextended_sub_minor | 0x000003f2\n")
	default:
		return notModelled(args)
	}
	return "Field Name         | Data\n==============================\n" + out.String(), 0
}

// moduleOf is what ethtool -m says.
func moduleOf(port *hardware.Port) (string, int) {
	if port.Guest() || port.Unplugged || port.Card.LinkLayer != hardware.RoCE {
		return "netlink error: Operation not supported", 1
	}
	module := opticsOf(port)
	var out strings.Builder
	line := func(name, value string) { fmt.Fprintf(&out, "\t%-42s: %s\n", name, value) }
	line("Vendor name", "Simulated")
	line("Vendor PN", "SIM-DR4")
	line("Vendor SN", module.serial)
	line("Module temperature", fmt.Sprintf("%d.00 degrees C / %d.00 degrees F", module.temperature, 32+module.temperature*9/5))
	for i, level := range module.rx {
		line(fmt.Sprintf("Rcvr signal avg optical power(Channel %d)", i+1), "1.0000 mW / "+level+".00 dBm")
	}
	line("Module temperature high alarm threshold", "75.00 degrees C / 167.00 degrees F")
	line("Module temperature low alarm threshold", "-5.00 degrees C / 23.00 degrees F")
	line("Laser rx power high alarm threshold", "3.9811 mW / 6.00 dBm")
	line("Laser rx power low alarm threshold", "0.1585 mW / -8.00 dBm")
	return out.String(), 0
}

// dmesg has only the boot, during which every link is down at first.
func dmesg(machine *hardware.Machine, args []string) (string, int) {
	if len(args) > 0 {
		return notModelled(args)
	}
	var out strings.Builder
	for _, port := range machine.Ports {
		driver, _ := port.Card.Drivers()
		fmt.Fprintf(&out, "[    9.100000] %s %s %s: Link down\n", driver, port.PCIAddress(), port.Netdev)
	}
	return out.String(), 0
}
