// Package files reads records from JSON, delimited text, workbooks and Parquet files, for events and dimensions alike.
// It cuts files into chunks of whole records that workers parse independently, in bounded memory.
// Every part of a file becomes a record, a fault or an error; only headers, titles and empty rows do not.
package files

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// RecordBytesMax is the longest record of a text file.
const RecordBytesMax = record.BytesMax

// chunkBytes fits a core's cache. Tests lower it.
var chunkBytes = 256 << 10

// Input is a file and how to read it.
type Input struct {
	File
	*Options
}

// Options are the definition's settings for reading a file.
type Options struct {
	Text table.TextLayout
	// KeyFields tell a header from the titles above it: it has one of them.
	KeyFields []string
	// Fields, unless nil, are all that the caller needs. See Chunk.Partial.
	Fields []string
	// Zone is the zone in which Parquet's instants are spelled.
	Zone *value.Zone
	// KeepsNullWords leaves \N and NULL in delimited text as they are, so that only an empty cell is null.
	KeepsNullWords bool
}

// find says whether the caller needs a column itself, and whether it needs something within it.
func (o *Options) find(column string) (whole, within bool) {
	targets, inner := record.NewScope(o.Fields...).Resolve(column)
	return targets != nil, inner != nil
}

func (o *Options) wants(column string) bool {
	whole, within := o.find(column)
	return o.Fields == nil || whole || within
}

// Record is a JSON message, a row of cells, or a fault. Its memory is reused for the next.
type Record struct {
	Line  int64  // where it starts, from 1; in Parquet and sheets, the row's number
	Index uint32 // how many records start before it on that line
	// Text is the record as it was written, except in Parquet and sheets.
	Text []byte
	// Cells is nil for JSON, and else has one cell for each name of the header. A nil cell is null.
	Cells [][]byte
	// Fault, if set, says why Text is not a record.
	Fault string
}

// Chunk is a run of whole records of one file.
type Chunk struct {
	Input  int      // index
	Header []string // nil for JSON
	// Separator is empty but for delimited text and sheets.
	Separator string
	// StoredBytes is this chunk's share of the file's size.
	StoredBytes int64
	// Unterminated says that the chunk ends a delimited file in which a cut would not show, and has no final line end.
	Unterminated bool
	// Partial says that some cells outside Options.Fields are left null. Clear it to have Records give them too.
	Partial bool

	parser    parser
	firstLine int64
	rows      int // of Parquet or a sheet
	record    Record

	// Each worker's memory, kept from chunk to chunk.
	text     []byte
	spans    []span
	splitter splitter
	columns  []columnRun
	printed  []byte
}

// Records calls visit with each record in order, and returns its first error as it is.
func (c *Chunk) Records(visit func(*Record) error) error {
	if c.parser == nil {
		return nil
	}
	c.record = Record{}
	return c.parser.parse(c, visit)
}

// parser reads the chunks of one file. Several workers call it at once.
type parser interface {
	parse(c *Chunk, visit func(*Record) error) error
}

// cutter cuts one file into chunks. One worker calls it at a time.
type cutter interface {
	cut(c *Chunk) (last bool, err error)
}

// Read hands each chunk to one of several workers, which newWorker makes. One worker gets them in order.
// The first error stops it; a worker's is returned as it is.
func Read(ctx context.Context, inputs []Input, workers int, newWorker func() func(*Chunk) error) error {
	q := &queue{inputs: inputs, interleaves: workers > 1}
	q.changed.L = &q.mutex
	group, ctx := errgroup.WithContext(ctx)
	for range workers {
		work := newWorker()
		group.Go(func() error { return q.serve(ctx, work) })
	}
	err := group.Wait()
	for _, file := range q.idle {
		file.close()
	}
	return err
}

// queue shares files among workers. A worker holds a file only while it cuts a chunk, and opens another
// when all are held: so one large file feeds every core, and compressed files are expanded side by side.
type queue struct {
	inputs      []Input
	interleaves bool // whether several files are read at the same pace
	mutex       sync.Mutex
	changed     sync.Cond
	next        int
	idle        []*openFile
	held        int
	working     int // bytes of text in the chunks that workers have
}

// Up to interleavedMax plain files are read at the same pace. Where each holds one topic in order of time,
// a row's events then arrive close together, and are joined in memory.
const interleavedMax = 16

// A chunk grows to hold its longest record, so these bound the memory however many workers there are.
const (
	workingBytesMax = 32 << 20 // no further chunk is cut while workers have this much
	keptBytesMax    = 4 << 20  // a larger chunk's memory is not used again
)

func (q *queue) serve(ctx context.Context, work func(*Chunk) error) error {
	var chunk Chunk
	for ctx.Err() == nil {
		file := q.take()
		if file == nil {
			return nil
		}
		last, err := file.cut(ctx, &chunk)
		size := cap(chunk.text)
		q.giveBack(file, last || err != nil, size)
		if err != nil {
			err = fmt.Errorf("%s: %w", file.Path, err)
		} else {
			err = work(&chunk)
		}
		q.finish(size)
		if err != nil {
			return err
		}
		if size > keptBytesMax {
			chunk = Chunk{}
		}
	}
	return ctx.Err()
}

// take gives nil when nothing is left to cut.
func (q *queue) take() (file *openFile) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for len(q.idle) == 0 && q.next == len(q.inputs) || q.working >= workingBytesMax {
		if q.held == 0 && q.working < workingBytesMax {
			return nil
		}
		q.changed.Wait()
	}
	if len(q.idle) == 0 || q.interleaves && q.next < len(q.inputs) && len(q.idle)+q.held < interleavedMax && q.inputs[q.next].isPlainText() {
		file = &openFile{Input: q.inputs[q.next], index: q.next}
		q.next++
	} else {
		file = slices.MinFunc(q.idle, func(a, b *openFile) int { return cmp.Compare(a.shareRead(), b.shareRead()) })
		q.idle = slices.DeleteFunc(q.idle, func(f *openFile) bool { return f == file })
	}
	q.held++
	return file
}

func (q *queue) giveBack(file *openFile, done bool, chunkSize int) {
	if done {
		file.close()
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if !done {
		q.idle = append(q.idle, file)
	}
	q.held--
	q.working += chunkSize
	q.changed.Broadcast()
}

func (q *queue) finish(chunkSize int) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.working -= chunkSize
	q.changed.Broadcast()
}
