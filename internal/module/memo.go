package module

import (
	"context"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Memo holds work that is done once for a whole run. The zero value is ready.
type Memo struct {
	entries sync.Map
}

type memoKey[T any] string

// Once returns what compute returned the first time it was asked for key and T.
// Callers that come meanwhile wait for it.
func Once[T any](memo *Memo, key string, compute func() (T, error)) (T, error) {
	entry, _ := memo.entries.LoadOrStore(memoKey[T](key), sync.OnceValues(compute))
	once, _ := entry.(func() (T, error))
	return once()
}

// UntilSuccess is Once for work whose failure must not be passed on: the next caller tries again.
func UntilSuccess[T any](memo *Memo, key string, compute func() (T, error)) (T, error) {
	shared, _ := Once(memo, key, func() (*outcome[T], error) { return &outcome[T]{}, nil })
	shared.Lock()
	defer shared.Unlock()
	var err error
	if !shared.known {
		shared.value, err = compute()
		shared.known = err == nil
	}
	return shared.value, err
}

type outcome[T any] struct {
	sync.Mutex
	value T
	known bool
}

// OncePerFile is Once for what is read from a file of the control machine. It is read again only if it changes.
func OncePerFile[T any](memo *Memo, path string, read func() (T, error)) (T, error) {
	if info, err := os.Stat(path); err == nil {
		return Once(memo, fmt.Sprintf("%s %d %d", path, info.Size(), info.ModTime().UnixNano()), read)
	}
	return read() // which says what is wrong
}

// Lock makes the hosts that ask for one key take turns.
func (m *Memo) Lock(ctx context.Context, key string) (release func(), err error) {
	turn := m.lock(key)
	return func() { turn.Release(1) }, turn.Acquire(ctx, 1)
}

func (m *Memo) lock(key string) *semaphore.Weighted {
	turn, _ := Once(m, key, func() (*semaphore.Weighted, error) { return semaphore.NewWeighted(1), nil })
	return turn
}
