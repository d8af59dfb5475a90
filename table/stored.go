package table

// Stored is all that is kept of a row at one moment: its committed state, and the changes since. Either may be empty.
type Stored struct {
	Moment         Moment
	State, Changes []byte
	// AgedOut says that State came from a file.
	AgedOut bool
}

// MergeChanges merges a row's changes into its state, so that a Tracker needs no dimensions to show it.
func (t *Table) MergeChanges(key []byte, stored Stored) (Stored, error) {
	merged := Stored{Moment: Moment{Clock: stored.Moment.Clock, Since: stored.Moment.Clock}, AgedOut: stored.AgedOut}
	if len(stored.State) == 0 && len(stored.Changes) == 0 {
		return merged, nil
	}
	row, err := t.NewMerger(stored.Moment).Merge(key, stored.State, stored.Changes)
	if err == nil && row.Area != Expired {
		merged.State = row.State
	}
	return merged, err
}
