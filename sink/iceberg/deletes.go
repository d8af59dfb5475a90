package iceberg

import (
	"bytes"
	"context"
	"math/bits"
	"slices"

	parquetgo "github.com/parquet-go/parquet-go"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
	"github.com/accrue-stream/accrue/sink/parquet"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// positions has a bit for each row of a data file.
type positions []uint64

// add reports whether the position is new.
func (p positions) add(position int) bool {
	word, bit := &p[position/64], uint64(1)<<(position%64)
	isNew := *word&bit == 0
	*word |= bit
	return isNew
}

func (p positions) all(yield func(int64) bool) {
	for i, word := range p {
		for ; word != 0; word &= word - 1 {
			if !yield(int64(64*i + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}

func newDeletesWriter() *parquet.Writer {
	columns := []table.Column{{Name: "file_path", Type: value.Type{Kind: value.String}}, {Name: "pos", Type: value.Type{Kind: value.Bigint}}}
	fields := []parquet.Field{{ID: metadata.DeletePathID, Required: true}, {ID: metadata.DeletePositionID, Required: true}}
	return parquet.NewWriterOf(&table.Table{Zone: value.UTC, Columns: columns, Key: 1}, config.Int64Local, fields)
}

// writeDeletes gives a data file a new delete file, with all of its dead rows, so that readers never open more than one.
func (u *update) writeDeletes(ctx context.Context, r *renderer, f *openFile, partition []string) error {
	name := newName("deletes")
	r.content.Reset()
	r.deletes.Reset(&r.content, name)
	row := []value.Value{{Text: []byte(f.data.Path), Valid: true}, {Valid: true}}
	for position := range f.dead.all {
		row[1].Lo = position
		_ = r.deletes.Append(row) // Close gives the first error
	}
	if err := r.deletes.Close(); err != nil {
		return err
	}
	// By equal bounds on the path, readers that know no referenced_data_file still tell which file is meant.
	span := r.deletes.Stats()[1]
	columns := []metadata.Column{
		{ID: metadata.DeletePathID, Least: row[0].Text, Greatest: row[0].Text}, {ID: metadata.DeletePositionID, Least: span.Least, Greatest: span.Greatest},
	}
	described := metadata.Description{Content: metadata.Deletes, Partition: partition, Rows: f.deadRows, Columns: columns, DataFile: f.data.Path}
	deletes, err := u.storeParquet(ctx, name, r.content.Bytes(), described)
	u.shared.cache.Put(name, f.dead, 8*len(f.dead))
	f.DeletesName, f.deletes = name, deletes
	return err
}

// readDeletes gives a copy to change.
func (a *area) readDeletes(ctx context.Context, shard int, f *dataFile) (positions, error) {
	if cached, found := a.shared.cache.Get(f.DeletesName).(positions); found {
		return slices.Clone(cached), nil
	}
	dead := make(positions, (f.data.Rows+63)/64)
	if f.deletes == nil {
		return dead, nil
	}
	return dead, a.read(ctx, parquetFile(shard, f.DeletesName), func(content []byte) error {
		if err := parquet.Check(f.DeletesName, content); err != nil {
			return err
		}
		rows, err := parquetgo.Read[struct {
			Position int64 `parquet:"pos"`
		}](bytes.NewReader(content), int64(len(content)))
		for _, row := range rows {
			dead.add(int(row.Position))
		}
		return err
	})
}
