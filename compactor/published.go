package compactor

import (
	"context"
	"errors"

	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/sink/rowfile"
	"github.com/accrue-stream/accrue/table"
)

// readGroups gives the keys and states of some groups' rows, in order.
func readGroups(ctx context.Context, w *sink.Warehouse, area table.Area, groups []manifest.Group) (runs.Cursor, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var cursors []runs.Cursor
	for i := range groups {
		file, err := w.OpenGroup(ctx, area, &groups[i])
		if err != nil {
			return nil, errors.Join(err, runs.Merge(cursors).Close())
		}
		cursors = append(cursors, groupCursor{file, file.Rows()})
	}
	return runs.Merge(cursors), nil
}

// EachRow calls each with the key and the published state of every row of a group.
func EachRow(ctx context.Context, w *sink.Warehouse, area table.Area, group manifest.Group, each func(key, state []byte) error) error {
	rows, err := readGroups(ctx, w, area, []manifest.Group{group})
	if err != nil {
		return err
	}
	for key, state, ok := rows.Next(); ok && err == nil; key, state, ok = rows.Next() {
		err = each(key, state)
	}
	return errors.Join(err, rows.Close())
}

type groupCursor struct {
	file *sink.GroupFile
	rows *rowfile.Cursor
}

func (c groupCursor) Next() (key, state []byte, ok bool) {
	if !c.rows.Next() {
		return nil, nil, false
	}
	return c.rows.Key(), c.rows.State(), true
}

func (c groupCursor) Close() error { return c.file.Close(c.rows.Err()) }

// findInGroup gives a row's published state, or nil.
func findInGroup(ctx context.Context, w *sink.Warehouse, area table.Area, group *manifest.Group, key []byte) ([]byte, error) {
	file, err := w.OpenGroup(ctx, area, group)
	if err != nil {
		return nil, err
	}
	state, _, err := file.Find(key)
	return state, file.Close(err)
}
