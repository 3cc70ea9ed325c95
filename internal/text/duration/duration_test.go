package duration

import (
	"testing"
	"time"
)

func TestSeconds(t *testing.T) {
	for text, want := range map[string]float64{"90": 5400, "30s": 30, "1h30m": 5400, "1.5d": 129600, "500ms": 0.5, "0": 0} {
		if got, err := Seconds(text, time.Minute); got != want || err != nil {
			t.Errorf("%q: got %g, %v, want %g", text, got, err, want)
		}
	}
	for _, text := range []string{"", "d", "soon", "8 hours", "NaN", "inf", "1e308d"} {
		if got, err := Seconds(text, time.Second); err == nil {
			t.Errorf("%q was read as %g", text, got)
		}
	}
}
