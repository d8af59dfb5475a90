package storage

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

// draftLifeMax is the age at which a draft is taken for the remains of a crash.
const draftLifeMax = 24 * time.Hour

var errDraftLost = errors.New("another writer removed the unfinished file")

func (c *cluster) create(ctx context.Context, key string, content []byte, drafts string) error {
	return c.do(ctx, func(client *hdfs.Client) error {
		if err := checkAbsent(client, "/"+key); err != nil {
			return err
		}
		return c.createIfAbsent(ctx, client, bytes.NewReader(content), "/"+key, "/"+drafts)
	})
}

func (c *cluster) replace(ctx context.Context, key string, content []byte, drafts string) error {
	return c.do(ctx, func(client *hdfs.Client) error {
		draft := path.Join("/", drafts, rand.Text())
		file, err := c.begin(client, draft, key)
		if err != nil {
			return err
		}
		err = errors.Join(write(file, bytes.NewReader(content)), c.makeFolder(client, path.Dir("/"+key)), ctx.Err())
		if err == nil {
			err = client.Rename(draft, "/"+key)
		}
		if err != nil {
			_ = client.Remove(draft) // a draft that stays behind is never read
		}
		return err
	})
}

// copy passes the bytes through this process, as HDFS has neither links nor a copy of its own.
func (c *cluster) copy(ctx context.Context, from, to, drafts string) error {
	return c.do(ctx, func(client *hdfs.Client) error {
		if err := checkAbsent(client, "/"+to); err != nil {
			return err
		}
		source, err := client.Open("/" + from)
		if err != nil {
			return err
		}
		defer source.Close() //nolint:errcheck // it was only read
		return c.createIfAbsent(ctx, client, source, "/"+to, "/"+drafts)
	})
}

// createIfAbsent builds create-if-absent on a rename that overwrites. A writer makes a draft, removes all other drafts
// for the target, sees that the target is absent, and renames. Of any two writers, the one with the later draft either
// removes the other's, whose rename then fails, or comes after that rename and sees the target. A crash leaves no lock.
func (c *cluster) createIfAbsent(ctx context.Context, client *hdfs.Client, content io.Reader, target, drafts string) error {
	family := fmt.Sprintf("%.16x-", sha256.Sum256([]byte(target)))
	draft := path.Join(drafts, family+rand.Text())
	file, err := c.begin(client, draft, target)
	if err != nil {
		return err
	}
	if err = write(file, content); err == nil {
		err = ctx.Err() // the caller may have left, and reused the content's memory
	}
	if err == nil {
		err = removeRivals(client, draft, family)
	}
	if err == nil {
		err = checkAbsent(client, target)
	}
	if err == nil {
		err = c.makeFolder(client, path.Dir(target))
	}
	if err == nil {
		err = client.Rename(draft, target)
	}
	if err == nil {
		return nil
	}
	// A draft that stays behind is never read. One that has gone explains whatever the NameNode or a DataNode said.
	if errors.Is(client.Remove(draft), fs.ErrNotExist) || errors.Is(err, fs.ErrNotExist) {
		return errDraftLost
	}
	return err
}

func (c *cluster) makeFolder(client *hdfs.Client, folder string) error {
	// HDFS gives the missing folders on the way the same mode, and those above a private one must stay open.
	if above, _, private := strings.Cut(folder+"/", "/"+Private+"/"); private && above != "" {
		if err := c.makeFolder(client, above); err != nil {
			return err
		}
	}
	err := client.MkdirAll(folder, folderMode(folder)&^c.umask)
	if errors.Is(err, fs.ErrExist) { // which must not be taken to be about the target
		return fmt.Errorf("%w: %s is a file", fs.ErrInvalid, folder)
	}
	return err
}

// begin starts the draft of a target.
func (c *cluster) begin(client *hdfs.Client, name, target string) (*hdfs.FileWriter, error) {
	mode := fs.FileMode(0o666)
	if isPrivate(target) { // the draft lies outside the private folder
		mode = 0o600
	}
	defaults, err := client.ServerDefaults()
	if err == nil {
		err = c.makeFolder(client, path.Dir(name))
	}
	if err != nil {
		return nil, err
	}
	return client.CreateFile(name, defaults.Replication, defaults.BlockSize, mode&^c.umask)
}

func write(file *hdfs.FileWriter, content io.Reader) error {
	_, err := io.Copy(file, content)
	if err == nil {
		err = file.Sync() // Close alone leaves the bytes in the DataNodes' page caches
	}
	closeErr := file.Close()
	// The NameNode completes a file only once a DataNode has reported its last block.
	for pause := time.Millisecond; err == nil && hdfs.IsErrReplicating(closeErr) && pause < silenceMax; pause *= 2 {
		time.Sleep(pause)
		closeErr = file.Close()
	}
	if err != nil {
		return err
	}
	return closeErr
}

// removeRivals removes other writers' drafts for the same target, and old drafts of any. Their age goes by the NameNode's clock.
func removeRivals(client *hdfs.Client, draft, family string) error {
	folder, own := path.Split(draft)
	drafts, err := client.ReadDir(folder)
	var now time.Time
	for _, other := range drafts {
		if other.Name() == own {
			now = other.ModTime()
		}
	}
	if err == nil && now.IsZero() {
		return errDraftLost
	}
	for _, other := range drafts {
		if err == nil && other.Name() != own && (strings.HasPrefix(other.Name(), family) || now.Sub(other.ModTime()) > draftLifeMax) {
			err = except(client.Remove(folder+other.Name()), fs.ErrNotExist)
		}
	}
	return err
}

func checkAbsent(client *hdfs.Client, name string) error {
	_, err := client.Stat(name)
	if err == nil {
		return fs.ErrExist
	}
	return except(err, fs.ErrNotExist)
}

var errBeingWritten = errors.New("the file is still being written; wait until its writer closes it")

func (c *cluster) get(ctx context.Context, key string, offset, _ int64) (io.ReadCloser, RemoteEntry, error) {
	var file *hdfs.FileReader
	err := c.do(ctx, func(client *hdfs.Client) (err error) {
		if file, err = client.Open("/" + key); err != nil {
			return err
		}
		if err := checkNotGrown(client, file, "/"+key); err != nil {
			return err
		}
		_, err = file.Seek(min(offset, file.Stat().Size()), io.SeekStart)
		return err
	})
	if err != nil {
		return nil, RemoteEntry{}, err
	}
	return file, entryOf(file.Stat()), nil
}

// checkNotGrown refuses an open file that has more bytes than the NameNode knows of, as they would be left out.
func checkNotGrown(client *hdfs.Client, file *hdfs.FileReader, name string) error {
	size, status := file.Stat().Size(), file.Stat().Sys().(*hdfs.FileStatus)
	// An empty read asks a DataNode for the length of the last block that has known bytes.
	if _, err := file.Read(nil); err != nil && err != io.EOF {
		return err
	}
	if _, err := file.Seek(size+1, io.SeekStart); err == nil {
		return errBeingWritten
	}
	if size%max(1, int64(status.GetBlocksize())) != 0 || size > 0 && status.GetEcPolicy() != nil {
		return nil
	}
	// A further block shows only in the space that is set aside for it.
	usage, err := client.GetContentSummary(name)
	if err == nil && usage.SizeAfterReplication() > size*int64(status.GetBlockReplication()) {
		return errBeingWritten
	}
	return err
}

func entryOf(info fs.FileInfo) RemoteEntry {
	id := strconv.FormatUint(info.Sys().(*hdfs.FileStatus).GetFileId(), 10)
	return RemoteEntry{Name: info.Name(), Stamp: stampOf(info.ModTime()), Folder: info.IsDir(), Size: info.Size(), Modified: info.ModTime(), Version: id}
}

func (c *cluster) stat(ctx context.Context, key string) (RemoteEntry, error) {
	var info fs.FileInfo
	err := c.do(ctx, func(client *hdfs.Client) (err error) {
		info, err = client.Stat("/" + key)
		return err
	})
	if err != nil {
		return RemoteEntry{}, err
	}
	return entryOf(info), nil
}

func (c *cluster) list(ctx context.Context, key string) ([]RemoteEntry, error) {
	var infos []fs.FileInfo
	err := c.do(ctx, func(client *hdfs.Client) error {
		folder, err := client.Open("/" + key)
		if err == nil && folder.Stat().IsDir() {
			infos, err = folder.Readdir(0)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	entries := make([]RemoteEntry, len(infos))
	for i, info := range infos {
		entries[i] = entryOf(info)
	}
	return entries, nil
}

func (c *cluster) remove(ctx context.Context, key string) error {
	return c.do(ctx, func(client *hdfs.Client) error { return client.Remove("/" + key) })
}

func (c *cluster) removeFolder(ctx context.Context, key string) error {
	if entry, err := c.stat(ctx, key); err != nil || !entry.Folder {
		return err
	}
	return except(c.remove(ctx, key), syscall.ENOTEMPTY)
}
