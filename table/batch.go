package table

import "time"

// Batch is what one worker made of some records. Its parts take effect together or not at all.
type Batch struct {
	Updates Updates
	Rejects []Reject
	Counts  Counts
	// Offsets says how far Kafka has been read once this batch is applied. It is empty for files.
	Offsets []Offset
	// NewestTime is the latest milestone time among the updates.
	NewestTime int64
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.Updates.Truncate(0)
	*b = Batch{Updates: b.Updates, Rejects: b.Rejects[:0], Offsets: b.Offsets[:0]}
}

// Updates is a list of encoded events, each with its row's stored key.
type Updates struct {
	data []byte
	ends []updateEnds
}

type updateEnds struct{ key, event uint32 }

// Add encodes an event. It keeps none of the caller's memory.
func (u *Updates) Add(t *Table, key []byte, event *Event) {
	u.data = append(u.data, key...)
	keyEnd := uint32(len(u.data))
	u.data = t.appendEvent(u.data, event)
	u.ends = append(u.ends, updateEnds{keyEnd, uint32(len(u.data))})
}

// AddEncoded adds what At gave.
func (u *Updates) AddEncoded(key, event []byte) {
	u.data = append(append(u.data, key...), event...)
	u.ends = append(u.ends, updateEnds{uint32(len(u.data) - len(event)), uint32(len(u.data))})
}

// Len is the number of updates.
func (u *Updates) Len() int { return len(u.ends) }

// At gives the key of update i, and its event in the form that Row.Fold reads.
func (u *Updates) At(i int) (key, event []byte) {
	ends := u.ends[i]
	return u.data[u.start(i):ends.key], u.data[ends.key:ends.event]
}

// Truncate keeps the first n updates.
func (u *Updates) Truncate(n int) {
	u.data, u.ends = u.data[:u.start(n)], u.ends[:n]
}

func (u *Updates) start(i int) uint32 {
	if i == 0 {
		return 0
	}
	return u.ends[i-1].event
}

// Reject is a record that could not be used, kept whole so that it can be read again. It owns its memory.
type Reject struct {
	Topic    string   `json:"topic"`
	File     string   `json:"file,omitempty"` // empty for Kafka
	Position Position `json:"position"`
	Key      []byte   `json:"key,omitempty"` // the Kafka key
	Record   []byte   `json:"record"`
	// Flat says that Record is a row of a CSV or Parquet file as a JSON object, not a message in the topic's format.
	Flat bool `json:"flat,omitempty"`
	// Separator is that of the row's file, if that is delimited text.
	Separator string `json:"separator,omitempty"`
	// Unsplit says that Record is bytes which the file's reader could not make a record of. No retry can mend it.
	Unsplit bool `json:"unsplit,omitempty"`
	// Folders are the name and value of each name=value folder that the file is in.
	Folders [][2]string `json:"folders,omitempty"`
	// Cause is one of a few fixed words, fit for a log or a metric. Reason names the field and may quote its value.
	Cause  string    `json:"cause"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"` // set when the batch is applied
}
