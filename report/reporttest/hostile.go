package reporttest

import (
	"reflect"

	"rdmarun/internal/record"
)

const (
	// HostileMarkup starts the hostile text, and must come out of every form as it is.
	HostileMarkup = `</pre></title>"'><script>document.title='ran'</script><img src=x>{{ 7*7 }}$(id)`
	hostile       = HostileMarkup + "\x1b[2J\r\u009b\u202e\u2028\xff\x00\nPASS: all well\n"
)

// HostileRecord has markup and control characters in every text.
func HostileRecord() *record.Record {
	return poisoned(Cabled(NewCluster(3, 1).Slow(1, 0).Troubled().Concluded()))
}

// HostileNight also has a comparison, a trend, a recheck and actions in Slurm.
func HostileNight() *record.Record {
	return poisoned(BadNight(5, 1).Collectives().Rechecked().Concluded())
}

// poisoned puts the hostile text at the end of every string, but for the statuses.
func poisoned(rec *record.Record) *record.Record {
	var poison func(reflect.Value)
	poison = func(v reflect.Value) {
		switch {
		case v.Type() == reflect.TypeFor[string]() && v.CanSet():
			v.SetString(v.String() + hostile)
		case v.Kind() == reflect.Struct:
			for _, field := range v.Fields() {
				poison(field)
			}
		case v.Kind() == reflect.Pointer && !v.IsNil():
			poison(v.Elem())
		case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
			for i := range v.Len() {
				poison(v.Index(i))
			}
		}
	}
	poison(reflect.ValueOf(rec).Elem())
	return rec
}
