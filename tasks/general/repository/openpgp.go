package repository

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rdmarun/tasks/host/script"
)

// publicKey is an OpenPGP key, with its subkeys and signatures. Only its outline
// is read (RFC 9580), so that hosts need no gpg; package managers do the verifying.
type publicKey struct {
	packets []byte
	// fingerprints and ids start with the primary key's.
	fingerprints, ids []string
}

var (
	armoured = regexp.MustCompile(`(?s)-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END PGP PUBLIC KEY BLOCK-----`)
	keyID    = regexp.MustCompile(`^(?i:0x)?((?:[[:xdigit:]]{8}){1,2}|[[:xdigit:]]{40}|[[:xdigit:]]{64})$`)

	errNoKey = errors.New("it is not an OpenPGP public key")
)

// parseID returns an id or fingerprint in upper case, or "".
func parseID(text string) string {
	return strings.ToUpper(script.Capture(keyID, strings.Join(strings.Fields(text), "")))
}

func (k publicKey) isNamed(id string) bool {
	return slices.Contains(k.fingerprints, id) || slices.ContainsFunc(k.ids, func(own string) bool { return strings.HasSuffix(own, id) })
}

func hasKey(keys []publicKey, id string) bool {
	return slices.ContainsFunc(keys, func(key publicKey) bool { return key.isNamed(id) })
}

func dearmour(text string) ([]byte, error) {
	blocks := armoured.FindAllStringSubmatch(text, -1)
	if blocks == nil {
		return []byte(text), nil
	}
	var data []byte
	for _, block := range blocks {
		var encoded strings.Builder
		for line := range strings.Lines(block[1]) {
			if line = strings.TrimSpace(line); !strings.Contains(line, ":") && (len(line) != len("=CRC4") || line[0] != '=') {
				encoded.WriteString(line)
			}
		}
		decoded, err := base64.StdEncoding.DecodeString(encoded.String())
		if err != nil {
			return nil, errNoKey
		}
		data = append(data, decoded...)
	}
	return data, nil
}

// nextPacket returns the tag, body and whole length of the packet that data starts with.
func nextPacket(data []byte) (tag byte, body []byte, length int, err error) {
	head := append(slices.Clone(data[:min(len(data), 6)]), make([]byte, 6)...)
	var start, size int
	switch tag = head[0] & 0x3f; {
	case head[0] < 0x80 || head[0] < 0xc0 && head[0]&3 == 3:
		return 0, nil, 0, errNoKey
	case head[0] < 0xc0:
		tag, start = tag>>2, 1+1<<(head[0]&3)
		for _, b := range head[1:start] {
			size = size<<8 | int(b)
		}
	case head[1] < 192:
		start, size = 2, int(head[1])
	case head[1] < 224:
		start, size = 3, int(head[1]-192)<<8+int(head[2])+192
	case head[1] == 255:
		start, size = 6, int(binary.BigEndian.Uint32(head[2:]))
	default:
		return 0, nil, 0, errNoKey
	}
	if size < 0 || size > len(data)-start {
		return 0, nil, 0, errNoKey
	}
	return tag, data[start : start+size], start + size, nil
}

func (k *publicKey) addFingerprint(body []byte) error {
	switch {
	case len(body) > 0 && body[0] == 4:
		sum := fmt.Sprintf("%X", sha1.Sum(append(binary.BigEndian.AppendUint16([]byte{0x99}, uint16(len(body))), body...)))
		k.fingerprints, k.ids = append(k.fingerprints, sum), append(k.ids, sum[24:])
	case len(body) > 0 && (body[0] == 5 || body[0] == 6):
		sum := fmt.Sprintf("%X", sha256.Sum256(append(binary.BigEndian.AppendUint32([]byte{0x95 + body[0]}, uint32(len(body))), body...)))
		k.fingerprints, k.ids = append(k.fingerprints, sum), append(k.ids, sum[:16])
	default:
		return errors.New("the key is of an OpenPGP version that rdmarun does not know")
	}
	return nil
}

// parseKeys reads a keyring, armoured or not, which may be empty.
func parseKeys(text string) ([]publicKey, error) {
	const secret, primary, subkey = 5, 6, 14
	data, err := dearmour(text)
	var keys []publicKey
	for err == nil && len(data) > 0 {
		tag, body, length, failure := nextPacket(data)
		if tag == primary {
			keys = append(keys, publicKey{})
		}
		if failure != nil || len(keys) == 0 || tag == secret {
			return nil, errNoKey
		}
		last := &keys[len(keys)-1]
		if tag == primary || tag == subkey {
			err = last.addFingerprint(body)
		}
		last.packets, data = append(last.packets, data[:length]...), data[length:]
	}
	return keys, err
}

func keyring(keys []publicKey, armour bool) string {
	var data bytes.Buffer
	for _, key := range keys {
		data.Write(key.packets)
	}
	if !armour {
		return data.String()
	}
	var out strings.Builder
	out.WriteString("-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n")
	for line := range slices.Chunk(data.Bytes(), 48) {
		out.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	// Older rpms insist on the CRC-24.
	crc := uint32(0xb704ce)
	for _, b := range data.Bytes() {
		crc ^= uint32(b) << 16
		for range 8 {
			if crc <<= 1; crc&0x1000000 != 0 {
				crc ^= 0x1864cfb
			}
		}
	}
	return out.String() + "=" + base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc)[1:]) + "\n-----END PGP PUBLIC KEY BLOCK-----\n"
}
