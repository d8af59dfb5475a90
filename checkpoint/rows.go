package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
)

// A stored row is a byte of flags and then its merge state. In a delta, an empty one has left its group.
const settledFlag = 1

// AppendRow appends a row's stored form. A settled row is finished, and waits for no deadline and no look-up.
func AppendRow(dst, state []byte, settled bool) []byte {
	var flags byte
	if settled {
		flags = settledFlag
	}
	return append(append(dst, flags), state...)
}

// SplitRow undoes AppendRow. It gives no state for an empty row.
func SplitRow(row []byte) (state []byte, settled bool) {
	if len(row) == 0 {
		return nil, false
	}
	return row[1:], row[0]&settledFlag != 0
}

// GroupIDBytes is the length of the group's ID that comes before each key in a delta.
const GroupIDBytes = 8

func deltaKey(group uint64, key []byte) []byte {
	return append(binary.BigEndian.AppendUint64(nil, group), key...)
}

// fileFor gives the file that may hold rows of a group that still count, or nil.
func (d *Delta) fileFor(g *Group) *File {
	if g.DeltaRows == 0 || d.Last <= g.LastFold {
		return nil
	}
	for i := range d.Files {
		if f := &d.Files[i]; f.FirstGroup <= g.ID && g.ID <= f.LastGroup {
			return &f.File
		}
	}
	return nil
}

type withoutGroupID struct{ runs.Cursor }

func (c withoutGroupID) Next() (key, row []byte, ok bool) {
	key, row, ok = c.Cursor.Next()
	return key[min(GroupIDBytes, len(key)):], row, ok
}

// Layer is some of a group's stored rows, as one flush or several left them. Last is zero for the base.
type Layer struct {
	runs.Cursor
	Last uint64
}

// Layers opens what has been stored of a group since a flush, oldest first. With since at zero, that is all.
func (r *Reader) Layers(ctx context.Context, m *Manifest, g Located, since uint64) (layers []Layer) {
	shard := g.Partition.Shard
	if g.Base.Name != "" && (since == 0 || g.LastFold > since) {
		layers = append(layers, Layer{Cursor: r.readFile(ctx, shard, &g.Base, runs.Span{})})
	}
	for _, d := range m.deltasOf(shard) {
		if f := d.fileFor(g.Group); f != nil && d.Last > since {
			span := runs.Span{From: deltaKey(g.ID, nil), To: deltaKey(g.ID+1, nil)}
			layers = append(layers, Layer{withoutGroupID{r.readFile(ctx, shard, f, span)}, d.Last})
		}
	}
	return layers
}

// Rows gives a group's rows in their stored form, in order of key. Those that have left it are empty.
func (r *Reader) Rows(ctx context.Context, m *Manifest, g Located) *runs.Stack {
	return Stack(r.Layers(ctx, m, g, 0))
}

// Stack gives the newest version of each key in some layers.
func Stack(layers []Layer) *runs.Stack {
	cursors := make([]runs.Cursor, len(layers))
	for i := range layers {
		cursors[i] = layers[i].Cursor
	}
	return runs.NewStack(cursors)
}

// EachRow calls each with the key and the merge state of every row of a group, in order.
func (r *Reader) EachRow(ctx context.Context, m *Manifest, g Located, each func(key, state []byte) error) error {
	return runs.Each(r.Rows(ctx, m, g), func(key, row []byte) error {
		if state, _ := SplitRow(row); state != nil {
			return each(key, state)
		}
		return nil
	})
}

// Find gives the merge state of a row that was last written by a flush, or nil. It reads one block of one file.
func (r *Reader) Find(ctx context.Context, m *Manifest, g Located, key []byte, written uint64) ([]byte, error) {
	file := &g.Base
	for _, d := range m.deltasOf(g.Partition.Shard) {
		if f := d.fileFor(g.Group); f != nil && written > g.LastFold && d.First <= written && written <= d.Last {
			file, key = f, deltaKey(g.ID, key)
		}
	}
	state, _, err := r.findIn(ctx, g.Partition.Shard, file, key)
	return state, err
}

// blockRooms spares each read of one row from making room for its whole block.
var blockRooms = sync.Pool{New: func() any { return new([]byte) }}

func (r *Reader) findIn(ctx context.Context, shard int, f *File, key []byte) (state []byte, found bool, err error) {
	if f == nil || f.Name == "" {
		return nil, false, nil
	}
	room := blockRooms.Get().(*[]byte)
	defer blockRooms.Put(room)
	rows := r.readFileIn(ctx, shard, f, runs.Span{From: key, To: append(slices.Clip(key), 0)}, room)
	_, row, found := rows.Next()
	if found {
		state, _ = SplitRow(bytes.Clone(row))
	}
	return state, found, rows.Close()
}

// Search gives a row's merge state, or nil, without knowing its place. It tries each group whose keys span the key.
func (r *Reader) Search(ctx context.Context, m *Manifest, key []byte) ([]byte, error) {
	groups := slices.DeleteFunc(GroupsOf(m.Sorted()...), func(g Located) bool { return !g.MayHold(key) })
	states := make([][]byte, len(groups))
	var searches errgroup.Group
	searches.SetLimit(callsMax)
	for i, g := range groups {
		searches.Go(func() (err error) {
			states[i], err = r.searchGroup(ctx, m, g, key)
			return err
		})
	}
	err := searches.Wait()
	for _, state := range states {
		if state != nil {
			return state, nil
		}
	}
	return nil, err
}

func (r *Reader) searchGroup(ctx context.Context, m *Manifest, g Located, key []byte) ([]byte, error) {
	shard := g.Partition.Shard
	for _, d := range slices.Backward(m.deltasOf(shard)) {
		if state, found, err := r.findIn(ctx, shard, d.fileFor(g.Group), deltaKey(g.ID, key)); found || err != nil {
			return state, err
		}
	}
	state, _, err := r.findIn(ctx, shard, &g.Base, key)
	return state, err
}

// String names a group for people.
func (g Located) String() string {
	return fmt.Sprintf("group %d of %s", g.ID, cmp.Or(PlaceText(g.Partition.Area, g.Partition.Folder), "the table"))
}

// PlaceText spells an area and a folder for people.
func PlaceText(area table.Area, folder string) string {
	if area == table.Live {
		return folder
	}
	return strings.TrimSpace(string(area) + " " + folder)
}

// OnHead reads the newest manifest, and starts again if a flush has meanwhile removed a file that it needed.
func OnHead[T any](ctx context.Context, newest func(context.Context) (*Manifest, error), read func(*Manifest) (T, error)) (result T, err error) {
	head, err := newest(ctx)
	if err != nil {
		return result, err
	}
	return OnHeadFrom(ctx, head, newest, read)
}

// OnHeadFrom is OnHead for a caller that has a manifest to try first.
func OnHeadFrom[T any](ctx context.Context, head *Manifest, newest func(context.Context) (*Manifest, error), read func(*Manifest) (T, error)) (T, error) {
	const triesMax = 10
	for tries := 1; ; tries++ {
		result, err := read(head)
		if !errors.Is(err, fs.ErrNotExist) || tries == triesMax {
			return result, err
		}
		newer, refreshErr := newest(ctx)
		if refreshErr != nil || newer == head {
			return result, err
		}
		head = newer
	}
}
