package system

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/tasks/host/script"
)

const deviceFiles = " /sys/block/*/size /sys/block/*/removable /sys/block/*/queue/rotational /sys/block/*/queue/scheduler " +
	"/sys/block/*/queue/logical_block_size /sys/block/*/queue/discard_granularity /sys/block/*/device/model /sys/block/*/device/vendor $partition_files"

var chosenScheduler = regexp.MustCompile(`\[(.*)\]`)

func blockDeviceFacts(found gathered) *value.Dict {
	devices, partitions := value.NewDict(), map[string]*value.Dict{}
	files := slices.Sorted(maps.Keys(found.files))
	for _, file := range files {
		if isDisk, _ := path.Match("/sys/block/*/size", file); !isDisk {
			continue
		}
		folder := path.Dir(file)
		disk := extent(found, folder, folder)
		partitions[folder] = value.NewDict()
		disk.Update(value.NewDict("removable", found.file(folder+"/removable"), "rotational", found.file(folder+"/queue/rotational"),
			"support_discard", found.file(folder+"/queue/discard_granularity"), "sectorsize", found.file(folder+"/queue/logical_block_size"),
			"scheduler_mode", script.Capture(chosenScheduler, found.file(folder+"/queue/scheduler")), "partitions", partitions[folder],
			"model", value.OrNull(found.file(folder+"/device/model")), "vendor", value.OrNull(found.file(folder+"/device/vendor"))))
		devices.Set(path.Base(folder), disk)
	}
	for _, file := range files {
		folder := path.Dir(file)
		if disk := path.Dir(folder); path.Base(file) == "start" && partitions[disk] != nil {
			partition := extent(found, disk, folder)
			partition.Set("start", found.file(file))
			partitions[disk].Set(path.Base(folder), partition)
		}
	}
	return devices
}

// extent describes a disk or a partition. The kernel counts 512-byte sectors, whatever the disk's own.
func extent(found gathered, disk, folder string) *value.Dict {
	own := lists.Filter(strings.Fields(found.Text("holders")), func(holder string) bool { return path.Dir(holder) == folder+"/holders" })
	holders := lists.Map(own, path.Base)
	sectors := number(found.file(folder + "/size"))
	size, units := float64(sectors)*512, []string{"Bytes", "KB", "MB", "GB", "TB", "PB"}
	for ; size >= 1024 && len(units) > 1; size /= 1024 {
		units = units[1:]
	}
	return value.NewDict("sectors", sectors, "size", fmt.Sprintf("%.2f %s", size, units[0]), "holders", holders,
		"sectorsize", number(found.file(disk+"/queue/logical_block_size")))
}
