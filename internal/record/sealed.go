package record

// Sealed carries a record through an exported signature. A type that is defined
// as Sealed has no field or method to see, so the record's Go names stay free to change.
type Sealed struct{ record *Record }

// Seal wraps a record without copying it.
func Seal(r *Record) Sealed { return Sealed{r} }

// Open returns the record, or nil for the zero value.
func (s Sealed) Open() *Record { return s.record }
