package iceberg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/internal/pages"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
)

// A file is merged with all later ones once they, or its dead rows, are 1/mergeShare of its living rows.
// So a group has a handful of files, and readers skip at most that share of what they read.
const mergeShare = 8

// job makes a group's next edition, with one new data file: the changed rows, and the living rows of the files that it merges.
// Those come from the checkpoint, so no data file is ever read.
type job struct {
	*update
	source    checkpoint.Located
	old, made *group
}

// openFile is a data file in which rows can be marked as dead.
type openFile struct {
	dataFile
	keys     *keyFile // nil for a small file
	dead     positions
	deadRows int64
}

func (f *openFile) living() int64 { return f.data.Rows - f.deadRows }

// markDead marks a key's row as dead in whichever file has it alive.
func markDead(files []*openFile, key []byte) {
	for _, f := range slices.Backward(files) {
		if f.keys == nil {
			continue
		}
		if position, found := f.keys.find(key); found && f.dead.add(position) {
			f.deadRows++
			return
		}
	}
}

func (j *job) run(ctx context.Context) error {
	if err := j.shared.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer j.shared.writing.Release(1)
	r := j.layout.renderers.Get().(*renderer)
	defer j.layout.renderers.Put(r)
	kept, since, err := j.plan(ctx)
	if errors.Is(err, errLost) {
		kept, since, err = nil, 0, nil
	}
	if err == nil {
		err = j.write(ctx, r, kept, since)
	}
	if err != nil || j.made.rows() == j.source.Rows {
		return err
	}
	err = fmt.Errorf("%s would have %d rows in Iceberg, and has %d in the checkpoint", j.source, j.made.rows(), j.source.Rows)
	if since == 0 {
		return err
	}
	j.shared.log.Warn("writing a group's files again", "cause", err)
	return j.write(ctx, r, nil, 0)
}

// plan gives the old files that stay, and the flush after which the checkpoint has stored all other rows.
func (j *job) plan(ctx context.Context) (kept []*openFile, since uint64, err error) {
	since = j.from.Sequence
	// A fold leaves no trace of the rows that have left.
	if j.old == nil || j.Settings.Deletes == config.Rewrite || j.source.LastFold > since {
		return nil, 0, nil
	}
	if kept, err = j.openOld(ctx); err != nil {
		return nil, 0, err
	}
	var later int64
	err = j.eachSince(ctx, since, func(key, state []byte) error {
		markDead(kept, key)
		if state != nil {
			later++
		}
		return nil
	})
	first := len(kept)
	for i, f := range slices.Backward(kept) {
		if f.keys == nil || mergeShare*max(later, f.deadRows) >= f.living() {
			first, since = i, f.Since
		}
		later += f.living()
	}
	if since == 0 || j.source.LastFold > since {
		return nil, 0, err
	}
	return kept[:first], since, err
}

func (j *job) openOld(ctx context.Context) (files []*openFile, err error) {
	for _, old := range j.old.Files {
		f := &openFile{dataFile: old, deadRows: old.data.Rows - old.rows()}
		if old.HasKeys {
			if f.keys, err = j.readKeys(ctx, j.number, &old); err == nil {
				f.dead, err = j.readDeletes(ctx, j.number, &old)
			}
			if err != nil {
				return nil, err
			}
		}
		files = append(files, f)
	}
	return files, nil
}

// eachSince gives at least the rows that were stored after a flush. One that has left the group has no state.
func (j *job) eachSince(ctx context.Context, since uint64, each func(key, state []byte) error) error {
	return runs.Each(checkpoint.Stack(j.shard.Layers(ctx, j.head, j.source, since)), func(key, row []byte) error {
		state, _ := checkpoint.SplitRow(row)
		return each(key, state)
	})
}

func (j *job) write(ctx context.Context, r *renderer, kept []*openFile, since uint64) error {
	partition := j.partitionOf(j.made.Folder)
	added, err := j.writeRows(ctx, r, kept, since, partition)
	if err != nil {
		return err
	}
	j.made.Files = nil
	for _, f := range kept {
		if f.living() == 0 {
			continue
		}
		if f.living() != f.rows() {
			if err := j.writeDeletes(ctx, r, f, partition); err != nil {
				return err
			}
		}
		j.made.Files = append(j.made.Files, f.dataFile)
	}
	if added != nil {
		j.made.Files = append(j.made.Files, *added)
	}
	return nil
}

// writeRows writes the new data file, or gives nil if there are no rows for one. It marks each key's older row as dead again, as the checkpoint may give more rows than plan saw.
func (j *job) writeRows(ctx context.Context, r *renderer, kept []*openFile, since uint64, partition []string) (*dataFile, error) {
	t, f := j.Table, &dataFile{Name: newName("data"), Since: since}
	if size := int(j.source.StateBytes); since == 0 && r.content.Cap() < size {
		r.content = *bytes.NewBuffer(pages.Large[byte](size + size/8))
	}
	r.content.Reset()
	r.rows.Reset(&r.content, f.Name)
	r.keys.reset()
	for i, text := range partition {
		r.values[len(t.Columns)+i].SetText([]byte(text))
	}
	scanner := t.NewFullScanner(j.head.Clock)
	err := j.eachSince(ctx, since, func(key, state []byte) error {
		markDead(kept, key)
		if state == nil {
			return nil
		}
		row, err := scanner.Read(key, state)
		if err != nil {
			return err
		}
		copy(r.values, row.Values)
		r.keys.add(key)
		return r.rows.Append(r.values)
	})
	rows := int64(r.keys.count)
	if err != nil || rows == 0 {
		return nil, err
	}
	if err := r.rows.Close(); err != nil {
		return nil, err
	}
	f.data, err = j.storeParquet(ctx, f.Name, r.content.Bytes(), metadata.Description{Partition: partition, Rows: rows, Columns: j.layout.statsOf(r.rows)})
	f.HasKeys = rows >= j.shared.SmallRows && j.Settings.Deletes != config.Rewrite
	if err == nil && f.HasKeys {
		err = j.create(ctx, keyFolder(j.number)+"/"+f.Name, r.keys.finish())
	}
	return f, err
}
