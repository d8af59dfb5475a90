package checkpoint

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sort"

	"github.com/klauspost/compress/s2"

	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/internal/storage"
)

// A file of rows is compressed blocks of sorted entries, and then an index of them. docs/stored-formats.md has the layout.
const (
	// blockBytes is what reading one row costs. Under 16 KiB, the compressor's table fits the processor's first cache.
	blockBytes = 15 << 10
	// readAheadBytes is how much of a file a scan reads at a time.
	readAheadBytes = 256 << 10
	// A file up to smallFileBytes is cached whole, as the newest deltas are read for every group.
	smallFileBytes = 512 << 10
)

// FileWriter packs one file after another in memory. It is for one goroutine at a time.
type FileWriter struct {
	packer         runs.Packer
	content, index []byte
	rowBytes       int64
}

// Add appends an entry, whose key is above all earlier ones.
func (w *FileWriter) Add(key, row []byte) {
	if w.packer.Emit == nil {
		w.packer = runs.Packer{BlockBytes: blockBytes, Emit: w.addBlock}
	}
	w.rowBytes += int64(len(key) + len(row))
	_ = w.packer.Add(key, row) // addBlock cannot fail
}

func (w *FileWriter) addBlock(lastKey, block []byte) error {
	start := len(w.content)
	w.content = slices.Grow(w.content, s2.MaxEncodedLen(len(block)))
	stored := s2.EncodeSnappy(w.content[start:cap(w.content)], block)
	w.content = w.content[:start+len(stored)]
	w.index = binary.LittleEndian.AppendUint32(w.index, uint32(len(stored)))
	w.index = binary.LittleEndian.AppendUint32(w.index, crc32.ChecksumIEEE(stored))
	w.index = append(binary.AppendUvarint(w.index, uint64(len(lastKey))), lastKey...)
	return nil
}

// Reset starts the next file in a buffer.
func (w *FileWriter) Reset(buffer []byte) {
	w.content, w.index, w.rowBytes = buffer[:0], w.index[:0], 0
}

// Finish gives the file's content, and its description without a name. Reset comes next.
func (w *FileWriter) Finish() ([]byte, File) {
	_ = w.packer.Flush() // addBlock cannot fail
	content := append(w.content, w.index...)
	return content, File{Bytes: int64(len(content)), IndexBytes: int64(len(w.index)), CRC32: crc32.ChecksumIEEE(w.index)}
}

// WriteRows stores what a FileWriter made, under a name from NewName.
func (s *Shard) WriteRows(ctx context.Context, name string, content []byte) error {
	return s.create(ctx, rowFolder, name, content)
}

// fileIndex is what is cached of a file.
type fileIndex struct {
	blocks  []block
	content []byte // of a small file
}

type block struct {
	start, end int64
	crc        uint32
	lastKey    []byte
}

var errChecksum = errors.New("its checksum is wrong")

func unreadable(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read the checkpoint file %s (if it is lost or damaged, restore it from a backup): %w", path, err)
}

// readFile gives a file's entries in a span. Any failure shows at Close.
func (r *Reader) readFile(ctx context.Context, shard int, f *File, span runs.Span) runs.Cursor {
	return r.readFileIn(ctx, shard, f, span, new([]byte))
}

// readFileIn decompresses blocks into room, which it may grow.
func (r *Reader) readFileIn(ctx context.Context, shard int, f *File, span runs.Span, room *[]byte) runs.Cursor {
	if f.Format1Area != "" {
		return r.readFormat1(ctx, shard, f, span)
	}
	b := r.blocksOf(ctx, shard, f)
	b.plain = room
	reaching := func(key []byte) int {
		return sort.Search(len(b.left), func(i int) bool { return bytes.Compare(b.left[i].lastKey, key) >= 0 })
	}
	if span.To != nil {
		b.left = b.left[:min(reaching(span.To)+1, len(b.left))]
	}
	b.left = b.left[reaching(span.From):]
	return runs.Unpack(b, span)
}

// blocksOf is ready to read all of a file's blocks. Any failure shows at Close.
func (r *Reader) blocksOf(ctx context.Context, shard int, f *File) *fileBlocks {
	b := &fileBlocks{ctx: ctx, store: r.Store, name: InShard(shard, rowFolder, f.Name), described: f, plain: new([]byte)}
	// The checksum tells apart two files of one name, from before and after a warehouse was restored.
	cacheKey := fmt.Sprint(b.name, f.CRC32)
	index, found := r.cache.Get(cacheKey).(*fileIndex)
	if !found {
		index, b.err = b.readIndex()
		if b.err != nil {
			return b
		}
		r.cache.Put(cacheKey, index, len(index.content)+int(f.IndexBytes)+48*len(index.blocks))
	}
	b.left, b.window = index.blocks, index.content
	return b
}

// fileBlocks reads some of a file's blocks. It opens the file only if it must.
type fileBlocks struct {
	ctx       context.Context // Next is given none
	store     storage.Store
	name      string
	described *File
	file      storage.File
	left      []block
	// window holds the file from windowStart on.
	window      []byte
	windowStart int64
	plain       *[]byte
	err         error
}

func (b *fileBlocks) readAt(buffer []byte, start, end int64) (_ []byte, err error) {
	if err := b.ctx.Err(); err != nil {
		return nil, err
	}
	if b.file == nil {
		if b.file, err = b.store.Open(b.ctx, b.name); err != nil {
			return nil, err
		}
	}
	if b.file.Size() != b.described.Bytes {
		return nil, fmt.Errorf("it has %d bytes, and was written with %d", b.file.Size(), b.described.Bytes)
	}
	buffer = slices.Grow(buffer[:0], int(end-start))[:end-start]
	_, err = io.ReadFull(io.NewSectionReader(b.file, start, end-start), buffer)
	return buffer, err
}

func (b *fileBlocks) readIndex() (*fileIndex, error) {
	f, index := b.described, &fileIndex{}
	start := f.Bytes - f.IndexBytes
	if start < 0 || f.IndexBytes < 0 {
		return nil, errChecksum
	}
	if f.Bytes <= smallFileBytes {
		start = 0
	}
	tail, err := b.readAt(nil, start, f.Bytes)
	if err != nil {
		return nil, err
	}
	rest := tail[int64(len(tail))-f.IndexBytes:]
	if crc32.ChecksumIEEE(rest) != f.CRC32 {
		return nil, errChecksum
	}
	for at := int64(0); len(rest) > 0; {
		keyBytes, n := binary.Uvarint(rest[min(8, len(rest)):])
		if n <= 0 || keyBytes > uint64(len(rest)-8-n) {
			return nil, errChecksum
		}
		next := block{at, at + int64(binary.LittleEndian.Uint32(rest)), binary.LittleEndian.Uint32(rest[4:]), rest[8+n:][:keyBytes]}
		// Damage must not stay in the cache once the file has been restored.
		if next.end > f.Bytes || start == 0 && crc32.ChecksumIEEE(tail[next.start:next.end]) != next.crc {
			return nil, errChecksum
		}
		index.blocks, at, rest = append(index.blocks, next), next.end, rest[8+n+int(keyBytes):]
	}
	if start == 0 {
		index.content = tail
	}
	return index, nil
}

func (b *fileBlocks) Next() ([]byte, error) {
	if b.err != nil || len(b.left) == 0 {
		return nil, nil
	}
	next := b.left[0]
	if next.end > b.windowStart+int64(len(b.window)) {
		end := max(next.end, min(next.start+readAheadBytes, b.left[len(b.left)-1].end))
		b.window, b.err = b.readAt(b.window, next.start, end)
		if b.err != nil {
			return nil, nil
		}
		b.windowStart = next.start
	}
	stored := b.window[next.start-b.windowStart : next.end-b.windowStart]
	b.left = b.left[1:]
	if crc32.ChecksumIEEE(stored) != next.crc {
		b.err = errChecksum
		return nil, nil
	}
	*b.plain, b.err = s2.Decode((*b.plain)[:cap(*b.plain)], stored)
	return *b.plain, nil
}

func (b *fileBlocks) Close() error {
	if b.file != nil {
		_ = b.file.Close() // it was only read
	}
	if b.err == nil {
		return nil
	}
	return unreadable(b.store.Path(b.name), b.err)
}
