package report

// baselinesInUse returns the newest run that measured the fabric. The folder's history replaces this file.
func (f *Folder) baselinesInUse() (map[string]bool, error) {
	runs, err := f.summaries()
	for _, run := range runs {
		if run.Counts.Measured > 0 {
			return map[string]bool{run.Run.ID: true}, err
		}
	}
	return nil, err
}
