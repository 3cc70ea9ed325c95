package perftest

import "rdmarun/internal/lists"

// Planned counts the pattern's rounds that are still to come. Retests add to them.
func (s *Tester) Planned() int {
	return lists.Count(s.waves, func(w wave) bool { return len(w.tests) > 0 })
}
