package compactor

import (
	"context"
	"errors"
	"math"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

// A flush commits its changed rows with its files, and a later flush drops them once they have been sent.
// So the changes topic gets each committed change at least once, and never one that was not committed.

const changeFileBytes = 8 << 20

// noteChange keeps a row's new state for the changes topic, or with none that it has left the table.
func (w *worker) noteChange(key, state []byte) error {
	if !w.HasOutbox {
		return nil
	}
	return w.job.outbox.Add(key, state)
}

func (f *flush) writeOutbox(ctx context.Context) error {
	f.next.Outbox = nil
	if !f.HasOutbox {
		return nil
	}
	f.next.Outbox = f.unsent(f.head)
	if err := f.convertOutbox(ctx); err != nil {
		return err
	}
	if err := f.eraseFromOutbox(ctx); err != nil {
		return err
	}
	waiting := map[any]bool{}
	for _, file := range f.head.Outbox {
		waiting[file.File] = true
	}
	for file := range f.sent.Range {
		if !waiting[file] {
			f.sent.Delete(file)
		}
	}
	var rows int64
	packer := runs.Packer{BlockBytes: changeFileBytes, Emit: func(_, block []byte) error {
		file := checkpoint.ChangeFile{Sequence: f.next.Sequence, Clock: f.moment.Clock, Rows: rows}
		err := f.Checkpoint.WriteChanges(ctx, &file, block)
		f.next.Outbox, rows = append(f.next.Outbox, file), 0
		return err
	}}
	err := runs.Each(runs.ReadAll(f.outbox, runs.Span{}), func(key, state []byte) error {
		rows++
		return packer.Add(key, state)
	})
	return errors.Join(err, packer.Flush())
}

// convertOutbox stores the changes that wait as this definition encodes them, and not where format 1 had them.
func (f *flush) convertOutbox(ctx context.Context) error {
	for i, file := range f.next.Outbox {
		if !file.IsFormat1 && f.moment.Previous == nil {
			continue
		}
		content, err := f.Checkpoint.ReadChanges(ctx, file)
		if err == nil && f.moment.Previous != nil {
			content, err = convertBlock(f.Table.NewConverter(f.moment.Previous), content)
		}
		if err == nil {
			err = f.Checkpoint.WriteChanges(ctx, &f.next.Outbox[i], content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func convertBlock(converter *table.Converter, block []byte) (converted []byte, err error) {
	packer := runs.Packer{BlockBytes: math.MaxInt, Emit: func(_, block []byte) error { converted = block; return nil }}
	err = runs.Each(runs.UnpackBlock(block), func(key, state []byte) (err error) {
		if state, err = converter.Convert(state); err != nil {
			return err
		}
		return packer.Add(key, state)
	})
	err = errors.Join(err, packer.Flush())
	return converted, err
}

func (c *Compactor) unsent(m *checkpoint.Manifest) (files []checkpoint.ChangeFile) {
	for _, file := range m.Outbox {
		if _, sent := c.sent.Load(file.File); !sent {
			files = append(files, file)
		}
	}
	return files
}

// UnsentChanges counts the changed rows that wait in the outbox.
func (c *Compactor) UnsentChanges() (rows int64) {
	for _, file := range c.unsent(c.Head()) {
		rows += file.Rows
	}
	return rows
}

// Receiver takes changed rows.
type Receiver interface {
	// Receive takes a row as a flush committed it, or nil for one that left the table.
	Receive(ctx context.Context, sequence uint64, key []byte, row *timeline.Timeline) error
	// Erase follows Receive for a key that was erased.
	Erase(ctx context.Context, key []byte) error
	// Confirm returns once all that was received is safe.
	Confirm(ctx context.Context) error
}

// SendChanges passes on the outbox, oldest first. It is for one goroutine at a time, and may run beside a flush.
func (c *Compactor) SendChanges(ctx context.Context, to Receiver) error {
	for _, file := range c.unsent(c.Head()) {
		block, err := c.Checkpoint.ReadChanges(ctx, file)
		if err != nil {
			return err
		}
		rows, moment := runs.UnpackBlock(block), table.Moment{Clock: file.Clock, Since: file.Clock}
		for key, state, ok := rows.Next(); ok && err == nil; key, state, ok = rows.Next() {
			var row *timeline.Timeline
			if row, err = timeline.Of(c.Table, moment, key, state, nil); err == nil {
				err = to.Receive(ctx, file.Sequence, key, row)
			}
			if err == nil && table.IsErasure(state) {
				err = to.Erase(ctx, key)
			}
		}
		if err := errors.Join(err, rows.Close()); err != nil {
			return err
		}
		if err := to.Confirm(ctx); err != nil {
			return err
		}
		c.sent.Store(file.File, true)
	}
	return nil
}
