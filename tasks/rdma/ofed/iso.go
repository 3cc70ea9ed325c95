package ofed

import (
	"encoding/binary"
	"errors"
	"io"
)

// ISO 9660, with Rock Ridge names.
const (
	isoSector     = 2048
	isoDescriptor = 16 * isoSector
	isoMagic      = "\x01CD001"
	isoRecordSize = 33
)

var errDamagedISO = errors.New("the .iso is damaged or incomplete")

// readISORoot returns the beginnings of the wanted files in a disc's top folder.
func readISORoot(file io.ReaderAt, size int64, wanted func(name string) bool) (map[string]string, error) {
	const sectorCount, rootRecord, largestFolder = 80, 156, 1 << 20
	descriptor := make([]byte, isoSector)
	_, err := file.ReadAt(descriptor, isoDescriptor)
	if err != nil || int64(binary.LittleEndian.Uint32(descriptor[sectorCount:]))*isoSector > size {
		return nil, errDamagedISO
	}
	folder, err := readExtent(file, descriptor[rootRecord:], largestFolder)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for len(folder) > 0 {
		length := int(folder[0])
		// Zeros pad the end of each sector.
		if length == 0 {
			folder = folder[1:]
			continue
		}
		if length <= isoRecordSize || length > len(folder) {
			return nil, errDamagedISO
		}
		if name := rockRidgeName(folder[:length]); wanted(name) {
			text, err := readExtent(file, folder, largestMarker)
			if err != nil {
				return nil, err
			}
			files[name] = string(text)
		}
		folder = folder[length:]
	}
	return files, nil
}

func readExtent(file io.ReaderAt, record []byte, most uint32) ([]byte, error) {
	data := make([]byte, min(binary.LittleEndian.Uint32(record[10:]), most))
	if n, _ := file.ReadAt(data, int64(binary.LittleEndian.Uint32(record[2:]))*isoSector); n < len(data) {
		return nil, errDamagedISO
	}
	return data, nil
}

// rockRidgeName finds the NM entry among those that follow a record's short name.
func rockRidgeName(record []byte) string {
	const headerSize = 4
	shortName := int(record[isoRecordSize-1]) | 1
	for entries := record[min(len(record), isoRecordSize+shortName):]; len(entries) >= headerSize; {
		length := int(entries[2])
		if length < headerSize || length > len(entries) {
			break
		}
		if string(entries[:2]) == "NM" && length > headerSize {
			return string(entries[headerSize+1 : length])
		}
		entries = entries[length:]
	}
	return ""
}
