package system

import (
	"cmp"
	_ "embed"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/tasks/host/script"
)

const onlineFile = "/sys/devices/system/cpu/online"

const hardwareFiles = onlineFile + " /proc/self/status /proc/meminfo /proc/cpuinfo /proc/uptime /proc/mounts /sys/class/dmi/id/bios_* /sys/class/dmi/id/board_* /sys/class/dmi/id/chassis_* " +
	"/sys/class/dmi/id/product_* /sys/class/dmi/id/sys_vendor"

//go:embed hardware.sh
var hardwareScript script.File

func hardwareFacts(found gathered) *value.Dict {
	facts := value.NewDict()
	facts.Update(memoryFacts(found.files["/proc/meminfo"]))
	facts.Update(processorFacts(found.files["/proc/cpuinfo"]))
	if count := usableProcessors(found); count > 0 {
		facts.Set("processor_nproc", count)
	}
	if text := found.files["/proc/uptime"]; text != "" {
		facts.Set("uptime_seconds", number(text))
	}
	for name := range strings.FieldsSeq("bios_date bios_vendor bios_version board_asset_tag chassis_asset_tag chassis_serial chassis_vendor chassis_version board_name board_serial board_vendor board_version " +
		"product_name product_serial product_uuid product_version system_vendor") {
		facts.Set(name, cmp.Or(found.file("/sys/class/dmi/id/"+strings.Replace(name, "system", "sys", 1)), "NA"))
	}
	facts.Set("form_factor", formFactor(found.file("/sys/class/dmi/id/chassis_type")))
	facts.Set("devices", blockDeviceFacts(found))
	if _, known := found.files["/proc/mounts"]; known {
		facts.Set("mounts", mountFacts(found))
	}
	return facts
}

// chassisTypes are SMBIOS's, by number.
const chassisTypes = "Unknown,Other,Unknown,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,Portable,Laptop,Notebook,Hand Held,Docking Station," +
	"All In One,Sub Notebook,Space-saving,Lunch Box,Main Server Chassis,Expansion Chassis,Sub Chassis,Bus Expansion Chassis,Peripheral Chassis," +
	"RAID Chassis,Rack Mount Chassis,Sealed-case PC,Multi-system,CompactPCI,AdvancedTCA,Blade,Blade Enclosure,Tablet,Convertible,Detachable," +
	"IoT Gateway,Embedded PC,Mini PC,Stick PC"

func formFactor(chassisType string) string {
	names := strings.Split(chassisTypes, ",")
	switch n, err := strconv.Atoi(chassisType); {
	case err != nil:
		return "NA"
	case n < 0 || n >= len(names):
		return "unknown (" + chassisType + ")"
	default:
		return names[n]
	}
}

func memoryFacts(meminfo string) *value.Dict {
	if meminfo == "" {
		return nil
	}
	kibibytes := script.Pairs(meminfo, ":")
	mb := func(name string) int64 { return number(kibibytes[name]) / 1024 }
	total, free, swap, swapFree := mb("MemTotal"), mb("MemFree"), mb("SwapTotal"), mb("SwapFree")
	available := free + mb("Cached") + mb("Buffers")
	return value.NewDict("memtotal_mb", total, "memfree_mb", free, "swaptotal_mb", swap, "swapfree_mb", swapFree, "memory_mb", value.NewDict(
		"real", value.NewDict("total", total, "used", total-free, "free", free),
		"nocache", value.NewDict("free", available, "used", total-available),
		"swap", value.NewDict("total", swap, "free", swapFree, "used", swap-swapFree, "cached", mb("SwapCached"))))
}

func processorFacts(cpuinfo string) *value.Dict {
	var names []string
	var last map[string]string
	sockets, threads := map[string]bool{}, 0
	for block := range strings.SplitSeq(cpuinfo, "\n\n") {
		cpu := script.Pairs(block, ":")
		if cpu["processor"] == "" {
			continue
		}
		for _, key := range []string{"processor", "vendor_id", "model name", "cpu"} {
			if cpu[key] != "" {
				names = append(names, cpu[key])
			}
		}
		// Where the kernel names no sockets, as on Arm, Ansible counts each processor as one.
		sockets[cmp.Or(cpu["physical id"], cpu["processor"])] = true
		last, threads = cpu, threads+1
	}
	if threads == 0 {
		return nil
	}
	cores := max(1, number(last["cpu cores"]))
	facts := value.NewDict("processor", names, "processor_count", len(sockets), "processor_cores", cores,
		"processor_threads_per_core", max(1, number(last["siblings"])/cores), "processor_vcpus", threads)
	if flags := strings.Fields(last["flags"]); len(flags) > 0 {
		facts.Set("flags", flags)
	}
	return facts
}

// usableProcessors counts those that are online and allowed. nproc would believe OMP_NUM_THREADS.
func usableProcessors(found gathered) int64 {
	var count int64
	for _, allowed := range spans(script.Pairs(found.files["/proc/self/status"], ":")["Cpus_allowed_list"]) {
		for _, online := range spans(found.file(onlineFile)) {
			count += max(0, min(allowed[1], online[1])-max(allowed[0], online[0])+1)
		}
	}
	// In a container, those online may be numbered anew.
	return cmp.Or(count, int64(strings.Count("\n"+found.files["/proc/cpuinfo"], "\nprocessor")))
}

// spans reads the kernel's lists, such as 0-3,8.
func spans(list string) (all [][2]int64) {
	for _, span := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) {
		first, last, _ := strings.Cut(span, "-")
		all = append(all, [2]int64{number(first), number(cmp.Or(last, first))})
	}
	return all
}

func mountFacts(found gathered) []any {
	sizes := map[string][]string{}
	for line := range strings.SplitSeq(found.Text("sizes"), "\n") {
		if fields := strings.SplitN(line, " ", 6); len(fields) == 6 {
			sizes[fields[5]] = fields
		}
	}
	uuids := script.Pairs(found.Text("uuids"), " ")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	mounts := []any{}
	for line := range strings.Lines(found.files["/proc/mounts"]) {
		fields := strings.Fields(line)
		if len(fields) < 6 || !strings.HasPrefix(fields[0], "/") && !strings.Contains(fields[0], ":/") {
			continue
		}
		path := unescape.Replace(fields[1])
		mount := value.NewDict("mount", path, "device", unescape.Replace(fields[0]), "fstype", fields[2], "options", fields[3],
			"dump", number(fields[4]), "passno", number(fields[5]), "uuid", cmp.Or(uuids[fields[0]], "N/A"))
		if size, answered := sizes[path]; answered {
			mount.Update(sizeFacts(size))
		} else {
			mount.Set("note", "Could not get extra information")
		}
		mounts = append(mounts, mount)
	}
	return mounts
}

func sizeFacts(fields []string) *value.Dict {
	n := lists.Map(fields, number) // some file systems count no inodes
	block, blocks, freeBlocks, inodes, freeInodes := n[0], n[1], n[2], n[3], n[4]
	return value.NewDict("size_total", block*blocks, "size_available", block*freeBlocks,
		"block_size", block, "block_total", blocks, "block_available", freeBlocks, "block_used", blocks-freeBlocks,
		"inode_total", inodes, "inode_available", freeInodes, "inode_used", inodes-freeInodes)
}
