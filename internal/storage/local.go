package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// Folder is a folder on a local disk.
type Folder struct {
	disk vfs.FS
	root string
	// durable holds the folders whose own entries this process has synced.
	durable sync.Map
}

// Local gives the store at a local path.
func Local(root string) *Folder { return OnDisk(vfs.Default, root) }

// OnDisk is Local on a disk that a test can fail or crash.
func OnDisk(disk vfs.FS, root string) *Folder { return &Folder{disk: disk, root: root} }

// Path implements Store.
func (f *Folder) Path(name string) string { return filepath.Join(f.root, filepath.FromSlash(name)) }

// Create implements Store. A link, unlike a rename, refuses to replace a file.
func (f *Folder) Create(_ context.Context, name string, content []byte) error {
	return f.write(f.Path(name), content, f.disk.Link)
}

// Replace implements Store.
func (f *Folder) Replace(_ context.Context, name string, content []byte) error {
	return f.write(f.Path(name), content, f.disk.Rename)
}

func (f *Folder) write(path string, content []byte, place func(draft, path string) error) error {
	if err := f.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	draft := path + ".draft-" + rand.Text()[:8]
	file, err := f.disk.Create(draft, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if len(content) > 0 {
		_, err = file.Write(content)
		err = errors.Join(err, file.Sync())
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = place(draft, path)
	}
	_ = f.disk.Remove(draft) // a draft that stays behind is never read
	// A file that exists may be from an earlier try that failed at this very step.
	if err == nil || errors.Is(err, fs.ErrExist) {
		return cmp.Or(f.syncFolder(filepath.Dir(path)), err)
	}
	return err
}

// Copy implements Store, with a hard link.
func (f *Folder) Copy(_ context.Context, from, to string) error {
	path := f.Path(to)
	if err := f.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := f.disk.Link(f.Path(from), path); err != nil {
		if _, missing := f.disk.Stat(path); missing != nil {
			return err
		}
	}
	return f.syncFolder(filepath.Dir(path))
}

// Sync makes the names in a folder durable. A file that is there already may be from a write that crashed before its sync.
func (f *Folder) Sync(folder string) error {
	return cmp.Or(f.makeFolder(f.Path(folder)), f.syncFolder(f.Path(folder)))
}

// makeFolder syncs the entry of each folder on the way, or a crash could lose a folder with its synced files.
// That a folder exists is not enough: whoever made it may not have got that far.
func (f *Folder) makeFolder(path string) error {
	_, err := f.disk.Stat(path)
	_, durable := f.durable.Load(path)
	isAboveRoot := len(path) < len(f.root)
	if err == nil && (durable || isAboveRoot) {
		return nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f.durable.Delete(path)
	if err := f.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := f.disk.MkdirAll(path, folderMode(path)); err != nil {
		return err
	}
	// The folder above a location may be one that this user can enter and not read.
	if err := f.syncFolder(filepath.Dir(path)); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	f.durable.Store(path, true)
	return nil
}

func (f *Folder) syncFolder(path string) error {
	folder, err := f.disk.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Open implements Store.
func (f *Folder) Open(_ context.Context, name string) (File, error) {
	file, err := f.disk.Open(f.Path(name))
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
	vfs.File
	size int64
}

func (f localFile) Size() int64 { return f.size }

// List implements Store.
func (f *Folder) List(_ context.Context, folder string) ([]string, error) {
	names, err := f.disk.List(f.Path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	slices.Sort(names)
	return names, err
}

// Entries implements Store. A hard link changes a file's status time, so the stamp is the modification time.
func (f *Folder) Entries(ctx context.Context, folder string) ([]Entry, error) {
	names, err := f.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	var files []Entry
	for _, name := range names {
		switch info, err := f.disk.Stat(filepath.Join(f.Path(folder), name)); {
		case errors.Is(err, fs.ErrNotExist): // it was removed after the listing
		case err != nil:
			return nil, err
		case !info.IsDir():
			files = append(files, Entry{Name: name, Bytes: info.Size(), Stamp: stampOf(info.ModTime())})
		}
	}
	return files, nil
}

// Remove implements Store.
func (f *Folder) Remove(_ context.Context, name string) error {
	if err := f.disk.Remove(f.Path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RemoveFolder implements Store.
func (f *Folder) RemoveFolder(ctx context.Context, folder string) error {
	if names, err := f.List(ctx, folder); err != nil || len(names) > 0 {
		return err
	}
	f.durable.Delete(f.Path(folder))
	// ENOTEMPTY is an fs.ErrExist.
	if err := f.Remove(ctx, folder); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// CheckWritable tells, without writing, whether the folder can be written or made.
func (f *Folder) CheckWritable() error {
	path := f.root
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
		return fmt.Errorf("cannot write to %s: %w", f.root, err)
	}
	return nil
}
