package runs

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"rdmarun/internal/rdma/history"
	"rdmarun/report"
)

// digestName is the file that saves reading every report again. It may be removed
// at any time. Its number changes with the form of history.History, and with its rules.
const digestName = ".history-1"

// digest is the history of a folder, and the reports that it was made from.
type digest struct {
	History history.History
	Read    map[string]fileStamp
	// Latest is the id of the last run that entered the history.
	Latest string
}

// fileStamp tells whether a report is still the file that was read.
type fileStamp struct{ Size, Modified int64 }

// History returns what the folder's runs have to say to the next one. The
// warnings name the reports that were passed over.
func (f *Folder) History() (_ *history.History, warnings []string, err error) {
	begun, err := f.runIDs()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot list the earlier runs: %w", err)
	}
	var ids []string
	stamps := map[string]fileStamp{}
	for _, id := range begun {
		// A run without a report is under way, or was killed.
		if info, err := os.Stat(filepath.Join(f.dir, id, report.JSONFile)); err == nil {
			ids, stamps[id] = append(ids, id), fileStamp{info.Size(), info.ModTime().UnixNano()}
		} else if !errors.Is(err, fs.ErrNotExist) {
			warnings = append(warnings, "an earlier run is left out of the history: "+err.Error())
		}
	}
	d := f.readDigest(stamps)
	known := len(d.Read)
	skipped, inOrder := f.catchUp(d, ids, stamps)
	if !inOrder {
		d, known = &digest{Read: map[string]fileStamp{}}, 0
		skipped, _ = f.catchUp(d, ids, stamps)
	}
	if len(d.Read) > known {
		if err := f.writeDigest(d); err != nil {
			skipped = append(skipped, "cannot save the history's digest, so the next run will read these reports again: "+err.Error())
		}
	}
	return &d.History, append(warnings, skipped...), nil
}

// catchUp enters the runs that the digest lacks, unless one of them belongs before its latest.
func (f *Folder) catchUp(d *digest, ids []string, stamps map[string]fileStamp) (warnings []string, inOrder bool) {
	for _, id := range ids {
		if _, read := d.Read[id]; read {
			continue
		}
		rec, err := Read(filepath.Join(f.dir, id))
		switch {
		case err != nil:
			// It is not noted as read, so it counts as soon as it can be.
			warnings = append(warnings, "an earlier run is left out of the history: "+err.Error())
			continue
		case !history.Validates(rec):
		case id < d.Latest:
			return nil, false
		default:
			rec.Run.ID = id
			d.History.Enter(rec)
			d.Latest = id
		}
		d.Read[id] = stamps[id]
	}
	return warnings, true
}

// readDigest returns an empty digest unless the saved one still holds: no report
// has changed since, and none is gone that a baseline came from.
func (f *Folder) readDigest(stamps map[string]fileStamp) *digest {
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
	inUse := d.History.InUse()
	for id, was := range d.Read {
		switch is, present := stamps[id]; {
		case present && is != was, !present && inUse[id]:
			return empty
		case !present:
			delete(d.Read, id)
		}
	}
	return d
}

func (f *Folder) writeDigest(d *digest) error {
	var data bytes.Buffer
	packed, err := gzip.NewWriterLevel(&data, gzip.BestSpeed)
	if err != nil {
		return err
	}
	if err := errors.Join(gob.NewEncoder(packed).Encode(d), packed.Close()); err != nil {
		return err
	}
	return writeAtomically(filepath.Join(f.dir, digestName), data.Bytes())
}
