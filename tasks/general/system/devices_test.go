package system

import (
	"testing"

	"rdmarun/internal/text/answer"
)

func TestDisksAndTheirPartitions(t *testing.T) {
	const disk = "/sys/block/nvme0n1"
	facts := blockDeviceFacts(gathered{
		files: map[string]string{
			disk + "/size": "4194304\n", disk + "/queue/logical_block_size": "4096\n", disk + "/queue/scheduler": "[none] mq-deadline\n",
			disk + "/device/model":    "Fast Disk  \n",
			disk + "/nvme0n1p1/start": "2048\n", disk + "/nvme0n1p1/size": "1048576\n",
			"/sys/block/md0/size": "1\n",
		},
		Answer: answer.Answer{"holders": {disk + "/nvme0n1p1/holders/md0\n"}},
	})
	expect(t, facts, map[string]string{
		"nvme0n1.size": "2.00 GB", "nvme0n1.model": "Fast Disk", "nvme0n1.scheduler_mode": "none", "nvme0n1.holders": "[]",
		"nvme0n1.partitions.nvme0n1p1.size": "512.00 MB", "nvme0n1.partitions.nvme0n1p1.start": "2048",
		"nvme0n1.partitions.nvme0n1p1.sectorsize": "4096", "nvme0n1.partitions.nvme0n1p1.holders": "['md0']",
		"md0.size": "512.00 Bytes", "md0.partitions": "{}",
	})
}
