package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// This file holds all access to the file system.

// Entry is a file or folder as it was when listed. Two are equal if nothing shows a change.
type Entry struct {
	Path     string
	Folder   bool
	Size     int64
	Modified time.Time
	// changedNanos tells a replaced file from the old one, even if its size and modification time were kept.
	changedNanos int64
}

// Stat describes a path, following links.
func Stat(path string) (Entry, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	for errors.Is(err, unix.EINTR) {
		err = unix.Stat(path, &stat)
	}
	if err != nil {
		return Entry{}, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return Entry{
		Path: path, Folder: stat.Mode&unix.S_IFMT == unix.S_IFDIR, Size: stat.Size,
		Modified: time.Unix(stat.Mtim.Unix()), changedNanos: stat.Ctim.Nano(),
	}, nil
}

// Names lists all that a folder holds, in name order.
func Names(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// Handle is an open file.
type Handle interface {
	io.ReadCloser
	io.ReaderAt
}

// Open opens a file's stored bytes.
func Open(path string) (Handle, error) { return os.Open(path) }

// Spool copies a stream to a temporary file that has no name, and so goes when it is closed or collected.
func Spool(from io.Reader) (Handle, int64, error) {
	file, err := os.CreateTemp("", "accrue-")
	if err != nil {
		return nil, 0, err
	}
	size, err := int64(0), os.Remove(file.Name())
	if err == nil {
		size, err = io.Copy(file, from)
	}
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, size, nil
}
