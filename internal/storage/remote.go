package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/accrue-stream/accrue/internal/redact"
)

// server is a bucket or a cluster. Its keys have no slash at either end.
// Only a missing key may give fs.ErrNotExist: a missing bucket or credentials file must not pass for an empty table.
type server interface {
	// create, copy and replace may keep unfinished files in the folder drafts.
	create(ctx context.Context, key string, content []byte, drafts string) error
	copy(ctx context.Context, from, to, drafts string) error
	replace(ctx context.Context, key string, content []byte, drafts string) error
	// get gives up to length bytes from an offset, and the file's size and version.
	get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, RemoteEntry, error)
	stat(ctx context.Context, key string) (RemoteEntry, error)
	list(ctx context.Context, key string) ([]RemoteEntry, error)
	remove(ctx context.Context, key string) error
	removeFolder(ctx context.Context, key string) error
}

// Remote is a file or folder on S3 or HDFS. The name "" stands for itself.
type Remote struct {
	server  server
	address string // the scheme and host
	root    string
}

// servers lets a table, its inputs and its dimensions share connections and credentials.
var servers = struct {
	sync.Mutex
	byAddress map[string]server
}{byAddress: map[string]server{}}

// OpenRemote reads the settings for an s3://, s3a:// or hdfs:// address. It does not connect.
func OpenRemote(ctx context.Context, location string) (*Remote, error) {
	scheme, rest, _ := strings.Cut(location, "://")
	host, root, _ := strings.Cut(rest, "/")
	if redact.HasLogin(location) {
		return nil, fmt.Errorf("a %s:// path must not hold a login, since paths appear in logs", scheme)
	}
	r := &Remote{address: scheme + "://" + host, root: path.Clean("/" + root)}
	servers.Lock()
	defer servers.Unlock()
	var err error
	r.server = servers.byAddress[r.address]
	switch {
	case r.server != nil:
	case (strings.EqualFold(scheme, "s3") || strings.EqualFold(scheme, "s3a")) && host != "":
		r.server, err = newBucket(ctx, host)
	case strings.EqualFold(scheme, "hdfs"):
		r.server, err = newCluster(host)
	default:
		err = errors.New("give a local path, s3://BUCKET/PATH or hdfs://NAMENODE/PATH")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %v", location, err)
	}
	servers.byAddress[r.address] = r.server
	return r, nil
}

func (r *Remote) key(name string) string { return path.Join(r.root, name)[1:] }

// Path implements Store.
func (r *Remote) Path(name string) string { return strings.TrimSuffix(r.address+"/"+r.key(name), "/") }

func (r *Remote) explain(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: r.Path(name), Err: err}
}

// Create implements Store.
func (r *Remote) Create(ctx context.Context, name string, content []byte) error {
	return r.explain("create", name, r.server.create(ctx, r.key(name), content, r.key(draftFolder)))
}

// Replace implements Store.
func (r *Remote) Replace(ctx context.Context, name string, content []byte) error {
	return r.explain("write", name, r.server.replace(ctx, r.key(name), content, r.key(draftFolder)))
}

// Copy implements Store.
func (r *Remote) Copy(ctx context.Context, from, to string) error {
	err := r.server.copy(ctx, r.key(from), r.key(to), r.key(draftFolder))
	return r.explain("copy "+r.Path(from)+" to", to, except(err, fs.ErrExist))
}

// Stat describes a file or folder.
func (r *Remote) Stat(ctx context.Context, name string) (RemoteEntry, error) {
	entry, err := r.server.stat(ctx, r.key(name))
	return entry, r.explain("read", name, err)
}

// Describe gives the files and folders within a folder, sorted. For a file or a missing folder it gives none.
func (r *Remote) Describe(ctx context.Context, folder string) ([]RemoteEntry, error) {
	entries, err := r.server.list(ctx, r.key(folder))
	if err != nil {
		return nil, r.explain("list", folder, except(err, fs.ErrNotExist))
	}
	slices.SortStableFunc(entries, func(a, b RemoteEntry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// RemoteEntry describes a file or a folder.
type RemoteEntry struct {
	Name     string
	Folder   bool
	Size     int64
	Modified time.Time
	// Version differs once a file has been replaced, and Stamp is as in an Entry.
	Version, Stamp string
}

// Entries implements Store.
func (r *Remote) Entries(ctx context.Context, folder string) (files []Entry, err error) {
	entries, err := r.Describe(ctx, folder)
	for _, entry := range entries {
		if !entry.Folder {
			files = append(files, Entry{Name: entry.Name, Bytes: entry.Size, Stamp: entry.Stamp})
		}
	}
	return files, err
}

// List implements Store.
func (r *Remote) List(ctx context.Context, folder string) (names []string, err error) {
	entries, err := r.Describe(ctx, folder)
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return slices.Compact(names), err // on S3 a file and a folder may share a name
}

// Remove implements Store.
func (r *Remote) Remove(ctx context.Context, name string) error {
	return r.explain("remove", name, except(r.server.remove(ctx, r.key(name)), fs.ErrNotExist))
}

// RemoveFolder implements Store.
func (r *Remote) RemoveFolder(ctx context.Context, folder string) error {
	return r.explain("remove", folder, except(r.server.removeFolder(ctx, r.key(folder)), fs.ErrNotExist))
}

func except(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

// silenceMax is how long a server may say nothing. A transfer that keeps moving may take any time.
var silenceMax = 20 * time.Second

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: silenceMax / 2}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return impatientConn{conn, silenceMax}, nil
}

// impatientConn moves both deadlines at each call, since an answer is awaited while the request is still being sent.
type impatientConn struct {
	net.Conn
	patience time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.patience)) // it fails only where Read does
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.patience))
	return c.Conn.Write(p)
}
