package opensm

import (
	"fmt"
	"maps"
	"strings"
)

// An instance of OpenSM is named by its port's GUID, which outlasts the renaming of devices.
const (
	configFolder  = "/etc/opensm/rdmarun"
	unitTemplate  = "/etc/systemd/system/rdmarun-opensm@.service"
	cacheFolder   = "/var/cache/opensm"
	managedHeader = "# Written by rdmarun's rdma_opensm, which overwrites changes.\n"
)

func unitName(guid string) string       { return "rdmarun-opensm@" + guid + ".service" }
func configPath(guid string) string     { return configFolder + "/" + guid + ".conf" }
func partitionsPath(guid string) string { return configFolder + "/" + guid + ".partitions" }
func logPath(guid string) string        { return "/var/log/opensm." + guid + ".log" }

// staleMark is there from before an instance's files change until it has been
// restarted, so that the next run finishes what an interrupted one began.
func staleMark(guid string) string { return "/run/rdmarun-opensm." + guid + ".stale" }

// unitFile starts OpenSM over until it stays up, since at boot the driver may come later.
func unitFile(program string) string {
	return managedHeader + `[Unit]
Description=OpenSM InfiniBand subnet manager on port %i
Documentation=man:opensm(8)
After=openibd.service rdma.service rdma-hw.target
Before=remote-fs-pre.target
StartLimitIntervalSec=0

[Service]
Environment=OSM_CACHE_DIR=` + cacheFolder + `/%i
ExecStartPre=-/sbin/modprobe ib_umad
ExecStart=` + program + ` --config ` + configPath("%i") + `
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
`
}

// settings returns the lines that all of a task's instances share.
func (a opensmArgs) settings() options {
	// Unless the log is flushed, it does not yet show which engine made the routes.
	settings := options{"sm_priority": fmt.Sprint(a.Priority), "force_log_flush": "TRUE"}
	if len(a.RoutingEngine) > 0 {
		settings["routing_engine"] = strings.Join(a.RoutingEngine, ",")
	}
	maps.Copy(settings, a.Options)
	return settings
}

// files returns an instance's files by path. One that must not exist is empty.
func (a opensmArgs) files(guid string) map[string]string {
	own, partitions := options{"guid": guid, "log_file": logPath(guid)}, ""
	if a.Partitions != nil {
		own["partition_config_file"], partitions = partitionsPath(guid), partitionsFile(a.Partitions)
	}
	return map[string]string{configPath(guid): managedHeader + own.lines() + a.settings().lines(), partitionsPath(guid): partitions}
}
