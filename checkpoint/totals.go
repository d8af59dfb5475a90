package checkpoint

import "github.com/accrue-stream/accrue/table"

// Totals counts a table's rows.
type Totals struct {
	Rows, Pending, Archived int64
	// Open counts the unfinished rows of every area; the rest have aged out.
	Open int64
	// Overdue leaves out pending rows.
	Overdue              int64
	Rejects, RejectBytes int64
	// Files counts readers' files.
	Files int64
}

// AllRows counts the rows of every area.
func (t Totals) AllRows() int64 { return t.Rows + t.Pending + t.Archived }

// Totals adds up the groups.
func (m *Manifest) Totals() (totals Totals) {
	for _, p := range m.Partitions {
		rows := &totals.Rows
		switch p.Area {
		case table.Erased:
			continue
		case table.Pending:
			rows = &totals.Pending
		case table.Archived:
			rows = &totals.Archived
		}
		for i := range p.Groups {
			*rows += p.Groups[i].Rows
			totals.Open += p.Groups[i].Open
			if p.Area != table.Pending {
				totals.Files++
				totals.Overdue += p.Groups[i].Overdue
			}
		}
	}
	for _, file := range m.Rejects {
		totals.Rejects, totals.RejectBytes = totals.Rejects+file.Records, totals.RejectBytes+file.Bytes
	}
	return totals
}
