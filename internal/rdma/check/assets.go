package check

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/answer"
)

// readMachine takes the host's make from its firmware's tables.
func (s *System) readMachine(d answer.Answer) {
	s.machine = &record.Machine{Asset: record.Asset{
		Vendor: d.Text("dmi/sys_vendor"), Product: d.Text("dmi/product_name"), Serial: d.Text("dmi/product_serial"), Firmware: d.Text("dmi/bios_version"),
	}}
	if i := slices.IndexFunc(s.functions, function.usableGPU); i >= 0 {
		s.machine.GPUMemory = map[string]string{nvidia: "cuda", amd: "rocm"}[s.functions[i].vendor]
		s.machine.GPUs, s.machine.GPUDevice = lists.Count(s.functions, function.usableGPU), s.functions[i].device
	}
	s.cards = map[string]record.Asset{}
	for slot, lines := range d.Under("vpd/") {
		if data, err := hex.DecodeString(strings.Join(strings.Fields(strings.Join(lines, " ")), "")); err == nil {
			s.cards[slot] = parseVPD(data)
		}
	}
}

// parseVPD reads the start of a card's vital product data: its name, and then fields of two letters, a length and a value.
func parseVPD(data []byte) (card record.Asset) {
	const nameTag, fieldsTag, header = 0x82, 0x90, 3
	cut := func(data []byte, length int) (value, rest []byte) {
		end := min(header+length, len(data))
		return data[header:end], data[end:]
	}
	text := func(value []byte) string { return strings.Trim(strings.ToValidUTF8(string(value), ""), " \x00") }
	for len(data) >= header && (data[0] == nameTag || data[0] == fieldsTag) {
		tag := data[0]
		var body []byte
		if body, data = cut(data, int(binary.LittleEndian.Uint16(data[1:]))); tag == nameTag {
			card.Product = text(body)
		}
		for tag == fieldsTag && len(body) >= header {
			key := string(body[:2])
			var value []byte
			if value, body = cut(body, int(body[2])); key == "SN" {
				card.Serial = text(value)
			} else if key == "PN" {
				card.PartNumber = text(value)
			}
		}
	}
	return card
}
