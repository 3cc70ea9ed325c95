package tool

import (
	"regexp"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
)

// Kind says what a message proves.
type Kind int

// The kinds of message.
const (
	// Unexplained is the kind of the zero Cause.
	Unexplained Kind = iota
	// Local is a fault of the host that printed it.
	Local
	// Path is a failure between two ports, which either may have caused.
	Path
	// Setup means that the programs could not agree on a test, which says nothing of the ports.
	Setup
	// NoConnection means that the client did not reach the server's control port.
	NoConnection
	// PortTaken means that another program had the control port.
	PortTaken
	// Clock means that perftest could not time its host's processor, so that no figure of the run counts.
	Clock
	// Echo only follows from an earlier failure, most often the other end's.
	Echo
)

// Cause is a known message of perftest, and what it means.
type Cause struct {
	Kind Kind
	// Message is the line as printed.
	Message      string
	Meaning, Fix string
	// Code is the finding for a Local cause.
	Code finding.Code

	// locks marks the failure of a step that locks memory.
	locks bool
}

const (
	memlockFix = "Set memlock to unlimited for this user in /etc/security/limits.d, and check `ulimit -l` over SSH."
	// HostFix is for a program that failed inside its host, for no reason that it gave.
	HostFix = "Look in dmesg on that host for errors of the driver or the card, and run the test's two commands by hand."
)

var (
	// perftest ends with noContext whichever of its first steps failed, even one that needs the peer.
	noContext = regexp.MustCompile(`Couldn't get context for the device`)
	peerLost  = regexp.MustCompile(`Couldn't read remote address|Failed to exchange data|Unable to (read from|write to) socket`)
)

// messages keeps the patterns apart: one that starts with plain text is found many times as fast as an alternation.
func messages(patterns ...string) []*regexp.Regexp { return lists.Map(patterns, regexp.MustCompile) }

// causes is in order of precedence, since one failure prints several lines.
var causes = []struct {
	patterns []*regexp.Regexp
	Cause
}{
	{messages(`Did not detect devices`, `No IB devices found`, `IB device \S+ not found`), Cause{
		Kind: Local, Code: finding.DeviceMissing, Meaning: "the verbs library does not see the device",
		Fix: "Load ib_uverbs and install the card's provider library (ibverbs-providers or libibverbs); ibv_devinfo must list the device.",
	}},
	{messages(`Port number \d+ state is Down`), Cause{
		Kind: Local, Code: finding.PortDown, Meaning: "the link went down during the run",
		Fix: "Check the cable and the switch port, and look in dmesg for a flapping link.",
	}},
	{messages(`Port number \d+ state is (Init|Armed)`), Cause{
		Kind: Local, Code: finding.NoSubnetManager, Meaning: "the link came up anew, and no subnet manager activated it",
		Fix: "Check the subnet manager with sminfo, and look in dmesg for a flapping link.",
	}},
	{messages(`Couldn't allocate MR`), Cause{
		Kind: Local, Code: finding.MemlockLow, Meaning: "memory cannot be registered, most likely for a low memlock limit",
		Fix: memlockFix, locks: true,
	}},
	{messages(`Couldn't allocate (PD|PAD|TD|context|work buf)`, `Couldn't create (CQ|a receiver CQ|SRQ|rdma \w+ QP|\w+ completion channel)`, `Failed to create (CQs|QP|AH)`, `Unable to create QP`), Cause{
		Kind: Local, Code: finding.VerbsError, Meaning: "the device refused a protection domain, a queue or a buffer", locks: true,
		Fix: "Look in dmesg for errors of the driver or the card's firmware, and check the host's free memory, `ulimit -l` and any rdma cgroup.",
	}},
	{messages(`Failed to modify QP to (INIT|RTS)`, `Failed to query device`, `Unable to query (port|device)`, `rdma_create_(event_channel|id) failed`), Cause{
		Kind: Local, Code: finding.VerbsError, Meaning: "the driver refused a request", Fix: finding.VerbsError.Kind().Fix,
	}},
	{messages(`Couldn't listen to port`), Cause{
		Kind: PortTaken, Meaning: "another program took the control port", Fix: "Stop other perftest runs on the host.",
	}},
	{messages(`Couldn't connect to`, `Unable to open file descriptor for socket connection`), Cause{
		Kind: NoConnection, Meaning: "the server's TCP control port cannot be reached",
		Fix: "Allow the TCP ports of control_ports (from 18515 up unless set) between the hosts, or set rdma_control_address to an address that the other hosts reach.",
	}},
	{messages(`Found Incompatibility issue with GID types`), Cause{
		Kind: Setup, Meaning: "one end has an IPv4 GID and the other an IPv6 one", Fix: "Give both ports addresses of one family, and leave -x out of extra_args.",
	}},
	{messages(`Unsupported memory type`, `Data Direct is not supported`, `No data direct support`, `no data direct support`, `Couldn't get data direct`, `DMA-BUF is not supported`, `does not support DMA-BUF`, `cuInit\(0\) returned`, `no available device`, `No such device ID`, `Failed to init memory`), Cause{
		Kind: Setup, Meaning: "perftest cannot use the GPU", Fix: "Install a perftest that was built with CUDA or ROCm, and check the GPU's driver and the argument gpus.",
	}},
	{messages(`mismatch: local=`, `not compatible with`, `unrecognized option`, `invalid option`, `Parser function exited with Error`), Cause{
		Kind: Setup, Meaning: "perftest refused the settings, or the other end's version", Fix: "Check extra_args, and install one perftest release on all hosts.",
	}},
	{[]*regexp.Regexp{noContext}, Cause{
		Kind: Local, Code: finding.VerbsError, Meaning: "the device cannot be opened", Fix: finding.VerbsError.Kind().Fix,
	}},
	{messages(`Failed status(?: [24]:|.*\([24]\))`), Cause{
		Kind: Local, Code: finding.VerbsError, Meaning: "the card could not carry out a transfer on its own host's memory",
		Fix: "Look in dmesg for errors of the card or the IOMMU. With GPU memory, check ACS too.",
	}},
	{messages(`Failed to modify QP.* to RTR`), Cause{
		Kind: Path, Meaning: "the peer's GID cannot be reached", Fix: "Check the ports' addresses, VLANs and routes: each must be able to ping the other.",
	}},
	{messages(`Failed status(?: 12:|.*\(12\))`), Cause{
		Kind: Path, Meaning: "packets were not acknowledged", Fix: "Check that the MTU is the same along the whole path, and that the ports share a subnet or partition.",
	}},
	{messages(`Unexpected CM event`), Cause{
		Kind: Path, Meaning: "rdma_cm could not connect", Fix: "Check that each port's own IP address answers a ping from the other.",
	}},
	{messages(`Failed status`), Cause{
		Kind: Path, Meaning: "a transfer ended in an error", Fix: "Look in dmesg on both hosts for errors of the card or the IOMMU.",
	}},
	{messages(`Couldn't post (send|recv)`, `poll (on Send )?CQ failed`), Cause{
		Kind: Local, Code: finding.VerbsError, Meaning: "the driver refused a transfer", Fix: HostFix,
	}},
	{messages(`Correlation coefficient r\^2`, `Can't produce a report`, `couldn't acquire cpu frequency`), Cause{
		Kind: Clock, Meaning: "perftest could not calibrate its clock",
		Fix: "Run again when the host's processors are idle. On a virtual machine, give it processors of its own.",
	}},
	{messages(`Completion with error`, `Failed to complete run_iter`, `Couldn't read remote address`, `Failed to exchange data`, `Couldn't create IB resources`), Cause{
		Kind: Echo, Meaning: "the test broke off",
	}},
}

// Explain is the function Explain, for a test under s.
func (s Settings) Explain(output string) Cause {
	cause := Explain(output)
	if cause.Code == finding.MemlockLow && s.Memory != "" {
		cause.Code, cause.Meaning = finding.PeerMemoryMissing, "GPU memory cannot be registered; missing peer memory support is suspected"
		cause.Fix = "Load nvidia-peermem, or set dmabuf. Then check that memlock is unlimited."
	}
	// Queues of the user's own size may be more than any card has.
	if cause.Code == finding.VerbsError && strings.Contains(output, "Requested QP size might be too big") && (s.TxDepth > 0 || s.Extra.Has("-t") || s.Extra.Has("-I")) {
		return Cause{Kind: Setup, Message: cause.Message, Meaning: "the card has no queue pair of that size", Fix: "Lower tx_depth, or the inline size."}
	}
	return cause
}

// Explain returns the most telling known message in the output of one end.
func Explain(output string) Cause {
	for _, known := range causes {
		first := len(output)
		for _, pattern := range known.patterns {
			if at := pattern.FindStringIndex(output); at != nil && (pattern != noContext || !peerLost.MatchString(output)) {
				first = min(first, at[0])
			}
		}
		if first < len(output) {
			line, _, _ := strings.Cut(output[strings.LastIndexByte(output[:first], '\n')+1:], "\n")
			known.Message = squeeze(line)
			return known.Cause
		}
	}
	return Cause{}
}
