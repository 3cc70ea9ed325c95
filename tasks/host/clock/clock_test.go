package clock

import (
	"testing"
	"time"
)

func TestAHugeTimeoutDoesNotWrapAround(t *testing.T) {
	if got := Seconds(9999999999.0); got < 365*24*time.Hour {
		t.Errorf("got %v", got)
	}
}
