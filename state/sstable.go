package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Generations are read once and dropped within a minute or so, which is too soon for compression to pay.
var uncompressed, compressed = sstable.NoCompression, sstable.SnappyCompression

// tableWriter writes a sorted table for Pebble to ingest.
type tableWriter struct {
	*sstable.Writer
	key []byte
}

// writeTable writes and syncs a table in the scratch folder, and gives its path.
func (s *Store) writeTable(fill func(*tableWriter) error, compression *sstable.CompressionProfile) (string, error) {
	path := filepath.Join(s.ScratchDir(), fmt.Sprintf("%d.sst", s.tables.Add(1)))
	file, err := s.options.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return "", err
	}
	options := s.pebbleOptions.MakeWriterOptions(0, s.db.TableFormat())
	options.Compression = compression
	w := &tableWriter{Writer: sstable.NewWriter(objstorageprovider.NewFileWritable(file), options)}
	if err := errors.Join(fill(w), w.Close()); err != nil {
		s.removeTables(path)
		return "", err
	}
	return path, nil
}

// removeTables may fail without harm, as the next start empties the scratch folder.
func (s *Store) removeTables(paths ...string) {
	for _, path := range paths {
		if path != "" {
			_ = s.options.FS.Remove(path)
		}
	}
}

func (w *tableWriter) joined(prefix, key []byte) []byte {
	w.key = append(append(w.key[:0], prefix...), key...)
	return w.key
}

func (w *tableWriter) set(prefix, key, value []byte) error {
	return w.Set(w.joined(prefix, key), value)
}

func (w *tableWriter) setJSON(key []byte, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return w.Set(key, data)
}
