package sink

import (
	"context"
	"fmt"
	"hash/crc32"

	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/table"
)

// GroupPath spells for people where a file of rows is.
func (w *Warehouse) GroupPath(area table.Area, group *manifest.Group) string {
	return w.store(area).Path(groupName(group))
}

// ReadGroup gives a whole file of rows, if it has the size and checksum that it was written with.
func (w *Warehouse) ReadGroup(ctx context.Context, area table.Area, group *manifest.Group) ([]byte, error) {
	content, err := storage.ReadAll(ctx, w.store(area), groupName(group))
	switch {
	case err != nil:
		return nil, err
	case int64(len(content)) != group.Bytes:
		return nil, fmt.Errorf("it has %d bytes, and was written with %d", len(content), group.Bytes)
	case crc32.ChecksumIEEE(content) != group.CRC32:
		return nil, fmt.Errorf("its checksum is %08x, and was %08x when it was written", crc32.ChecksumIEEE(content), group.CRC32)
	}
	return content, nil
}
