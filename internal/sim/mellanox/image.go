package mellanox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
)

// Image describes a firmware image. It has the layout and checksums of the FS4
// format, which the real flint accepts, and no code.
type Image struct {
	PSID string
	// Version is as in "20.39.1002".
	Version string
	// Encrypted hides the table of contents, and with it the code's checksum.
	Encrypted bool
}

const (
	imageSize    = 0x8000
	toolsArea    = 0x500
	boot2        = 0x1000
	imageTOC     = 0x2000
	imageInfo    = 0x3000
	mainCode     = 0x4000
	deviceInfo   = 0x5000
	factoryInfo  = 0x6000
	deviceTOC    = imageSize - 0x1000
	versionField = imageInfo + 4
	psidField    = imageInfo + 0x24
)

// WriteImage writes a firmware image to path.
func WriteImage(path string, image Image) error {
	data, err := image.Bytes()
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

// Bytes returns the contents of the image's file.
func (i Image) Bytes() ([]byte, error) {
	var major, minor, subminor uint32
	if _, err := fmt.Sscanf(i.Version, "%d.%d.%d", &major, &minor, &subminor); err != nil || len(i.PSID) > 16 {
		return nil, fmt.Errorf("no image can have version %q and PSID %q", i.Version, i.PSID)
	}
	f := flash(make([]byte, imageSize))
	f.put(0, 0x4d544657, 0xabcdef00, 0xfade1234, 0x5678dead, 1<<24)
	for n, pointer := range [16]uint32{1: boot2, 2: imageTOC, 3: toolsArea, 10: imageInfo} {
		f.put(0x18+8*n, pointer)
		f.put(0x1c+8*n, pointerCRC(f[0x18+8*n:][:6]))
	}
	f.put(toolsArea, 0, 24<<16|1<<8)
	f.seal(toolsArea, 0x40)
	f.put(boot2, 0, 4)
	f.seal(boot2, 0x20)

	const connectX6 = 0x20f
	f.put(versionField, major<<16, minor<<16|subminor, 0, 0x20240115)
	copy(f[psidField:], i.PSID)
	f.put(imageInfo+0x118, connectX6)
	copy(f[mainCode:], "A simulated image. No card can run it.")
	f.tableOfContents(imageTOC, "ITOC", section{0x10, imageInfo, 0x400}, section{0x03, mainCode, 0x100})
	if i.Encrypted {
		f.put(imageInfo+0x12c, deviceInfo) // the length without the device data
		copy(f[imageTOC:], bytes.Repeat([]byte{0xa5}, imageInfo-imageTOC))
	}

	f.put(deviceInfo, 0x6d446576, 0x496e666f, 0x2342cafa, 0xbacafe00, 2<<8)
	copy(f[factoryInfo:], i.PSID)
	f.put(factoryInfo+0x1c, 1<<24)
	f.tableOfContents(deviceTOC, "DTOC", section{0xe1, deviceInfo, 0x200}, section{0xe0, factoryInfo, 0x140})
	return f, nil
}

// readImage returns what an image says of itself, and whether all that can be checked is healthy.
func readImage(path string) (image Image, intact bool, err error) {
	data, err := os.ReadFile(path)
	switch {
	case err != nil:
		return Image{}, false, errors.New("No such file or directory") //nolint:staticcheck // flint's words
	case len(data) != imageSize || !bytes.HasPrefix(data, []byte("MTFW")):
		return Image{}, false, errors.New("Invalid Image signature.") //nolint:staticcheck,revive // flint's words
	}
	number := func(offset int) uint16 { return binary.BigEndian.Uint16(data[versionField+offset:]) }
	image.Version = fmt.Sprintf("%d.%d.%04d", number(0), number(4), number(6))
	image.PSID = string(bytes.TrimRight(data[psidField:][:16], "\x00"))
	image.Encrypted = !bytes.HasPrefix(data[imageTOC:], []byte("ITOC"))
	sound, err := image.Bytes()
	if err == nil && image.Encrypted {
		data, sound = data[deviceInfo:], sound[deviceInfo:]
	}
	return image, bytes.Equal(data, sound), err
}

type flash []byte

type section struct{ kind, address, size uint32 }

func (f flash) put(at int, words ...uint32) {
	for n, word := range words {
		binary.BigEndian.PutUint32(f[at+4*n:], word)
	}
}

// seal stores the checksum of a block in its last word.
func (f flash) seal(at, size int) { f.put(at+size-4, sectionCRC(f[at:at+size-4])) }

func (f flash) tableOfContents(at int, name string, sections ...section) {
	const entrySize = 0x20
	copy(f[at:], name)
	f.put(at+4, 0x04081516, 0x2342cafa, 0xbacafe00)
	f.seal(at, entrySize)
	for _, s := range sections {
		at += entrySize
		f.put(at, s.kind<<24|s.size, 0, 0, 0, 0, s.address, sectionCRC(f[s.address:][:s.size]))
		f.seal(at, entrySize)
	}
	copy(f[at+entrySize:], bytes.Repeat([]byte{0xff}, entrySize))
}

// sectionCRC is the CRC-16 with polynomial 0x100b that guards sections.
func sectionCRC(data []byte) uint32 {
	crc := uint16(0xffff)
	for _, b := range append(bytes.Clone(data), 0, 0) {
		for bit := 7; bit >= 0; bit-- {
			crc = (crc<<1 | uint16(b>>bit&1)) ^ crc>>15*0x100b
		}
	}
	return uint32(^crc)
}

// pointerCRC is the same polynomial as the hardware computes it, bits reversed.
func pointerCRC(data []byte) uint32 {
	crc := uint16(0xffff)
	for n, b := range data {
		if n < 2 {
			b = ^b
		}
		crc ^= uint16(b)
		for range 8 {
			crc = crc>>1 ^ crc&1*0xd008
		}
	}
	return uint32(crc<<8 | crc>>8)
}
