package check

import (
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/rdma"
	"rdmarun/internal/text/answer"
)

// under writes a tool's output as a host does.
func under(key, text string) string {
	return key + "\t" + strings.ReplaceAll(text, "\n", "\n"+key+"\t") + "\n"
}

const (
	roceCard = "device\td\nib/d/board_id\tMT_1\nib/d/hca_type\tMT4125\nib/d/fw_ver\t22.1.1\nib/d/ports\t1\nib/d/device/net\teth2\n" +
		"ib/d/ports/1/state\t4: ACTIVE\nib/d/ports/1/link_layer\tEthernet\nib/d/ports/1/rate\t100 Gb/sec (4X EDR)\nend\t\n"
	mlnxQoSAnswer = "DCBX mode: OS controlled\nPriority trust state: dscp\ndscp2prio mapping:\n\tprio:3 dscp:31,30,29,28,27,25,24,\n" +
		"\tprio:5 dscp:41,40,26,\nPFC configuration:\n\tpriority    0   1   2   3   4   5   6   7\n" +
		"\tenabled     0   0   0   1   0   0   0   0   \n\tbuffer      0   0   0   1   0   0   0   1   "
	devlinkAnswer = "pci/0000:3b:00.0:\n  driver mlx5_core\n  versions:\n      running:\n        fw.version 22.1.1\n        fw 22.1.1\n" +
		"      stored:\n        fw.version 22.2.2\n        fw 22.2.2"
	lspciAnswer = "0000:3a:00.0 PCI bridge: switch\n\t\tACSCtl:\tSrcValid+ TransBlk- ReqRedir+ CmpltRedir+\n" +
		"0000:3a:04.0 PCI bridge: switch\n\t\tACSCtl:\tSrcValid+ TransBlk- ReqRedir- CmpltRedir-"
)

func TestVitalProductData(t *testing.T) {
	const vpd = "\x82\x0b\x00ConnectX-6 \x90\x40\x00PN\x0aMCX653105AEC\x02A7SN\x0eMT2030X01234  "
	for length := range len(vpd) {
		parseVPD([]byte(vpd[:length]))
	}
	if got := parseVPD([]byte(vpd)); got.Product != "ConnectX-6" || got.PartNumber != "MCX653105A" || got.Serial != "MT2030X01234" {
		t.Errorf("%+v", got)
	}
}

func TestFirmwareOnTheFlash(t *testing.T) {
	for text, want := range map[string]string{
		under("devlink/d", devlinkAnswer):                                             "22.2.2",
		under("devlink/d", devlinkAnswer[:strings.Index(devlinkAnswer, "stored:")+1]): "",
		under("flint/d", "FW Version:  22.3.3\nFW Version(Running):  22.1.1"):         "22.3.3",
		under("flint/d", "FW Version:  N/A"):                                          "",
	} {
		if got := ParseSystem(answerOf(roceCard + text)).devices["d"].stored; got != want {
			t.Errorf("got %q, want %q from %s", got, want, text)
		}
	}
}

func TestWhyAToolGaveNoAnswer(t *testing.T) {
	for text, want := range map[string]string{
		"uid\t0\n":                                         "it needs flint or mstflint",
		"uid\t1000\nflint/d/status\t1\n":                   "it needs root",
		"uid\t0\nflint/d/status\t124\n":                    "did not answer in time",
		"uid\t0\nflint/d/status\t0\n":                      "not understood",
		"uid\t0\nflint/d/status\t127\nflint/d/status\t3\n": "status 3",
	} {
		if got := ParseSystem(answerOf(roceCard + text)).devices["d"].storedGap; !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestACS(t *testing.T) {
	const ended = "lspci/status\t0\n"
	if got := ParseSystem(answerOf(ended + under("lspci", lspciAnswer))).redirects; !got["0000:3a:00.0"] || got["0000:3a:04.0"] {
		t.Error(got)
	}
	if got := ParseSystem(answerOf(ended + under("lspci", "0000:3a:00.0 PCI bridge\n\tCapabilities: <access denied>"))).redirects; got != nil {
		t.Errorf("an ordinary user learns %v", got)
	}
	apart := bridgesBetween([]function{{path: []string{"root1", "card"}}}, []function{{path: []string{"root2", "gpu"}}, {}})
	if len(apart) > 0 {
		t.Errorf("traffic that crosses the processor anyway depends on %v", apart)
	}
}

func TestQoSOfAPort(t *testing.T) {
	const dcb = "dcb/eth2/pfc\tprio-pfc 0:off 1:off 2:off 3:off 4:on 5:off 6:off 7:off\ndcb/eth2/app/status\t0\n"
	for name, c := range map[string]struct {
		text, trust   string
		pfc           []int
		tos, priority int
	}{
		"mlnx_qos":             {under("mlnx_qos/eth2", mlnxQoSAnswer), "dscp", []int{3}, 110, 3},
		"rdma_cm's ToS":        {under("mlnx_qos/eth2", mlnxQoSAnswer) + "ib/d/cm/1/default_roce_tos\t106\n", "dscp", []int{3}, 106, 5},
		"a ToS that is forced": {dcb + "dcb/eth2/app\tdscp-prio 40:4\nib/d/cm/1/default_roce_tos\t106\nib/d/tc/1/traffic_class\tGlobal tclass=162\n", "dscp", []int{4}, 162, 4},
		"dcb without DSCPs":    {dcb, "pcp", []int{4}, 0, 4},
	} {
		host, err := rdma.ParseHost("n1", answerOf(roceCard+c.text))
		if err != nil {
			t.Fatal(err)
		}
		qos := host.Ports[0].QoS
		if priority, _ := qos.Priority(); qos.Trust != c.trust || !slices.Equal(qos.PFC.List(), c.pfc) || qos.TrafficClass() != c.tos || priority != c.priority {
			t.Errorf("%s: trust %s, PFC on %s, ToS %d, priority %d", name, qos.Trust, qos.PFC, qos.TrafficClass(), priority)
		}
	}
}

// FuzzJudge holds that whatever one host says, its healthy peers are not blamed.
func FuzzJudge(f *testing.F) {
	f.Add(roceCard + under("mlxlink/d", `{"result": {"output": {"Troubleshooting Info": {"Status Opcode": "0"}}}}`) + under("mlnx_qos/eth2", mlnxQoSAnswer) + under("devlink/d", devlinkAnswer))
	f.Add(roceCard + under("lspci", lspciAnswer) + "lspci/status\t0\npci\ta\npci/a/class\t0x0302\npci/a/vendor\t0x10de\npci/a/path\t/0000:3a:00.0\n")
	f.Add(roceCard + under("ibv_devinfo", "hca_id:\td\n\tport:\t1\n\tactive_mtu:\t1024 (3)") + "memlock\t64\ngovernor\tpowersave\nnet/eth2/mtu\t1500\n")
	f.Fuzz(func(t *testing.T, text string) {
		facts, err := rdma.ParseHost("odd", answerOf(text))
		if err != nil {
			return
		}
		for _, port := range facts.Ports {
			port.QoS.Priority()
		}
		odd := &Host{Candidate: rdma.Candidate{Host: facts}, System: ParseSystem(answerOf(text))}
		for _, finding := range Judge(append(newCluster(3, 1, rdma.Ethernet), odd)).Findings {
			if slices.ContainsFunc(finding.Hosts, func(host string) bool { return host != "odd" }) {
				t.Error(finding.Summary)
			}
		}
	})
}

// answerOf reads a fixture's lines of a key, a tab and a value.
func answerOf(text string) answer.Answer {
	said := answer.Answer{}
	for line := range strings.Lines(text) {
		if key, value, ok := strings.Cut(line, "\t"); ok {
			said[key] = append(said[key], strings.TrimSpace(value))
		}
	}
	return said
}
