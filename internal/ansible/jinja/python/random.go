package python

import (
	"crypto/rand"
	"crypto/sha512"
	"encoding/binary"
	"math/big"
	"math/bits"
	"slices"
)

// Random draws what Python's random.Random draws from the same seed, so that
// a host keeps the value that Ansible gave it.
type Random struct{ next func() uint32 }

// NewRandom takes a string or an integer. With None it draws from the system's secure source.
func NewRandom(seed any) Random {
	var number *big.Int
	switch seed := seed.(type) {
	case nil:
		return Random{func() uint32 {
			var word [4]byte
			_, _ = rand.Read(word[:]) // never fails
			return binary.BigEndian.Uint32(word[:])
		}}
	case string:
		sum := sha512.Sum512([]byte(seed))
		number = new(big.Int).SetBytes(append([]byte(seed), sum[:]...))
	default:
		number = BigInt(seed)
	}
	key := make([]uint32, max(1, (number.BitLen()+31)/32))
	packed := number.FillBytes(make([]byte, 4*len(key)))
	for i := range key {
		key[i] = binary.BigEndian.Uint32(packed[4*i:])
	}
	slices.Reverse(key)
	return Random{newTwister(key).next}
}

// Below returns a number from 0 up to, but not including, a positive limit.
func (r Random) Below(limit int) int {
	for size := bits.Len64(uint64(limit)); ; {
		drawn := uint64(r.next() >> max(32-size, 0))
		if size > 32 {
			drawn |= uint64(r.next()>>(64-size)) << 32
		}
		if drawn < uint64(limit) {
			return int(drawn)
		}
	}
}

// Text draws length characters from an alphabet that is not empty.
func (r Random) Text(alphabet string, length int) string {
	LimitItems(length)
	choices, drawn := []rune(alphabet), make([]rune, max(length, 0))
	for i := range drawn {
		drawn[i] = choices[r.Below(len(choices))]
	}
	return string(drawn)
}

const twisterWords = 624

// twister is the Mersenne Twister, MT19937.
type twister struct {
	state [twisterWords]uint32
	at    int
}

func newTwister(key []uint32) *twister {
	t := &twister{}
	spread := func(i int) uint32 { return t.state[i-1] ^ t.state[i-1]>>30 }
	t.state[0] = 19650218
	for i := 1; i < twisterWords; i++ {
		t.state[i] = 1812433253*spread(i) + uint32(i)
	}
	i := 1
	stir := func(factor, addend uint32) {
		t.state[i] = (t.state[i] ^ spread(i)*factor) + addend
		if i++; i == twisterWords {
			t.state[0], i = t.state[twisterWords-1], 1
		}
	}
	for n := range max(twisterWords, len(key)) {
		stir(1664525, key[n%len(key)]+uint32(n%len(key)))
	}
	for range twisterWords - 1 {
		stir(1566083941, -uint32(i))
	}
	t.state[0] = 1 << 31
	return t
}

func (t *twister) next() uint32 {
	i := t.at
	t.at = (i + 1) % twisterWords
	joined := t.state[i]&(1<<31) | t.state[t.at]&^(1<<31)
	y := t.state[(i+397)%twisterWords] ^ joined>>1 ^ (joined&1)*0x9908b0df
	t.state[i] = y
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}
