package moduletest

import (
	"bytes"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"os"
	"testing"
)

// Damaged returns copies of data, cut short or with bytes changed in [from, to).
func Damaged(data []byte, from, to int) [][]byte {
	random := rand.New(rand.NewPCG(1, 2))
	var copies [][]byte
	for range 100 {
		changed := bytes.Clone(data)
		for range 1 + (to-from)/16 {
			changed[from+random.IntN(to-from)] = byte(random.Uint32())
		}
		copies = append(copies, changed, data[:random.IntN(len(data))])
	}
	return copies
}

// Sample returns the content of testdata/NAME.gz.
func Sample(t *testing.T, name string) []byte {
	t.Helper()
	file, err := os.Open("testdata/" + name + ".gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(unzipped)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
