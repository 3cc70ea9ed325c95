package finding

const (
	slots       Topic = "PCIe slots"
	links       Topic = "Links and switches"
	software    Topic = "Cards, software and host settings"
	roce        Topic = "MTU and RoCE"
	tests       Topic = "Tests"
	collectives Topic = "Collectives"
	watching    Topic = "Watching a job"
	unknowns    Topic = "What the run could not tell"
)

const (
	cableFix    = "Clean and reseat the cable at both ends, or replace it, and check the switch port."
	qosFix      = "Give the hosts the settings that the switches have: rdma_roce does, and keeps them over a reboot."
	differs     = "The setting differs from that of its fabric or of `expect`"
	lossDiffers = differs + ", and PFC is used or expected"
)

// Small packets cost a card more than their headers, which are all that a ceiling allows for.
const linkReach, mtuReach = 0.85, 2.0 / 3

// The codes. Where several explain a test, the first is taken for its cause.
var (
	PCIeDegraded = row(Kind{
		Code: "pcie_degraded", Title: "degraded PCIe link", Topic: slots, From: Check | Test, Explains: Slowness, Reach: linkReach, Needs: Peers, Drains: true,
		Fail: "A PCIe link between the card and its root port trained below what both its ends can do, below its peers, or below `expect`",
		Fix:  "Reseat the card and its riser, and check the slot's speed and bifurcation in the BIOS.",
	})
	PCIeLimited = row(Kind{
		Code: "pcie_limited", Title: "slot too slow for the link", Topic: slots, From: Check | Test, Caps: true,
		Warn: "A healthy slot caps the link",
		Info: "The card runs at its best, and PCIe's overhead or a healthy link above the card caps the port; there is nothing to do",
		Fix:  "For the link's full rate, use a faster or wider slot, with a card that can fill it.",
	})
	NUMAMismatch = row(Kind{
		Code: "numa_mismatch", Title: "card on another NUMA node", Topic: slots, From: Check, Needs: Peers, HarmsCollectives: true,
		Warn: "The card is on another NUMA node than its peers",
		Fix:  "Move the card to the slot that it has on the other hosts, or jobs bound by their layout will cross sockets.",
	})
	NUMAUnknown = row(Kind{
		Code: "numa_unknown", Title: "unknown NUMA node", Topic: slots, From: Check,
		Info: "The host has several nodes and gives the card none",
		Fix:  "Update the BIOS. In a virtual machine, pass the host's topology on.",
	})

	PortDown = row(Kind{
		Code: "port_down", Title: "port down", Topic: links, From: Check | Topology | Test, Drains: true, Damage: true, HarmsCollectives: true,
		Fail: "No link, on a port that is active on its peers, or named in `devices` or the cabling plan; the link went down during a test; " +
			"or a port that an earlier run measured or an earlier step saw active is down, even with its whole rail (if it is no longer used, list it in `rdma_unused`)",
		Fix: "Check the cable and the switch port.",
	})
	LinkDegraded = row(Kind{
		Code: "link_degraded", Title: "degraded link", Topic: links, From: Check | Topology | Test, Explains: Slowness, Reach: linkReach, Needs: Peers, Drains: true,
		Fail: "The link [trained below](validation.md#rates) the same make of card or `expect`, far below what card and switch can do, or at a width or speed that no such card is built for; " +
			"or a member of a bond is down or slow",
		Warn: "All links of a kind are somewhat below what card and switch can do, or far below the card with a switch that is unknown or can do no better",
		Fix:  "Reseat or replace the cable, and check the speed and width that the switch port allows.",
	})
	LinkLimited = row(Kind{
		Code: "link_limited", Title: "links below their top speed", Topic: links, From: Topology,
		Info: "Most links between switches, or links whose `rate` is declared, run below what both ends support, as with older cables",
		Fix:  "None, if the cables or the switches' settings limit them on purpose.",
	})
	LinkErrors = row(Kind{
		Code: "link_errors", Title: "link errors", Topic: links, From: Check | Topology | Test, Explains: Slowness | Errors, Needs: Traffic | Switches, Drains: true, Damage: true,
		Fail: "During a test the link went down or recovered, or had 10 or more bit errors at over 120 an hour; its switch [counts many](links.md#topology); " +
			"or more than 1 bit in 10¹² is wrong after correction [while the run watches](links.md#link-health)",
		Warn: "It had fewer, or had them between two runs; mlxlink has advice; or more than 1 bit in 10¹² has been wrong after correction, since the counters were cleared",
		Fix:  cableFix,
	})
	LinkMarginal = row(Kind{
		Code: "link_marginal", Title: "marginal link", Topic: links, From: Check | Topology, Damage: true,
		Warn: "The link works, but its light or its raw errors are [near a limit](links.md#link-health), or far from those of its peers or its past",
		Fix:  "Clean the fibre's connectors at both ends. If that does not help, replace the module or the cable.",
	})
	ModuleHot = row(Kind{
		Code: "module_hot", Title: "hot module", Topic: links, From: Check | Topology, Damage: true,
		Warn: "A module is [near its own temperature alarm](links.md#link-health), or far hotter than its peers",
		Fix:  "Check the fans and the airflow around the port. If its neighbours are cool, replace the module.",
	})
	LinkFlapping = row(Kind{
		Code: "link_flapping", Title: "flapping link", Topic: links, From: Check, Damage: true,
		Warn: "The link [keeps going down](links.md#link-health)",
		Fix:  "Clean and reseat the cable at both ends, or replace it. The warning ends when the host's module is replugged, or the link has stayed up for 12 hours.",
	})
	SwitchLink = row(Kind{
		Code: "switch_link", Title: "bad link between switches", Topic: links, From: Topology | Test, Needs: Switches, HasSuspects: true,
		Fail: "A link between switches is slower than its peers though both ends can do better, is 1X, is counting errors, or is planned and down; " +
			"or tests of healthy ports [keep failing](links.md#blame) on a link, on all links of a switch, or on a path whose links are unknown",
		Warn: "It counts few errors, is up but not active (read the subnet manager's log), or is slower than its peers and `iblinkinfo` gave no answer; " +
			"or a module of it is [near a limit](links.md#link-health)",
		Fix: "Check the cable and both switch ports.",
	})
	UplinksUneven = row(Kind{
		Code: "uplinks_uneven", Title: "uneven uplinks", Topic: links, From: Topology, Needs: Switches,
		Warn: "A leaf has fewer uplinks than its peers, or none to a spine that they reach",
		Fix:  "Look for cables that are down or were never plugged in. If the leaf is built that way, run once with --accept-baseline.",
	})
	Miscabled = row(Kind{
		Code: "miscabled", Title: "wrong cabling", Topic: links, From: Topology, Needs: Switches,
		Fail: "A cable differs from [the plan](links.md#cabling-plans), two are swapped, or one that leads to no known port is absent",
		Warn: "A port is on the switch of another rail, and no plan lists it there",
		Fix:  "Move the cable, or correct the plan.",
	})
	NoSubnetManager = row(Kind{
		Code: "no_subnet_manager", Title: "no subnet manager", Topic: links, From: Check | Topology | Test,
		Fail: "An InfiniBand link is up, but no [subnet manager](setup.md#subnet-manager) has activated it",
		Warn: "The ports are active, but no manager answers, so no link that goes down comes back",
		Fix:  "Start a subnet manager (opensm, or the switch's own) on this fabric. If sminfo finds one, read its log and check where the cable leads.",
	})
	SubnetManagerConflict = row(Kind{
		Code: "subnet_manager_conflict", Title: "two master subnet managers", Topic: links, From: Topology, Needs: Switches,
		Fail: "Two managers are master, and still are `watch` seconds later",
		Fix:  "Stop all but one, or give them the same sm_key and turn ignore_other_sm off. If the subnets should be apart, find the cable that joins them.",
	})
	FabricSplit = row(Kind{
		Code: "fabric_split", Title: "split fabric", Topic: links, From: Check | Topology | Test, Needs: Peers, HasSuspects: true,
		Fail: "Some hosts have a rail under another subnet manager than the rest, and so cannot reach them. It names a single host's ports, and lists those of several as suspects",
		Fix: "Check the uplinks of these hosts' switch, and stop any subnet manager that should not run. " +
			"If the subnets are meant to be apart, give their hosts different rdma_fabric labels.",
	})

	// MemlockLow drains no node, as the limit is the login's.
	MemlockLow = row(Kind{
		Code: "memlock_low", Title: "low memlock limit", Topic: software, From: Check | Test, Explains: Errors,
		Fail: "The task's user may lock less than [a test needs](validation.md#settings), or perftest cannot register memory. [`rdma_tune`](setup.md#tuning) lifts the limit",
		Warn: "Root has that limit, and is exempt from it",
		Info: "Another user may lock less than 1 GiB",
		Fix:  "Put `* - memlock unlimited` in /etc/security/limits.d, and LimitMEMLOCK=infinity in the units that start jobs.",
	})
	DeviceMissing = row(Kind{
		Code: "device_missing", Title: "missing device", Topic: software, From: Check | Test, Explains: Errors, Needs: Peers, Drains: true,
		Fail: "A card is on the PCI bus without an RDMA device, `ib_uverbs` is not loaded, or the verbs library cannot see the device; or a host lacks " +
			"a port of `devices` or `expect`, one that [hosts built like it use](validation.md#missing-cards), or one that an earlier run or step saw (if it was taken out, run once with `--accept-baseline`)",
		Warn: "A host that is built differently has fewer ports than most, or a host has eight GPUs and seven cards",
		Fix: "Look for the card with lspci and for its driver's errors with dmesg; reseat it if it is gone. " +
			"If the host is built differently, give it its own rdma_perftest_devices.",
	})
	// VerbsError drains no node, as it may be the login's alone.
	VerbsError = row(Kind{
		Code: "verbs_error", Title: "verbs error", Topic: software, From: Test, Explains: Errors, Needs: Traffic, Damage: true,
		Fail: "perftest failed inside its host: it cannot open the device, make a protection domain or a queue, or hand the card a transfer",
		Fix:  "Check that ibv_devinfo works for this user, who needs access to /dev/infiniband, and look in dmesg for errors of the driver or the card's firmware.",
	})
	CardAlarm = row(Kind{
		Code: "card_alarm", Title: "card alarm", Topic: software, From: Check, Damage: true,
		Warn: "Within a day the driver [logged](links.md#link-health) a fatal error or overheating, or it says of this card alone that its slot gives too little power",
		Info: "It says that of most such cards, as on many healthy servers",
		Fix:  "Read dmesg on the host, and check its fans and the slot's power. If a fatal error recurs, update the firmware or replace the card.",
	})
	FirmwareMismatch = row(Kind{
		Code: "firmware_mismatch", Title: "different firmware", Topic: software, From: Check, Needs: Peers,
		Warn: "The running firmware differs from that of its peers or of `expect`. See [Rollouts](setup.md#rollouts)",
		Fix:  "Bring the cards to one version with rdma_firmware. If both versions are intended, list them under firmware in rdma_check_expect.",
	})
	FirmwarePendingReset = row(Kind{
		Code: "firmware_pending_reset", Title: "firmware awaiting a reset", Topic: software, From: Check,
		Warn: "The flash holds other firmware than the card runs",
		Fix:  "Drain the host, then reset the card (mlxfwreset) or reboot.",
	})
	DriverMismatch = row(Kind{
		Code: "driver_mismatch", Title: "different driver", Topic: software, From: Check, Needs: Peers,
		Warn: "The loaded driver differs. All drivers that came with a kernel count as `inbox`",
		Fix:  "Bring the hosts to one driver with rdma_ofed or rdma_inbox; one that is installed already needs a restart or a reboot.",
	})
	PerftestMismatch = row(Kind{
		Code: "perftest_mismatch", Title: "different perftest", Topic: software, From: Check, Needs: Peers,
		Warn: "The version of perftest differs",
		Fix:  "Install one version on all hosts: some cannot test with each other.",
	})
	PerftestMissing = row(Kind{
		Code: "perftest_missing", Title: "perftest missing", Topic: software, From: Check,
		Warn: "The ports cannot be measured",
		Fix:  "Install the perftest package.",
	})
	CPUGovernor = row(Kind{
		Code: "cpu_governor", Title: "power-saving CPU governor", Topic: software, From: Check,
		Warn: "`powersave` holds the clock down, or most hosts have `performance` and this one not",
		Info: "The governor is another than `performance`",
		Fix:  "Run cpupower frequency-set -g performance, and make it last with rdma_tune or tuned.",
	})
	ACSEnabled = row(Kind{
		Code: "acs_enabled", Title: "ACS enabled", Topic: software, From: Check, HarmsCollectives: true,
		Warn: "A PCIe switch between a card and a GPU redirects their traffic",
		Fix:  "Unless the host runs virtual machines, turn ACS off in the BIOS, or with setpci -s BRIDGE ECAP_ACS+0x6.w=0000 at each boot.",
	})
	IOMMUEnabled = row(Kind{
		Code: "iommu_enabled", Title: "IOMMU enabled", Topic: software, From: Check, HarmsCollectives: true,
		Warn: "An x86 host with GPUs translates its cards' addresses",
		Fix:  "Boot with iommu=pt, or turn the IOMMU off.",
	})
	PeerMemoryMissing = row(Kind{
		Code: "peer_memory_missing", Title: "peer memory module missing", Topic: software, From: Check | Test, HarmsCollectives: true,
		Fail: "A test cannot register GPU memory; `dmabuf` is the other way to",
		Warn: "`nvidia_peermem` is not loaded",
		Info: "The same with the open GPU driver, which has DMA-BUF",
		Fix:  "Run modprobe nvidia_peermem, and have it loaded at boot. It needs OFED; with the kernel's own driver, use the open GPU driver and DMA-BUF.",
	})

	GIDMissing = row(Kind{
		Code: "gid_missing", Title: "missing GID", Topic: roce, From: Check, Explains: Errors, Drains: true,
		Fail: "A port lacks the RoCE v2 GID with an IP address that its peers have, or an earlier run measured it and it has no address now",
		Warn: "Most of its rail lacks it, and other cards of its make have it",
		Info: "Most ports lack it",
		Fix:  "Give the port's netdev its IP address. If it has one, check that RoCE v2 is enabled, and reload the driver.",
	})
	GIDMismatch = row(Kind{
		Code: "gid_mismatch", Title: "different GID index", Topic: roce, From: Check, Explains: Errors, Needs: Peers,
		Info: "That GID has another index than on its peers",
		Fix:  "Let jobs choose their GID, or remove the netdev's other addresses and bring it down and up.",
	})
	MTUMismatch = row(Kind{
		Code: "mtu_mismatch", Title: "different MTU", Topic: roce, From: Check, Explains: Slowness | Errors, Reach: mtuReach, Needs: Peers, Drains: true,
		Fail: "A RoCE port's path MTU is below that of its fabric or of `expect`",
		Warn: "The MTUs differ in another way",
		Fix:  "Give all ports of the fabric one MTU, of 4200 or more.",
	})
	MTULow = row(Kind{
		Code: "mtu_low", Title: "low MTU", Topic: roce, From: Check | Test, Explains: Slowness, Reach: mtuReach,
		Warn: "A RoCE card's path MTU is below 4096 and `expect` does not ask for that, or an InfiniBand port's is below 2048",
		Fix:  "Set the MTU to 4200 or more on the hosts and on every switch port between them; 4092 gives a path MTU of only 2048.",
	})
	PFCMismatch = row(Kind{
		Code: "pfc_mismatch", Title: "different PFC", Topic: roce, From: Check, Explains: Slowness, Needs: Peers, Drains: true,
		Fail: lossDiffers, Warn: differs, Fix: qosFix,
	})
	TrustMismatch = row(Kind{
		Code: "trust_mismatch", Title: "different trust mode", Topic: roce, From: Check, Explains: Slowness, Needs: Peers, Drains: true,
		Fail: lossDiffers, Warn: differs, Fix: qosFix,
	})
	ToSLossy = row(Kind{
		Code: "tos_lossy", Title: "lossy ToS", Topic: roce, From: Check, Explains: Slowness,
		Warn: "The ToS leads to a priority without PFC",
		Fix:  "Set a ToS that leads to a lossless priority, such as 106 for priority 3.",
	})
	ToSMismatch      = row(Kind{Code: "tos_mismatch", Title: "different ToS", Topic: roce, From: Check, Explains: Slowness, Needs: Peers, Warn: differs, Fix: qosFix})
	ECNMismatch      = row(Kind{Code: "ecn_mismatch", Title: "different ECN", Topic: roce, From: Check, Needs: Peers, Warn: differs, Fix: qosFix})
	RoCEModeMismatch = row(Kind{Code: "roce_mode_mismatch", Title: "different RoCE mode", Topic: roce, From: Check, Needs: Peers, Warn: differs, Fix: qosFix})

	TestError = row(Kind{
		Code: "test_error", Title: "test errors", Topic: tests, From: Test, Explains: Slowness | Errors, Needs: Traffic, Damage: true,
		Fail: "The port or its path completes no test",
		Warn: "Tests could not be started (allow the TCP ports, or set `rdma_control_address`), or an error did not recur",
		Fix:  "Check that the port, its switch port and its peers have the same MTU, VLAN or partition, then check the cable.",
	})
	Intermittent = row(Kind{
		Code: "intermittent", Title: "intermittent errors", Topic: tests, From: Test, Explains: Errors, Needs: Traffic, Damage: true, HasSuspects: true,
		Fail: "The port had transport errors with two or more partners, and passed at other times",
		Fix:  "Look for a flapping link in dmesg and in the switch's log, and clean and reseat the cable. Prove the repair with the pattern soak.",
	})
	LowBandwidth = row(Kind{
		Code: "low_bandwidth", Title: "low bandwidth", Topic: tests, From: Test, Explains: Slowness | Errors, Needs: Traffic, Damage: true, Slow: true,
		Fail: "The port or its path misses its threshold",
		Warn: "It falls short of its peers, or a test failed and passed when repeated (run again on a quiet fabric)",
		Fix: "Check the port's error counters, cable and switch port, and any rate limit or other load on the host. " +
			"If the fault stays behind when the cable moves to another switch port, it is in the host.",
	})
	HighLatency = row(Kind{
		Code: "high_latency", Title: "high latency", Topic: tests, From: Test, Explains: Slowness, Needs: Traffic, Damage: true, Slow: true, HasSuspects: true,
		Fail: "The port or its path exceeds `max_latency_us`, or without that, 5 times its reference or 25 µs on hardware",
		Warn: "It is far above its peers, or a test failed and passed when repeated",
		Fix:  "Check the host's CPU governor, power saving and other load, and then the path to it.",
	})
	Regression = row(Kind{
		Code: "regression", Title: "fall from the baseline", Topic: tests, From: Test, Explains: Slowness, Needs: Traffic, Damage: true, Slow: true, HasSuspects: true,
		Fail: "Bandwidth fell by over 10% from the baseline; a noisy soft device is allowed up to 30%. Or [an upgrade made it worse](setup.md#what-stops-it)",
		Warn: "The port, or many together, [fell below the baseline](history.md#regressions). If that is intended, run once with `--accept-baseline`",
		Fix:  "Look at what they share and what has changed: firmware, driver, kernel, BIOS, the switches' settings, or other traffic.",
	})
	SharedBandwidth = row(Kind{
		Code: "shared_bandwidth", Title: "ports that slow each other", Topic: tests, From: Test, Needs: Traffic, Damage: true, HasSuspects: true, HarmsCollectives: true,
		Fail: "A host's ports pass alone, but together reach less than those of peer hosts, or than they did (if a fall is intended, run once with `--accept-baseline`)",
		Info: "Ports pass alone, and [share something](validation.md#sharing) that their hosts do not show, as in a cloud guest; there is nothing to do",
		Fix:  "Look at what the host's cards share: the PCIe links above them, ACS and the IOMMU, missing or slow memory modules, or a hypervisor's limits.",
	})
	Congestion = row(Kind{
		Code: "congestion", Title: "congestion", Topic: tests, From: Test, Needs: Traffic, HasSuspects: true,
		Fail: "Most tests of a RoCE fabric are slow and retransmit, tests collapse when they run at once, or an incast's total is low: check the switch's PFC and ECN",
		Warn: "A test between switches failed, but not for good; tests slowed each other between unknown switches; or a path is slow that jobs on other hosts may be using",
		Fix:  "Look for other traffic on the switches' uplinks, and run again on a quiet fabric.",
	})
	Inconclusive = row(Kind{
		Code: "inconclusive", Title: "failed tests with no proven culprit", Topic: tests, From: Test, Needs: Traffic, HasSuspects: true,
		Fail: "Tests failed with no proof against a port; it lists the suspects",
		Fix:  "Test the suspects together with at least three healthy hosts, if possible of their own switch.",
	})
	Incast = row(Kind{
		Code: "incast", Title: "uneven incast", Topic: tests, From: Test, Needs: Traffic, HasSuspects: true,
		Warn: "An incast's shares are uneven",
		Info: "An incast's total and fairness",
		Fix:  "Senders behind one uplink get one share between them. If that is not why, run the pattern auto, and check congestion control.",
	})
	Bisection = row(Kind{
		Code: "bisection", Title: "low bisection bandwidth", Topic: tests, From: Test, Needs: Traffic, HasSuspects: true,
		Fail: "The total of a [bisection](links.md#load) is below 75% of what the routes allow",
		Info: "That total, beside what the cables and the routes allow",
		Fix:  "Run the pattern auto, which names a slow port or link. If that passes, look for other traffic, and check congestion control.",
	})
	Comparison = row(Kind{
		Code: "comparison", Title: "slower variant", Topic: tests, From: Test, Needs: Traffic,
		Warn: "A [variant](validation.md#settings) is slower than the first, or breaks",
		Info: "A variant against the first",
		Fix:  "Keep the first variant's settings.",
	})

	NCCLSlow = row(Kind{
		Code: "nccl_slow", Title: "slow collective", Topic: collectives, From: Test, Needs: Traffic, Damage: true, Slow: true, HasSuspects: true,
		Fail: "A host, a pair, a switch's hosts or all hosts miss their [threshold](collectives.md#thresholds)",
		Warn: "One pair missed it, and its hosts passed in other tests",
		Fix:  "Check ACS, the IOMMU, the GPUs' PCIe links and clocks, and the NCCL variables that the test lists.",
	})
	NCCLError = row(Kind{
		Code: "nccl_error", Title: "failed collective", Topic: collectives, From: Test, Needs: Traffic, Damage: true, HasSuspects: true,
		Fail: "The collective hung, or ended in an error of NCCL, a card or a GPU",
		Warn: "That happened once, and the hosts passed in other tests",
		Fix:  "Read the test's output in the report, and dmesg on its hosts.",
	})
	NCCLWrongData = row(Kind{
		Code: "nccl_wrong_data", Title: "wrong data in a collective", Topic: collectives, From: Test, Needs: Traffic, Damage: true, HasSuspects: true,
		Fail: "The collective returned wrong data, even once",
		Fix:  "Keep jobs off these hosts. Look for ECC and Xid errors in nvidia-smi -q and dmesg, and run the GPU vendor's diagnostics.",
	})
	NCCLNoRDMA = row(Kind{
		Code: "nccl_no_rdma", Title: "NCCL over TCP", Topic: collectives, From: Test, Needs: Traffic, Damage: true, HasSuspects: true,
		Fail: "NCCL fell back to TCP",
		Fix:  "Check that ibv_devinfo works for this user, and NCCL_NET, NCCL_IB_DISABLE and NCCL_IB_HCA in nccl.conf and the environment.",
	})
	NCCLNoGPUDirect = row(Kind{
		Code: "nccl_no_gpudirect", Title: "no GPUDirect", Topic: collectives, From: Test, Needs: Traffic, HasSuspects: true,
		Fail: "NCCL copies its data through host memory",
		Warn: "It does so on a host whose cards share no PCIe switch with a GPU",
		Fix:  "Load nvidia_peermem or use DMA-BUF, and check NCCL_NET_GDR_LEVEL. In a cloud guest, set NCCL_TOPO_FILE to the provider's file.",
	})
	NCCLIdleRail = row(Kind{
		Code: "nccl_idle_rail", Title: "rail unused by NCCL", Topic: collectives, From: Test, Needs: Traffic, Damage: true, HasSuspects: true,
		Fail: "The counters of a port that serves the GPUs did not move during the collective",
		Warn: "That happened once, and the hosts passed in other tests",
		Fix:  "Check NCCL_IB_HCA in nccl.conf and the environment. If the port is not meant for collectives, leave it out of rdma_nccl_devices.",
	})
	NCCLConfigMismatch = row(Kind{
		Code: "nccl_config_mismatch", Title: "different nccl.conf", Topic: collectives, From: Check | Test, HarmsCollectives: true,
		Warn: "The settings in `/etc/nccl.conf` differ between hosts with the same GPUs and ports",
		Fix:  "Copy one /etc/nccl.conf to all of these hosts.",
	})

	HighWait = row(Kind{
		Code: "high_wait", Title: "long waits to send", Topic: watching, From: Run,
		Warn: "An InfiniBand port, or a link between switches, [waits to send](repair.md#why-is-a-job-slow) far more than its peers",
		Fix:  "Look for a slow receiver or a crowded link ahead of it.",
	})
	HighPause = row(Kind{
		Code: "high_pause", Title: "many pause frames", Topic: watching, From: Run,
		Warn: "A RoCE port gets far more pause frames than its peers",
		Fix:  "Look for a slow receiver or a crowded link ahead of it.",
	})
	SlowReceiver = row(Kind{
		Code: "slow_receiver", Title: "slow receiver", Topic: watching, From: Run,
		Warn: "A port keeps its switch waiting, or pauses it, far more than its peers",
		Fix:  "See whether many ranks send to this host at once. If not, check its PCIe link, NUMA placement and memory load, and recheck it after the job.",
	})
	Retransmissions = row(Kind{
		Code: "retransmissions", Title: "retransmissions", Topic: watching, From: Run,
		Warn: "A port loses or repeats far more packets than its peers, or all ports do",
		Fix:  "Packets are lost between this port and its partners. Look first at any link that counts errors, then for discards on the switch ports.",
	})
	FabricLoaded = row(Kind{
		Code: "fabric_loaded", Title: "loaded fabric", Topic: watching, From: Run,
		Info: "The busy ports or links wait, or are paused, alike",
		Fix:  "No port is to blame: the job is at the limit of its paths. Place it on fewer switches, or look for other jobs on the uplinks.",
	})
	NoTraffic = row(Kind{
		Code: "no_traffic", Title: "no traffic", Topic: watching, From: Run,
		Warn: "No port carried RDMA traffic",
		Info: "Some ports carried none",
		Fix:  "Watch for longer. If the job should be using these ports, see whether it fell back to TCP (NCCL_DEBUG=INFO, UCX_LOG_LEVEL=info).",
	})
	WatchLimited = row(Kind{
		Code: "watch_limited", Title: "unreadable counters", Topic: watching, From: Run,
		Info: "A counter is saturated, or the switches' waits were not read",
		Fix:  "On InfiniBand, run with -b and infiniband-diags on one host, and clear saturated counters with perfquery -R. On RoCE, read the switches' own counters.",
	})

	Unreachable = row(Kind{
		Code: "unreachable", Title: "host away", Topic: unknowns, From: Run,
		Warn: "A host is unreachable, and [acknowledged](history.md#acknowledgements) as away",
		Fix:  "When the host is back, run rdmarun recheck -l on it.",
	})
	NotChecked = row(Kind{
		Code: "not_checked", Title: "unreadable settings", Topic: unknowns, From: Run,
		Info: "What the checks [could not read](validation.md#what-it-reads), where, and why",
		Fix:  "To check these too, run as root (-b) with the tools named.",
	})
	NotJudged = row(Kind{
		Code: "not_judged", Title: "no threshold", Topic: unknowns, From: Test, Needs: Traffic,
		Warn: "The link's rate cannot be read, so there was no limit to judge by; or no test could be started that joins the parts of a rail; or NCCL wrote no log",
		Info: "There was no limit for another reason: only two soft devices, loopback, atomics, UC or UD",
		Fix:  "Set min_gbps.",
	})
	TopologyUnknown = row(Kind{
		Code: "topology_unknown", Title: "unknown switches", Topic: unknowns, From: Topology,
		Info: "Some ports' switches are unknown",
		Fix:  "Install infiniband-diags on one host, or lldpd on all for RoCE, and run with -b. Or name the switches in rdma_switch.",
	})
	PlanUnchecked = row(Kind{
		Code: "plan_unchecked", Title: "unchecked plan rows", Topic: unknowns, From: Topology,
		Warn: "The plan names something that was not seen, or a port whose switch is unknown. The run is incomplete",
		Fix:  "Name hosts as the inventory does, and switches as the report does or by GUID. If the rows are of another network, take them out or ignore plan_unchecked.",
	})
	CounterSaturated = row(Kind{
		Code: "counter_saturated", Title: "saturated counter", Topic: unknowns, From: Test, Needs: Traffic,
		Warn: "A port's error counter can rise no more",
		Fix:  "Reset the counters (perfquery -R on the host), and run again.",
	})
	SwitchCountersUnknown = row(Kind{
		Code: "switch_counters_unknown", Title: "unreadable switch counters", Topic: unknowns, From: Topology,
		Info: "A switch's counter is saturated, or the switch did not answer",
		Fix:  "Clear a saturated counter with `perfquery -R LID PORT`, and run again. rdmarun clears none itself.",
	})
	Ignored = row(Kind{
		Code: "ignored", Title: "ignored findings", Topic: unknowns, From: Run,
		Info: "`ignore` hid a finding",
		Fix:  "Take them out of ignore to see them.",
	})
	AcknowledgementExpired = row(Kind{
		Code: "acknowledgement_expired", Title: "expired acknowledgement", Topic: unknowns, From: Run,
		Warn: "An acknowledgement is past its date",
		Fix:  "Give it a new date, or take it out.",
	})
	AcknowledgementUnused = row(Kind{
		Code: "acknowledgement_unused", Title: "unused acknowledgement", Topic: unknowns, From: Run,
		Info: "An acknowledgement matches nothing, in a run without `-l`",
		Fix:  "If the fault is fixed, take it out, so that the fault fails the run should it return.",
	})
)
