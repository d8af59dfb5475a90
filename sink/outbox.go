package sink

import (
	"context"
	"fmt"
	"hash/crc32"

	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/manifest"
)

const outboxFolder = "outbox"

// WriteChanges stores a file of changed rows, and fills in its name and checksum.
func (w *Warehouse) WriteChanges(ctx context.Context, file *manifest.ChangeFile, content []byte) error {
	file.File, file.CRC32 = w.NewFileName(), crc32.ChecksumIEEE(content)
	return w.main.Create(ctx, w.own(outboxFolder, file.File), content)
}

// ReadChanges gives a file of changed rows.
func (w *Warehouse) ReadChanges(ctx context.Context, file manifest.ChangeFile) ([]byte, error) {
	name := w.own(outboxFolder, file.File)
	content, err := storage.ReadAll(ctx, w.main, name)
	if err == nil && crc32.ChecksumIEEE(content) != file.CRC32 {
		err = fmt.Errorf("%s is damaged; restore it from a backup, or run once without changes.topic to give up the changes that wait", w.main.Path(name))
	}
	return content, err
}
