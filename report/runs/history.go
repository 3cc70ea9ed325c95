package runs

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"

	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
	"rdmarun/report"
)

const (
	// digestName is the file that saves reading every report again. Its number changes with the form of history.History.
	digestName = ".history-1"
	// openRules changes with the rules for open findings, which are then drawn from the reports again.
	openRules = 1
)

// digest is the history of a folder, and the reports that it was made from.
type digest struct {
	History history.History
	Read    map[string]fileStamp
	// Latest is the id of the last run that entered the history.
	Latest string
	Rules  int
	// Misdated has the runs that claimed a time still to come, and when they had ended at the latest.
	// They stay in doubt when that time comes.
	Misdated map[string]time.Time
}

// fileStamp tells whether a report is still the file that was read.
type fileStamp struct{ Size, Modified int64 }

// reading is one pass over a folder's reports.
type reading struct {
	*Folder
	now time.Time
	// written is the record of a report that this process has just saved, or nil.
	written *record.Record
	stamps  map[string]fileStamp
	// unreadable has the reason for each report that was passed over.
	unreadable map[string]error
	misdated   map[string]time.Time
	// unsaved is why the digest could not be written.
	unsaved error
}

// History returns what the folder's runs have to say to the next one. The
// warnings name the reports that were passed over.
func (f *Folder) History() (_ *history.History, warnings []string, err error) {
	h, r, err := f.read(nil)
	if err != nil {
		return nil, nil, err
	}
	if warnings = r.warnings(); r.unsaved != nil {
		warnings = append(warnings, "cannot save the history's digest, so the next run will read these reports again: "+r.unsaved.Error())
	}
	return h, warnings, nil
}

// Status returns what is open in the folder now. It needs no leave to write there.
func (f *Folder) Status() (_ *record.Status, warnings []string, err error) {
	h, r, err := f.read(nil)
	if err != nil {
		return nil, nil, err
	}
	return r.status(h), r.warnings(), nil
}

func (r *reading) status(h *history.History) *record.Status {
	return h.Status(r.now, slices.Sorted(maps.Keys(r.unreadable)))
}

func (r *reading) warnings() (warnings []string) {
	for _, id := range slices.Sorted(maps.Keys(r.unreadable)) {
		warnings = append(warnings, "an earlier run is left out of the history: "+r.unreadable[id].Error())
	}
	for _, id := range slices.Sorted(maps.Keys(r.misdated)) {
		warnings = append(warnings, "the run "+filepath.Join(r.dir, id)+" was dated in the future, so it clears no fault and gives no baseline")
	}
	return warnings
}

func (f *Folder) read(written *record.Record) (*history.History, *reading, error) {
	r := &reading{Folder: f, written: written, stamps: map[string]fileStamp{}, unreadable: map[string]error{}, misdated: map[string]time.Time{}}
	// The digest comes first, or it might know a run that ended after the listing.
	saved := f.readDigest()
	begun, err := f.runIDs()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot list the earlier runs: %w", err)
	}
	for _, id := range begun {
		// A run without a report is under way, or was killed.
		if info, err := os.Stat(filepath.Join(f.dir, id, report.JSONFile)); err == nil {
			r.stamps[id] = fileStamp{info.Size(), info.ModTime().UnixNano()}
		} else if !errors.Is(err, fs.ErrNotExist) {
			r.unreadable[id] = err
		}
	}
	r.now = time.Now()
	for id := range r.stamps {
		if ended, known := saved.Misdated[id]; known {
			r.misdated[id] = ended
		}
		started, _ := time.Parse(idLayout, id[:len(idLayout)])
		r.doubt(id, started)
	}
	d, changed := r.update(saved)
	if changed {
		d.Rules, d.Misdated = openRules, r.misdated
		r.unsaved = f.writeDigest(d)
	}
	return &d.History, r, nil
}

// doubt notes a run that claims a time later than now, or than its report was written. Clocks
// differ a little between machines, and a file server's may do so by more.
func (r *reading) doubt(id string, claimed time.Time) {
	ended := time.Unix(0, r.stamps[id].Modified)
	if _, known := r.misdated[id]; known || !claimed.After(r.now.Add(time.Minute)) && !claimed.After(ended.Add(time.Hour)) {
		return
	}
	if ended.After(r.now) {
		ended = r.now
	}
	r.misdated[id] = ended
}

// place sorts as ids do, and is the id unless that is misdated.
func (r *reading) place(id string) string {
	if ended, misdated := r.misdated[id]; misdated {
		return ended.UTC().Format(idLayout) + "~" + id
	}
	return id
}

// update brings a digest up to date, or builds it again where it no longer holds. Its open findings outlast that.
func (r *reading) update(saved *digest) (_ *digest, changed bool) {
	earlier := &history.History{Open: slices.Clone(saved.History.Open)}
	had, oldRules := len(saved.Read), saved.Rules != openRules
	holds := r.holds(saved)
	known := len(saved.Read)
	if holds = holds && r.catchUp(saved, &history.History{}, false); holds && !oldRules {
		return saved, len(saved.Read) > known
	}
	// Under the old rules, retention removed the rechecks that had closed a fault.
	fresh := &digest{Read: map[string]fileStamp{}}
	r.catchUp(fresh, earlier, oldRules && known < had)
	if holds {
		saved.History.TakeOpen(&fresh.History)
		fresh = saved
	}
	return fresh, had+len(fresh.Read) > 0
}

// holds reports whether no report has changed since the digest was made, and none is gone that it rests on.
// It drops what the digest knows of the other reports that are gone.
func (r *reading) holds(d *digest) bool {
	inUse, holds := d.History.InUse(), len(d.Read) > 0
	for id, was := range d.Read {
		is, present := r.stamps[id]
		_, misdated := r.misdated[id]
		_, wasMisdated := d.Misdated[id]
		if present && (is != was || misdated != wasMisdated) || !present && inUse[id] {
			holds = false
		}
		if !present {
			delete(d.Read, id)
			delete(d.History.Closed, id)
		}
	}
	return holds
}

// catchUp enters the runs that the digest lacks, unless one of them belongs before its latest.
// In their turn it enters what an earlier history had open.
func (r *reading) catchUp(d *digest, earlier *history.History, proofs bool) (inOrder bool) {
	for _, id := range slices.SortedFunc(maps.Keys(r.stamps), func(a, b string) int { return cmp.Compare(r.place(a), r.place(b)) }) {
		if _, read := d.Read[id]; read {
			continue
		}
		rec, err := r.record(id)
		if err != nil {
			// It is not noted as read, so it counts as soon as it can be. Retention may have removed it meanwhile.
			if !errors.Is(err, fs.ErrNotExist) {
				r.unreadable[id] = err
			}
			continue
		}
		r.doubt(id, rec.Run.Started)
		r.doubt(id, rec.Run.Finished)
		switch ended, misdated := r.misdated[id]; {
		case !history.Bears(rec):
		case misdated:
			d.History.EnterMisdated(rec, ended)
		case id < d.Latest:
			return false
		default:
			d.History.Inherit(earlier, rec.Run.Started, proofs)
			d.History.Enter(rec)
			d.Latest = id
		}
		d.Read[id] = r.stamps[id]
	}
	// What the old rules dated in the future is open by its report, if that is still there.
	d.History.Inherit(earlier, r.now, proofs)
	return true
}

// record spares the run that has just ended the reading of its own report.
func (r *reading) record(id string) (*record.Record, error) {
	if rec := r.written; rec != nil && rec.Run.ID == id && rec.Schema == record.Schema && contradiction(rec) == "" {
		return rec.AsStored(), nil
	}
	return r.Read(id)
}

// readDigest returns an empty digest if there is no intact one.
func (f *Folder) readDigest() *digest {
	empty := &digest{Read: map[string]fileStamp{}}
	file, err := os.Open(filepath.Join(f.dir, digestName))
	if err != nil {
		return empty
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return empty
	}
	d := &digest{Read: map[string]fileStamp{}}
	if err := gob.NewDecoder(unpacked).Decode(d); err != nil {
		return empty
	}
	// The checksum is verified at the end.
	if _, err := io.Copy(io.Discard, unpacked); err != nil {
		return empty
	}
	d.History.Upgrade()
	return d
}

func (f *Folder) writeDigest(d *digest) error {
	return streamAtomically(filepath.Join(f.dir, digestName), shared, func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, 64<<10)
		packed, err := gzip.NewWriterLevel(buffered, gzip.BestSpeed)
		if err != nil {
			return err
		}
		return errors.Join(gob.NewEncoder(packed).Encode(d), packed.Close(), buffered.Flush())
	})
}
