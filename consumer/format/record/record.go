// Package record holds the wanted fields of one record, whatever its format, and the rule by which a name
// in a definition finds a field in a record.
package record

// Limits on any record.
const (
	BytesMax = 16 << 20
	DepthMax = 200
)

// Kind says what a Field holds.
type Kind uint8

// The kinds. Formats that carry types use those after Nested.
const (
	Absent    Kind = iota
	Null           // present without a value
	Text           // Text is a string, or a number or boolean as it was written; it may be invalid UTF-8
	Nested         // Text is a JSON object or array
	Integer        // Number
	Decimal        // Text is an unscaled number in big-endian two's complement, and Number its scale
	Instant        // Number is microseconds since 1970
	Wall           // Number is microseconds since 1970 on a wall clock whose zone the record does not give
	Day            // Number is days since 1970
	WallEpoch      // Text is a number that, if it is read as a time, counts on a wall clock
	TimeOfDay      // Text spells it, and Number is its count of ticks
	Broken         // Text says why the field cannot be read, which matters only if it is used
)

// Field is one value. Text borrows the memory of the message or of the Record.
type Field struct {
	Text   []byte
	Number int64
	Kind   Kind
	Score  Score // of the name that it was found under
}

// Record has a slot for each wanted field.
type Record struct {
	Fields []Field
	// Scratch holds text that is not in the message as it stands. It only grows until Reset.
	Scratch []byte
}

// New makes a record with this many slots.
func New(slots int) *Record { return &Record{Fields: make([]Field, slots)} }

// Reset makes every field absent.
func (r *Record) Reset() {
	fields := r.Fields
	for i := range fields { // quicker than clear for so few
		f := &fields[i]
		f.Text, f.Number, f.Kind, f.Score = nil, 0, Absent, 0
	}
	r.Scratch = r.Scratch[:0]
}

// Set stores a value in each target's slot, unless that was filled from a field whose name matches better.
func (r *Record) Set(targets []Target, kind Kind, text []byte, number int64) {
	for _, target := range targets {
		r.SetOne(target, kind, text, number)
	}
}

// SetOne is Set for one target.
func (r *Record) SetOne(target Target, kind Kind, text []byte, number int64) {
	if f := &r.Fields[target.Slot]; target.Score >= f.Score {
		f.Text, f.Number, f.Kind, f.Score = text, number, kind, target.Score
	}
}

// Keep stores text until Reset, as in r.Keep(append(r.Scratch, text...)). It gives the part that was appended.
func (r *Record) Keep(scratch []byte) []byte {
	added := scratch[len(r.Scratch):]
	r.Scratch = scratch
	return added
}
