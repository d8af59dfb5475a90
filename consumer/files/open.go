package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/accrue-stream/accrue/internal/pages"
	"github.com/accrue-stream/accrue/internal/storage"
)

const (
	// magicBytes is how much of a file's start is looked at to tell binary formats from text.
	magicBytes = 4096
	// zstdWindowMax is what the zstd program accepts by default.
	zstdWindowMax = 128 << 20
	parquetMagic  = "PAR1"
	zipMagic      = "PK\x03\x04"
	// A file larger than cachedBytesMax is dropped from the system's cache as it is read, or it would push out all else.
	cachedBytesMax = 1 << 30
	uncacheEvery   = 16 << 20
)

var (
	jsonExtensions      = []string{".jsonl", ".ndjson", ".json"}
	workbookExtensions  = []string{".xlsx", ".xlsm"}
	delimitedExtensions = []string{".csv", ".tsv"}
)

const (
	orcAdvice = "this is ORC, which accrue does not read; convert it in Hive with " +
		"CREATE TABLE t_parquet STORED AS PARQUET AS SELECT * FROM t; and give that table's folder"
	sheetAdvice   = "this is a zip archive, or a spreadsheet that has a password or is not .xlsx; unpack the archive, or save the sheet as CSV (UTF-8) or plain .xlsx"
	archiveAdvice = "this archive or compression is not read; unpack it, or compress each file with gzip (.gz) or zstd (.zst)"
	hadoopAdvice  = "Avro and sequence files are not read; convert them to Parquet, JSON Lines or CSV"
)

// refused lists the formats that people bring and that are not read.
var refused = []struct {
	extensions, magics []string
	advice             string
}{
	{[]string{".orc"}, []string{"ORC"}, orcAdvice},
	{[]string{".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers", ".zip"}, []string{zipMagic, "\xd0\xcf\x11\xe0"}, sheetAdvice},
	{[]string{".tar", ".tgz", ".7z", ".rar", ".bz2", ".xz", ".lz4", ".lzo", ".snappy", ".deflate"}, nil, archiveAdvice},
	{[]string{".avro", ".seq"}, []string{"Obj\x01", "SEQ\x06"}, hadoopAdvice},
	{nil, []string{"\x1f\x8b", "\x28\xb5\x2f\xfd"}, "this file is compressed; end its name with .gz for gzip or .zst for zstd"},
}

// openFile is a file being cut. It opens at the first cut.
type openFile struct {
	Input
	index    int
	handle   Handle
	cutter   cutter
	closers  []io.Closer
	consumed atomic.Int64 // stored bytes
	reported int64
}

func (f *openFile) cut(ctx context.Context, c *Chunk) (last bool, err error) {
	c.Input, c.Header, c.Separator, c.parser, c.Unterminated, c.Partial = f.index, nil, "", nil, false, false
	if f.handle == nil {
		if f.cutter, err = f.open(ctx); err != nil {
			return false, err
		}
	}
	last = true
	if f.cutter != nil {
		last, err = f.cutter.cut(c)
	}
	through := min(f.consumed.Load(), f.Size)
	if last {
		through = f.Size
	}
	c.StoredBytes, f.reported = through-f.reported, through
	return last, err
}

func (f *openFile) shareRead() float64 { return float64(f.reported) / float64(f.Size+1) }

// isPlainText reports whether the file is local, uncompressed text, which takes little memory to keep open.
func (in *Input) isPlainText() bool {
	extension, compression := extensions(in.Path)
	return compression == "" && extension != "" && extension != ".parquet" && !strings.HasPrefix(extension, ".xls") && !storage.IsRemote(in.Path)
}

func (f *openFile) close() {
	for _, closer := range slices.Backward(f.closers) {
		_ = closer.Close() // nothing was written
	}
}

// Read reads stored bytes, and counts them.
func (f *openFile) Read(p []byte) (int, error) {
	n, err := f.handle.Read(p)
	read := f.consumed.Add(int64(n))
	if local, ok := f.handle.(*os.File); ok && f.Size > cachedBytesMax && read/uncacheEvery > (read-int64(n))/uncacheEvery {
		pages.Uncache(local, read)
	}
	return n, err
}

// open gives a nil cutter for a file with no records.
func (f *openFile) open(ctx context.Context) (_ cutter, err error) {
	if f.handle, err = Open(ctx, f.Path); err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}
	f.closers = append(f.closers, f.handle)
	extension, compression := extensions(f.Path)
	content, start, err := peek(f)
	if err != nil || len(start) == 0 {
		return nil, err
	}
	// Parquet with compressed pages is often named as if the whole file were compressed.
	if isParquet(start) {
		return f.openParquet(f.handle, f.Size)
	}
	if compression != "" {
		if content, err = f.expand(content, compression); err == nil {
			content, start, err = peek(content)
		}
		if err != nil || len(start) == 0 {
			return nil, err
		}
		if isParquet(start) {
			spooled, size, err := Spool(content)
			if err != nil {
				return nil, err
			}
			f.closers = append(f.closers, spooled)
			return f.openParquet(spooled, size)
		}
	}
	if isWorkbook(extension, start) {
		return f.openWorkbook(content)
	}
	if err := f.checkIsText(extension, start); err != nil {
		return nil, err
	}
	return f.openText(content, start, extension, compression != "")
}

// extensions gives a name's format and compression, in lower case. Either may be empty.
func extensions(path string) (extension, compression string) {
	name := strings.ToLower(path)
	if last := filepath.Ext(name); last == ".gz" || last == ".zst" {
		name, compression = strings.TrimSuffix(name, last), last
	}
	return filepath.Ext(name), compression
}

// peek gives a stream's start, and a reader for all of it.
func peek(from io.Reader) (io.Reader, []byte, error) {
	buffered := bufio.NewReaderSize(from, magicBytes)
	start, err := buffered.Peek(magicBytes)
	if err == io.EOF {
		err = nil
	}
	return buffered, start, err
}

// isBinary keeps text that happens to start with a format's letters, such as "ORCID", from passing for it.
func isBinary(start []byte) bool { return bytes.IndexByte(start, 0) >= 0 }

func isParquet(start []byte) bool {
	return bytes.HasPrefix(start, []byte(parquetMagic)) && isBinary(start)
}

// isWorkbook also recognises a workbook that is named .xls or .csv, by the parts that its archive starts with.
func isWorkbook(extension string, start []byte) bool {
	hasParts := bytes.Contains(start, []byte("xl/")) || bytes.Contains(start, []byte("[Content_Types].xml"))
	return bytes.HasPrefix(start, []byte(zipMagic)) && (slices.Contains(workbookExtensions, extension) || hasParts && extension != ".xlsb" && extension != ".zip")
}

func (f *openFile) checkIsText(extension string, start []byte) error {
	starts := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) && isBinary(start) }
	for _, format := range refused {
		if slices.Contains(format.extensions, extension) || slices.ContainsFunc(format.magics, starts) {
			return errors.New(format.advice)
		}
	}
	if extension == ".parquet" {
		return errors.New("this does not start as a Parquet file does; it is damaged, encrypted or wrongly named")
	}
	known := slices.Concat(jsonExtensions, delimitedExtensions, []string{".txt", ""})
	if !slices.Contains(known, extension) && f.Text.Header == nil {
		return fmt.Errorf("the extension %s is not known; use .jsonl, .json, .txt, .csv, .tsv, .xlsx or .parquet, "+
			"or start the name with _ to leave the file out of its folder", extension)
	}
	return nil
}

func (f *openFile) expand(stored io.Reader, compression string) (io.Reader, error) {
	var reader io.ReadCloser
	var err error
	if compression == ".gz" {
		reader, err = gzip.NewReader(bufio.NewReaderSize(stored, 64<<10))
	} else {
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindowMax)); err == nil {
			reader = decoder.IOReadCloser()
		}
	}
	if err != nil {
		return nil, damaged(err)
	}
	f.closers = append(f.closers, reader)
	return expander{reader}, nil
}

// expander explains a decompressor's errors, and keeps an early end from passing for the file's end.
type expander struct{ io.Reader }

func (e expander) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if err != nil && err != io.EOF {
		err = damaged(err)
	}
	return n, err
}

func damaged(err error) error {
	return fmt.Errorf("cannot decompress it (%w); the file is cut off, damaged or wrongly named", err)
}
