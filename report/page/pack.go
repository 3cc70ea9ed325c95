package page

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"strconv"

	"github.com/klauspost/compress/gzip"

	"rdmarun/internal/record"
	"rdmarun/report"
)

// mostDetailBytes bounds the packed commands, outputs and counters.
const mostDetailBytes = 3 << 20

// packedData is JSON, compressed and in the base 64 of URLs, which needs no escaping. The
// scripts unpack Details only when someone asks for a port or a test.
type packedData struct{ Fabric, Details string }

func packData(rec *record.Record, all []report.Series) (packed packedData, err error) {
	fabric, tests := newFabricData(rec, all)
	if packed.Fabric, err = pack(fabric); err != nil {
		return packed, err
	}
	// How well text compresses is known only afterwards.
	for room := 8 * mostDetailBytes; ; room /= 3 {
		packed.Details, err = pack(newDetailData(rec, tests, room))
		if err != nil || len(packed.Details) <= mostDetailBytes || room < mostDetailBytes/4 {
			return packed, err
		}
	}
}

func pack[Data any](data Data) (string, error) {
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	err := errors.Join(json.NewEncoder(zipper).Encode(data), zipper.Close())
	return base64.URLEncoding.EncodeToString(out.Bytes()), err
}

// rounded keeps the four digits that the page can show, as the rest would not compress.
func rounded(number *float64) *float64 {
	if number == nil || *number <= 0 {
		return number
	}
	// By way of text, so that a half goes the same way as in report.Figure.
	short, _ := strconv.ParseFloat(strconv.FormatFloat(*number, 'f', max(3-int(math.Floor(math.Log10(*number))), 1), 64), 64)
	return &short
}
