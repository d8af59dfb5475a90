package table

import (
	"cmp"

	"github.com/accrue-stream/accrue/table/value"
)

// Event is what one record says about one milestone of one row.
type Event struct {
	Milestone int    // index
	Part      []byte // its id, if the milestone has parts
	Rank      Rank
	Cells     []Cell // one for each of the milestone's Columns
}

// Cell is what an event says about one column. A known null clears it; an unknown cell leaves the value alone.
type Cell struct {
	Value value.Value
	Known bool
}

// Rank is all that decides which of two events is better.
type Rank struct {
	// Time is the milestone's time. With value.NoTime, and all cells known and null, the event clears the milestone.
	Time     int64
	Version  Version
	Position Position
}

// Version orders the changes of one source. The zero Version is none, which is the lowest.
type Version struct {
	Hi, Lo int64 // the halves of an unscaled VersionType
	Valid  bool
}

// VersionType is the type that a version is read as. A time counts as its milliseconds since 1970.
var VersionType = value.Type{Kind: value.Decimal, Precision: 38, Scale: 9}

// Position orders records that nothing else tells apart. It compares field by field.
type Position struct {
	Stream uint64 `json:"stream"` // Kafka: kafkaBit and the record's timestamp. Files: the file's number
	Offset uint64 `json:"offset"` // Kafka: the offset. Files: the line
	Part   uint64 `json:"part"`   // Kafka's partition in the high half, and a row's index within its message in the low
}

const kafkaBit = 1 << 62

// KafkaPosition places a Kafka record, after every record from a file. A missing timestamp is -1.
func KafkaPosition(timestampMillis, offset int64, partition int32) Position {
	return Position{Stream: kafkaBit | uint64(min(max(timestampMillis, -1), kafkaBit-2)+1), Offset: uint64(offset), Part: uint64(partition) << 32}
}

// FilePosition places a record of a file. A later file of a run, and any file of a later run, has a higher number.
func FilePosition(file uint64, line int64) Position {
	return Position{Stream: file, Offset: uint64(line)}
}

// WithRow places one row of a message that holds several.
func (p Position) WithRow(index int) Position {
	p.Part = p.Part>>32<<32 | uint64(index)
	return p
}

// Row gives back the argument of WithRow, or zero.
func (p Position) Row() int { return int(uint32(p.Part)) }

// Kafka gives back the arguments of KafkaPosition, if that made p.
func (p Position) Kafka() (timestampMillis, offset int64, partition int32, ok bool) {
	return int64(p.Stream&^kafkaBit) - 1, int64(p.Offset), int32(p.Part >> 32), p.Stream&kafkaBit != 0
}

// compareChange orders two events by which is the later change.
func compareChange(a, b *Rank) int {
	if a.Version != b.Version {
		switch {
		case !a.Version.Valid:
			return -1
		case !b.Version.Valid:
			return 1
		}
		return cmp.Or(cmp.Compare(a.Version.Hi, b.Version.Hi), cmp.Compare(uint64(a.Version.Lo), uint64(b.Version.Lo)))
	}
	p, q := &a.Position, &b.Position
	return cmp.Or(cmp.Compare(p.Stream, q.Stream), cmp.Compare(p.Offset, q.Offset), cmp.Compare(p.Part, q.Part))
}
