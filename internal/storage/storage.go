// Package storage keeps files that never change once they exist, on a local disk, S3 or HDFS.
// A file appears whole or not at all, only one of those who create a name succeeds, and an outage is an error.
package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// Store is a tree of files. Names use slashes. A missing file is fs.ErrNotExist.
type Store interface {
	// Create makes a file appear whole and durably, or fails with fs.ErrExist.
	// If an answer was lost on its way, the file that exists may be this call's own.
	// After any other error the file may or may not exist.
	Create(ctx context.Context, name string, content []byte) error
	// Replace is Create for a file that may exist, such as the list of current files. The name is never missing.
	Replace(ctx context.Context, name string, content []byte) error
	Open(ctx context.Context, name string) (File, error)
	// Copy makes a file appear whole and durably under a second name. It succeeds if that name exists.
	Copy(ctx context.Context, from, to string) error
	// List gives the names of the files and folders within a folder, sorted. A missing folder is empty.
	List(ctx context.Context, folder string) ([]string, error)
	// Entries describes the files within a folder, sorted by name. A missing folder is empty.
	Entries(ctx context.Context, folder string) ([]Entry, error)
	// Remove succeeds if the file is missing. Neither it nor Replace, after Probe, leaves old versions in a versioned bucket.
	Remove(ctx context.Context, name string) error
	// RemoveFolder removes a folder only if it is empty. It succeeds if the folder is missing or is not empty.
	RemoveFolder(ctx context.Context, folder string) error
	// Path spells a name for people and other programs.
	Path(name string) string
}

// Entry describes a file.
type Entry struct {
	Name  string
	Bytes int64
	// Stamp changes whenever the content may have. Copying the file elsewhere leaves it as it is.
	Stamp string
}

func stampOf(modified time.Time) string { return strconv.FormatInt(modified.UnixNano(), 10) }

// Private names a folder that only its owner may enter, on a store whose folders have modes.
const Private = "_private"

func isPrivate(path string) bool { return strings.Contains("/"+path+"/", "/"+Private+"/") }

func folderMode(folder string) fs.FileMode {
	if isPrivate(folder) {
		return 0o700
	}
	return 0o777
}

// Opener is Open, or what a test puts in its place.
type Opener func(ctx context.Context, location string) (Store, error)

// Open gives the store at a local path, or at an s3://, s3a:// or hdfs:// address, whose path is not escaped.
func Open(ctx context.Context, location string) (Store, error) {
	if !IsRemote(location) {
		return Local(location), nil
	}
	remote, err := OpenRemote(ctx, location)
	if err != nil {
		return nil, err
	}
	return remote, nil
}

var schemeAtStart = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]*://`)

// IsRemote tells an address from a local path.
func IsRemote(location string) bool { return schemeAtStart.MatchString(location) }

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

// Exists reports whether there is a file of a name.
func Exists(ctx context.Context, s Store, name string) (bool, error) {
	file, err := s.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, file.Close()
}

// CallsMax bounds the calls to a store that are under way at once.
const CallsMax = 16

// Each calls do for all items, up to CallsMax at a time, and stops at the first error.
func Each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(CallsMax)
	for _, item := range items {
		if running.Err() == nil {
			group.Go(func() error { return do(running, item) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// SizeOf gives a file's size. Unlike Open, it fetches none of a remote file.
func SizeOf(ctx context.Context, s Store, name string) (int64, error) {
	if remote, isRemote := s.(*Remote); isRemote {
		entry, err := remote.Stat(ctx, name)
		return entry.Size, err
	}
	file, err := s.Open(ctx, name)
	if err != nil {
		return 0, err
	}
	return file.Size(), file.Close()
}
