package inbox

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"rdmarun/tasks/host/script"
)

// family is the cards that one driver serves.
type family struct {
	name    string
	modules []string
	// infiniBand is set if the cards can speak it. The others are network cards
	// that many servers have on board, often with RDMA switched off.
	infiniBand bool
	vendor     uint64
	// ids are ranges of PCI device ids, both ends included.
	ids [][2]uint64
}

func families() []family {
	return []family{
		{"mlx5", []string{"mlx5_core", "mlx5_ib"}, true, 0x15b3, [][2]uint64{{0x1011, 0x10ff}, {0xa2d2, 0xa2ff}}},
		{"mlx4", []string{"mlx4_core", "mlx4_ib"}, true, 0x15b3, [][2]uint64{{0x1002, 0x1010}, {0x6340, 0x6372}, {0x6732, 0x676e}}},
		{"qib", []string{"ib_qib"}, true, 0x1077, [][2]uint64{{0x7220, 0x7220}, {0x7322, 0x7322}}},
		{"qib", []string{"ib_qib"}, true, 0x1fc1, [][2]uint64{{0x0010, 0x0010}}},
		{"hfi1", []string{"hfi1"}, true, 0x8086, [][2]uint64{{0x24f0, 0x24f1}}},
		{"bnxt_re", []string{"bnxt_re"}, false, 0x14e4, [][2]uint64{
			{0x1614, 0x1614}, {0x16c0, 0x16c1}, {0x16ce, 0x16cf}, {0x16d6, 0x16d9}, {0x16de, 0x16df}, {0x16e2, 0x16e3}, {0x16eb, 0x16ef},
			{0x1750, 0x1752}, {0x1760, 0x1760}, {0x1800, 0x1805},
		}},
		{"irdma", []string{"irdma"}, false, 0x8086, [][2]uint64{{0x124c, 0x124f}, {0x1591, 0x1593}, {0x1599, 0x159b}, {0x188a, 0x189a}, {0x37ce, 0x37d3}}},
	}
}

// card is the PCI functions of one slot.
type card struct {
	family
	address string
	// devices are its RDMA devices. Bonded ports share one.
	devices []string
}

//go:embed functions.sh
var listFunctions script.File

func parseCards(listing string) []card {
	var cards []card
	known := families()
	for line := range strings.Lines(listing) {
		words := strings.Fields(line)
		if len(words) < 3 {
			continue
		}
		vendor, _ := strconv.ParseUint(words[1], 0, 16)
		device, _ := strconv.ParseUint(words[2], 0, 16)
		kind := slices.IndexFunc(known, func(f family) bool {
			return f.vendor == vendor && slices.ContainsFunc(f.ids, func(ids [2]uint64) bool { return ids[0] <= device && device <= ids[1] })
		})
		if kind < 0 {
			continue
		}
		address, _, _ := strings.Cut(words[0], ".")
		if len(cards) == 0 || cards[len(cards)-1].address != address {
			cards = append(cards, card{family: known[kind], address: address})
		}
		last := &cards[len(cards)-1]
		last.devices = append(last.devices, words[3:]...)
	}
	return cards
}
