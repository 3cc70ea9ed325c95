package opensm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/module/moduletest"
	"rdmarun/tasks/host/sysfs"
)

func TestMistakesAreFoundBeforeTheRun(t *testing.T) {
	for arguments, want := range map[string]string{
		"{priority: 100}":                                             "OpenSM would turn it into 0, the lowest",
		"{priority: -1}":                                              "not a number from 0 to 15",
		"{options: {optimize_neighbors: true}}":                       "no such option",
		"{options: {sa_priority: 100}}":                               "use the argument priority",
		"{options: {guid: [0x1, 0x2]}}":                               "one OpenSM binds one port",
		"{options: {-dd: true}}":                                      "debug option 0",
		"{options: {ignore_other_sm: yes}}":                           "two masters",
		"{options: {daemon: true}}":                                   "foreground",
		"{options: {sweep_intervall: 5}}":                             `did you mean "sweep_interval"`,
		"{options: {lmc: 8}}":                                         "not a number from 0 to 7",
		"{options: {qos: sometimes}}":                                 "qos",
		`{options: {log_prefix: "a\nguid 0x1"}}`:                      "one line",
		"{routing_engine: [ftre]}":                                    `did you mean "ftree"`,
		"{routing_engine: 'ftree updn'}":                              "not the name of a routing engine",
		"{devices: []}":                                               "devices is empty",
		"{partitions: [{name: a, pkey: 0x8000}]}":                     "not a partition key",
		"{partitions: [{name: 'a;b', pkey: 1}]}":                      "must be a letter",
		"{partitions: [{name: a, pkey: 1, mtu: 4092}]}":               "not one of 256",
		"{partitions: [{name: a, pkey: 1, full: [node1]}]}":           "not a port's GUID",
		"{partitions: [{name: a, pkey: 1}, {name: b, pkey: 0x8001}]}": "the same pkey",
		"{partitions: [{name: a, pkey: 1, sl: 1}]}":                   "qos: true",
		// A vendor's OpenSM may have these.
		"{routing_engine: dfp2, options: {force_link_speed_ext2: 1, max_op_vls_ca: 2}}": "",
	} {
		mistakes, _ := Module().Check(moduletest.YAML(t, arguments))
		if got := fmt.Sprint(mistakes); !strings.Contains(got, want) || (want == "") != (len(mistakes) == 0) {
			t.Errorf("%s: mistakes %s, want %q", arguments, got, want)
		}
	}
}

func TestOptionsAreWrittenAsOpenSMReadsThem(t *testing.T) {
	var got options
	if err := got.Decode(moduletest.YAML(t, "{qos: 'true', console: off, subnet_prefix: 0xfe80000000000001, log_flags: '0x0f'}")); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff("console off\nlog_flags 15\nqos TRUE\nsubnet_prefix 0xfe80000000000001\n", got.lines()); diff != "" {
		t.Error(diff)
	}
}

func TestPartitionsKeepTheDefaultOne(t *testing.T) {
	got := partitionsFile([]partition{
		{Name: "fast", PKey: 2, IPoIB: true, MTU: 4096, Rate: 100},
		{Name: "empty", PKey: 3, Full: []member{}},
	})
	want := managedHeader + "Default=0x7fff, ipoib : ALL=full ;\nfast=0x0002, ipoib, mtu=5, rate=16 : ALL=full ;\nempty=0x0003 :  ;\n"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// twoRails returns a task on a host with two active ports and no instance.
func twoRails(units map[string]unit) *opensmTask {
	t := &opensmTask{installation: installation{program: "/usr/sbin/opensm", sminfo: true, files: map[string]string{}, units: units}}
	for i := range 2 {
		t.ports = append(t.ports, sysfs.Port{Device: fmt.Sprint("mlx5_", i), Number: "1", LinkLayer: "InfiniBand", State: "ACTIVE", GUID: fmt.Sprintf("0x%016x", i+1)})
	}
	t.chosen = t.ports
	return t
}

func TestEachPackagingsServiceIsRetired(t *testing.T) {
	active := unit{"LoadState": "loaded", "ActiveState": "active", "UnitFileState": "enabled", "FragmentPath": "/usr/lib/x"}
	masked := unit{"LoadState": "masked", "ActiveState": "inactive"}
	for name, c := range map[string]struct {
		units map[string]unit
		want  string
	}{
		"Debian": {map[string]unit{"opensm.service": active, "opensm@0x1.service": active}, "stop opensm.service;stop opensm@0x1.service;mask opensm.service;disable opensm@0x1.service"},
		"RHEL":   {map[string]unit{"opensm.service": active, "opensmd.service": {"LoadState": "not-found"}}, "stop opensm.service;mask opensm.service;mask opensmd.service"},
		"OFED":   {map[string]unit{"opensm.service": masked, "opensmd.service": active}, "stop opensmd.service;mask opensmd.service"},
		"own":    {map[string]unit{"opensm.service": {"UnitFileState": "enabled", "FragmentPath": "/etc/systemd/system/opensm.service"}}, "disable opensm.service"},
	} {
		change := twoRails(c.units).change()
		got := strings.NewReplacer("systemctl --no-ask-password --quiet ", "", "-- ", "", "'", "").Replace(strings.Join(append(change.stop, change.bar...), ";"))
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestEachPortHasAnInstanceOfItsOwn(t *testing.T) {
	task := twoRails(map[string]unit{})
	first, second := task.ports[0].GUID, task.ports[1].GUID
	task.installation.files = task.change().files
	for _, guid := range []string{first, second} {
		if config := task.installation.files[configPath(guid)]; strings.Count(config, "guid ") != 1 || !strings.Contains(config, "guid "+guid) {
			t.Errorf("the configuration for %s is:\n%s", guid, config)
		}
		task.units[unitName(guid)] = unit{"ActiveState": "active", "UnitFileState": "enabled"}
	}
	task.Devices, task.chosen, task.Priority = []string{"mlx5_1"}, task.ports[1:], 5
	if diff := cmp.Diff([]string{second}, task.change().restart); diff != "" {
		t.Errorf("restarts: %s", diff)
	}
	task.State = "absent"
	if diff := cmp.Diff(map[string]string{configPath(second): ""}, task.change().files); diff != "" {
		t.Errorf("removals: %s", diff)
	}
}

func TestReplacingThePackagedServiceMustNotOrphanAFabric(t *testing.T) {
	task := twoRails(map[string]unit{"opensm.service": {"ActiveState": "active"}})
	task.unmanaged = []process{{"7", "opensm"}}
	for ports, spares := range map[int]bool{1: false, 2: true} {
		task.chosen = task.ports[:ports]
		if step := task.step(task.change()); step.Harmless || step.SparesManager != spares {
			t.Errorf("with %d ports: %+v", ports, step)
		}
	}
}

func TestAStrangerOnAnotherPortIsLeftAlone(t *testing.T) {
	ports := twoRails(nil).ports
	for command, want := range map[string]bool{"opensm -B": true, "opensm -g 0": true, "opensm --guid 0x02": true, "opensm -g 0x3 -B": false} {
		if got := (process{command: command}).mayBind(ports); got != want {
			t.Errorf("%s: mayBind is %v", command, got)
		}
	}
}

func TestAnUnsettledElectionIsNoSuccess(t *testing.T) {
	up := sysfs.Port{Device: "mlx5_0", Number: "1", LinkLayer: "InfiniBand", State: "ACTIVE", PhysicalState: "LinkUp"}
	other := manager{guid: "b", state: "master", priority: 1}
	for want, managers := range map[string][2]manager{
		"does not answer":    {{}, other},
		"the state discover": {{state: "discover"}, other},
		"no master answers":  {{state: "standby"}, {}},
		"are both master":    {{guid: "a", state: "master"}, other},
		"has not finished":   {{state: "standby"}, other},
		"does not hand over": {{state: "standby", priority: 9}, other},
	} {
		e := election{port: up, unit: unit{"ActiveState": "active"}, own: managers[0], master: managers[1]}
		e.readLog("Jan 01 00:00:00 1 [2] 0x01 -> osm_vendor_bind: ERR 5424: Unable to open port\n")
		if got := e.obstacle(); !strings.Contains(got, want) || !strings.Contains(got, "ERR 5424") {
			t.Errorf("obstacle %q, want %q and the log's error", got, want)
		}
	}
}

func TestTheNextManagerStartsOnceThisOneHasJoinedOrCannot(t *testing.T) {
	up, running := sysfs.Port{State: "INIT", PhysicalState: "LinkUp"}, unit{"ActiveState": "active"}
	for name, c := range map[string]struct {
		election
		want bool
	}{
		"silent":           {election{port: up, unit: running}, true},
		"discovering":      {election{port: up, unit: running, own: manager{state: "discover"}}, true},
		"in a first sweep": {election{port: up, unit: running, own: manager{state: "master"}}, true},
		"master":           {election{port: up, unit: running, own: manager{state: "master"}, listed: 1}, false},
		"standby":          {election{port: up, unit: running, own: manager{state: "standby"}}, false},
		"crashed":          {election{port: up}, false},
		"without a link":   {election{port: sysfs.Port{State: "DOWN", PhysicalState: "Polling"}, unit: running}, false},
	} {
		if got := c.joining(); got != c.want {
			t.Errorf("%s: joining is %v", name, got)
		}
	}
}
