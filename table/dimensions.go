package table

import "github.com/accrue-stream/accrue/table/value"

// Dimensions is one unchanging reading of a table's reference data. It is safe for concurrent use.
type Dimensions interface {
	// Find gives the record that a look-up column reads, or nil. key is the text of the column's By column, and
	// day is the day of the row's earliest time, which chooses among daily snapshots.
	Find(column int, key []byte, day int64) (record []byte)
	// Read sets a null value to a column's field of a record, which was found for any column with the same Dimension and By.
	Read(found *value.Value, column int, record []byte)
	// Version changes when the data does, and is the same in another process that reads the same data.
	Version() string
	// Err reports data that Find needed and could not read. Results found since then must not be published.
	Err() error
}
