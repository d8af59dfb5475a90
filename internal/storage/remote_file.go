package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
)

// Small reads are served from blocks. A Parquet reader moves through all its columns at once, and needs a block for each.
const (
	blockBytes = 512 << 10
	blocksMax  = 64
)

// RemoteFile is an open file on S3 or HDFS. It gives the bytes of one version, or an error.
// ReadAt may be called concurrently. Read goes through the file with one request.
type RemoteFile struct {
	io.Reader
	ctx    context.Context
	remote *Remote
	name   string
	entry  RemoteEntry
	rest   stream // what Read gives after the first block

	caching sync.Mutex
	blocks  []block // the least recently used first
}

type block struct {
	offset  int64
	content []byte
}

// Open implements Store.
func (r *Remote) Open(ctx context.Context, name string) (File, error) {
	file, err := r.OpenFile(ctx, name)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// OpenFile fetches a file's first block, which is all of most files. The context bounds later reads too.
func (r *Remote) OpenFile(ctx context.Context, name string) (*RemoteFile, error) {
	f := &RemoteFile{ctx: ctx, remote: r, name: name}
	body, entry, err := r.server.get(ctx, r.key(name), 0, blockBytes)
	if err != nil {
		return nil, r.explain("open", name, err)
	}
	f.entry = entry
	first := make([]byte, min(blockBytes, entry.Size))
	if err := f.fill(first, 0, body); err != nil {
		return nil, err
	}
	f.blocks = []block{{0, first}}
	f.rest = stream{file: f, offset: int64(len(first)), end: entry.Size}
	f.Reader = io.MultiReader(bytes.NewReader(first), &f.rest)
	return f, nil
}

// Size implements File.
func (f *RemoteFile) Size() int64 { return f.entry.Size }

// Close implements File.
func (f *RemoteFile) Close() error {
	f.rest.hangUp()
	return nil
}

// ReadAt implements File.
func (f *RemoteFile) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, f.remote.explain("read", f.name, fs.ErrInvalid)
	}
	wanted := p[:max(0, min(int64(len(p)), f.Size()-offset))]
	for n < len(wanted) {
		at := offset + int64(n)
		if at%blockBytes == 0 && len(wanted)-n > blockBytes {
			if err := f.fill(wanted[n:], at, nil); err != nil {
				return n, err
			}
			break
		}
		content, err := f.block(at - at%blockBytes)
		if err != nil {
			return n, err
		}
		n += copy(wanted[n:], content[at%blockBytes:])
	}
	if len(wanted) < len(p) {
		err = io.EOF
	}
	return len(wanted), err
}

func (f *RemoteFile) block(offset int64) ([]byte, error) {
	f.caching.Lock()
	defer f.caching.Unlock()
	b := block{offset: offset}
	if i := slices.IndexFunc(f.blocks, func(b block) bool { return b.offset == offset }); i >= 0 {
		b = f.blocks[i]
		f.blocks = slices.Delete(f.blocks, i, i+1)
	} else {
		b.content = make([]byte, min(blockBytes, f.Size()-offset))
		if err := f.fill(b.content, offset, nil); err != nil {
			return nil, err
		}
	}
	if len(f.blocks) == blocksMax {
		f.blocks = slices.Delete(f.blocks, 0, 1)
	}
	f.blocks = append(f.blocks, b)
	return b.content, nil
}

// fill reads all of p, from a body that is open at the offset or else from a new one.
func (f *RemoteFile) fill(p []byte, offset int64, body io.ReadCloser) error {
	s := stream{file: f, offset: offset, end: offset + int64(len(p)), body: body}
	defer s.hangUp()
	_, err := io.ReadFull(&s, p)
	return err
}

// stream reads a range of a file. Where a transfer breaks off, it asks for the remainder.
type stream struct {
	file        *RemoteFile
	offset, end int64
	body        io.ReadCloser
}

var errReplaced = errors.New("the file was replaced or removed while it was being read")

func (s *stream) Read(p []byte) (int, error) {
	const tries = 3
	if s.offset == s.end {
		return 0, io.EOF
	}
	f := s.file
	for try := 1; ; try++ {
		if err := s.connect(); err != nil {
			return 0, f.remote.explain("read", f.name, err)
		}
		n, err := s.body.Read(p[:min(int64(len(p)), s.end-s.offset)])
		s.offset += int64(n)
		if err != nil {
			s.hangUp()
		}
		if n > 0 || err == nil {
			return n, nil
		}
		if try == tries {
			// Not wrapped, or an early end could pass for the file's.
			return 0, f.remote.explain("read", f.name, fmt.Errorf("the transfer broke off at byte %d: %v", s.offset, err))
		}
	}
}

func (s *stream) connect() error {
	f := s.file
	if err := f.ctx.Err(); err != nil || s.body != nil {
		return err
	}
	body, entry, err := f.remote.server.get(f.ctx, f.remote.key(f.name), s.offset, s.end-s.offset)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %w", errReplaced, err)
	} else if err != nil {
		return err
	}
	s.body = body
	if entry.Version != f.entry.Version || entry.Size != f.entry.Size {
		s.hangUp()
		return errReplaced
	}
	return nil
}

func (s *stream) hangUp() {
	if s.body != nil {
		_ = s.body.Close() // it was only read
		s.body = nil
	}
}
