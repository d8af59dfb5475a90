package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Local is a folder on a local disk.
type Local string

// Path implements Store.
func (l Local) Path(name string) string { return filepath.Join(string(l), filepath.FromSlash(name)) }

// Create implements Store. A link, unlike a rename, refuses to replace a file.
func (l Local) Create(_ context.Context, name string, content []byte) error {
	path := l.Path(name)
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	draft, err := os.OpenFile(path+".draft-"+rand.Text()[:8], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Link(draft.Name(), path)
	}
	_ = os.Remove(draft.Name()) // a draft that stays behind is never read
	if err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// Copy implements Store, with a hard link.
func (l Local) Copy(_ context.Context, from, to string) error {
	path := l.Path(to)
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Link(l.Path(from), path); err != nil {
		if _, missing := os.Stat(path); missing != nil {
			return err
		}
	}
	return syncFolder(filepath.Dir(path))
}

// makeFolder syncs the parent of each folder that it makes, or a crash could lose the folder with its synced files.
func makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Open implements Store.
func (l Local) Open(_ context.Context, name string) (File, error) {
	file, err := os.Open(l.Path(name))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return localFile{file, info.Size()}, nil
}

type localFile struct {
	*os.File
	size int64
}

func (f localFile) Size() int64 { return f.size }

// List implements Store.
func (l Local) List(_ context.Context, folder string) ([]string, error) {
	entries, err := os.ReadDir(l.Path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// Remove implements Store.
func (l Local) Remove(_ context.Context, name string) error {
	if err := os.Remove(l.Path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RemoveFolder implements Store.
func (l Local) RemoveFolder(_ context.Context, folder string) error {
	// ENOTEMPTY is an fs.ErrExist.
	if err := unix.Rmdir(l.Path(folder)); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
		return &fs.PathError{Op: "rmdir", Path: l.Path(folder), Err: err}
	}
	return nil
}

// CheckWritable tells, without writing, whether the folder can be written or made.
func (l Local) CheckWritable() error {
	path := string(l)
	info, err := os.Stat(path)
	for errors.Is(err, fs.ErrNotExist) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
		info, err = os.Stat(path)
	}
	if err == nil && !info.IsDir() {
		err = syscall.ENOTDIR
	} else if err == nil {
		err = unix.Access(path, unix.W_OK|unix.X_OK)
	}
	if err != nil {
		return fmt.Errorf("cannot write to %s: %w", string(l), err)
	}
	return nil
}
