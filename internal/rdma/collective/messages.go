package collective

import (
	"cmp"
	"regexp"
	"slices"

	"rdmarun/internal/finding"
)

// Message is a line whose meaning is known.
type Message struct {
	// Node is the one that printed it, or "".
	Node, Text string
	*meaning
}

type meaning struct {
	pattern      *regexp.Regexp
	problem, fix string
	blames       blame
	// code is the finding's, where that is not nccl_error.
	code finding.Code
}

// blame says whom a message counts against.
type blame int

const (
	// itsNode has a fault of its own.
	itsNode blame = iota
	// anyMember may be at fault, since the first to complain is often the partner.
	anyMember
	// theSetup keeps the test from running, and shows no fault.
	theSetup
	// nobody marks the reason for a fall-back to TCP, which is no failure by itself.
	nobody
)

// meanings has the most telling first.
var meanings = []*meaning{
	{pattern: regexp.MustCompile(`Invalid number of GPUs|invalid device ordinal|no CUDA-capable device|no ROCm-capable device|Duplicate GPU detected`), blames: theSetup,
		problem: "the program sees fewer GPUs than ranks: check nvidia-smi or rocm-smi, or lower ranks_per_host"},
	{pattern: regexp.MustCompile(`(CUDA|Cuda|HIP) failure .*(out of memory|busy or unavailable)`), blames: theSetup,
		problem: "a GPU is in use, or its memory is too small: end its job, or lower size"},
	{pattern: regexp.MustCompile(`error while loading shared libraries|symbol lookup error|driver version is insufficient|no kernel image is available`), blames: theSetup,
		problem: "the program does not fit the host's libraries or driver"},
	{pattern: regexp.MustCompile(`no socket interface found`), blames: theSetup,
		problem: "NCCL_SOCKET_IFNAME matches no interface"},
	{pattern: regexp.MustCompile(`async fatal event`), blames: itsNode,
		problem: "a card reported a fatal event during the collective", fix: "Read dmesg on the host, and check the card that the message names."},
	{pattern: regexp.MustCompile(`ibv_(reg_mr\w*|create_qp|create_cq) failed.*Cannot allocate memory|ibv_(reg_mr|create_qp) failed\s*$`), blames: itsNode, code: finding.MemlockLow,
		problem: "NCCL cannot lock memory", fix: finding.MemlockLow.Kind().Fix},
	{pattern: regexp.MustCompile(`ibv_reg_(dmabuf_)?mr\w* failed`), blames: itsNode,
		problem: "NCCL cannot register GPU memory with the card", fix: "Load an nvidia_peermem that was built for the running RDMA driver, and check the memlock limit."},
	{pattern: regexp.MustCompile(`ibv_modify_qp failed.*(Invalid argument|No data available|No such device)`), blames: anyMember,
		problem: "NCCL cannot connect its queue pairs", fix: "Unset NCCL_IB_GID_INDEX (from NCCL 2.21), or set it to the RoCE v2 GID that all hosts have."},
	{pattern: regexp.MustCompile(`ibv_modify_qp failed.*(timed out|unreachable)`), blames: anyMember,
		problem: "one card has no route to another", fix: "Route between the rails' subnets, or set NCCL_CROSS_NIC=0."},
	{pattern: regexp.MustCompile(`Got completion .*(error 4\b|status=4\b|status=\w+\(4\))`), blames: itsNode,
		problem: "a card cannot reach GPU memory (local protection error)", fix: "Turn ACS off on the PCIe switches, and boot with iommu=pt."},
	{pattern: regexp.MustCompile(`Got completion .*(error 12\b|status=12\b|status=\w+\(12\))`), blames: anyMember,
		problem: "the transport ran out of retries", fix: "Check the cable and switch port of the card that the message names, and on RoCE the MTU and PFC along the path."},
	{pattern: regexp.MustCompile(`Test (CUDA|HIP) failure`), blames: itsNode,
		problem: "a GPU failed during the collective", fix: "Look for Xid errors in dmesg, and check nvidia-smi or rocm-smi and the fabric manager."},
	{pattern: regexp.MustCompile(`(?i)(socket\w*connect|connect to).*(No route to host|timed out|unreachable)`), blames: theSetup,
		problem: "NCCL cannot reach another host over TCP: open the firewall between the hosts, or set NCCL_SOCKET_IFNAME"},
	{pattern: regexp.MustCompile(`Got completion `), blames: anyMember,
		problem: "a transfer ended in an error", fix: "Look in dmesg on the hosts, and at the card that the message names."},
	{pattern: regexp.MustCompile(`NCCL_IB_DISABLE set by environment to 1`), blames: nobody,
		problem: "NCCL_IB_DISABLE is set", fix: "Take NCCL_IB_DISABLE out of nccl.conf and the environment."},
	{pattern: regexp.MustCompile(`Failed to open libibverbs`), blames: nobody,
		problem: "it cannot load libibverbs", fix: "Install libibverbs and the card's provider (rdma-core)."},
	{pattern: regexp.MustCompile(`NET/IB ?: No device found`), blames: nobody,
		problem: "it found no RDMA device", fix: "Check NCCL_IB_HCA in nccl.conf and the environment, and that ibv_devinfo works for this user."},
}

var speaker = regexp.MustCompile(`^(\S+): Test `)

// note keeps a node's first message of each meaning.
func (o *Output) note(node, text string) {
	i := slices.IndexFunc(meanings, func(m *meaning) bool { return m.pattern.MatchString(text) })
	if i < 0 {
		return
	}
	if match := speaker.FindStringSubmatch(text); match != nil {
		node = cmp.Or(node, match[1])
	}
	const most = 4096
	if len(o.Messages) < most && !slices.ContainsFunc(o.Messages, func(m Message) bool { return m.Node == node && m.meaning == meanings[i] }) {
		o.Messages = append(o.Messages, Message{node, clip(text), meanings[i]})
	}
}

// telling returns the message that says most among those that keep is true of, or one without a meaning.
func (o *Output) telling(keep func(Message) bool) Message {
	for _, wanted := range meanings {
		if i := slices.IndexFunc(o.Messages, func(m Message) bool { return m.meaning == wanted && keep(m) }); i >= 0 {
			return o.Messages[i]
		}
	}
	return Message{}
}
