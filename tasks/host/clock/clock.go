// Package clock helps modules to wait.
package clock

import (
	"context"
	"time"
)

// Seconds returns the duration that an argument gives. One too long to hold becomes a century.
func Seconds[N int | float64](n N) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(float64(n), century) * float64(time.Second))
}

// Sleep waits for length, or returns ctx's error once that is done.
func Sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}
