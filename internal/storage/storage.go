// Package storage keeps files that never change once they exist.
package storage

import (
	"context"
	"errors"
	"io"
)

// Store is a tree of files. Names use slashes. A missing file is fs.ErrNotExist.
type Store interface {
	// Create makes a file appear whole and durably, or fails with fs.ErrExist.
	// After any other error the file may or may not exist.
	Create(ctx context.Context, name string, content []byte) error
	Open(ctx context.Context, name string) (File, error)
	// List gives the names within a folder, sorted. A missing folder is empty.
	List(ctx context.Context, folder string) ([]string, error)
	// Remove succeeds if the file is missing.
	Remove(ctx context.Context, name string) error
	// Path spells a name for people and other programs.
	Path(name string) string
}

// File is an open file.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// ReadAll gives a whole file.
func ReadAll(ctx context.Context, s Store, name string) ([]byte, error) {
	file, err := s.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	content := make([]byte, file.Size())
	_, err = io.ReadFull(io.NewSectionReader(file, 0, file.Size()), content)
	return content, errors.Join(err, file.Close())
}
