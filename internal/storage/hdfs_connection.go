package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
	krb5 "github.com/jcmturner/gokrb5/v8/client"

	"github.com/accrue-stream/accrue/internal/kerberos"
	"github.com/accrue-stream/accrue/internal/sleep"
)

const (
	nameNodePort = "8020"
	// retryFor rides out an ordinary failover. A longer outage is an error, which `accrue run` retries.
	retryFor = 15 * time.Second
)

// cluster is a server that speaks HDFS.
type cluster struct {
	options hdfs.ClientOptions
	umask   fs.FileMode

	connecting sync.Mutex
	current    *connection
	// lostAt is when connecting began to fail. It spares each call of a long outage a wait of its own.
	lostAt atomic.Pointer[time.Time]
}

type connection struct {
	*hdfs.Client
	tickets *krb5.Client // nil without Kerberos
}

// newCluster reads Hadoop's settings for a nameservice, a NameNode, or with no host the default file system.
func newCluster(host string) (*cluster, error) {
	settings, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return nil, err
	}
	for name, value := range settings {
		settings[name] = strings.TrimSpace(value)
	}
	umask, err := strconv.ParseUint(cmp.Or(settings["fs.permissions.umask-mode"], "022"), 8, 9)
	if err != nil {
		return nil, errors.New("write Hadoop's fs.permissions.umask-mode in octal, such as 022")
	}
	c := &cluster{options: hdfs.ClientOptionsFromConf(settings), umask: fs.FileMode(umask)}
	c.options.NamenodeDialFunc, c.options.DatanodeDialFunc = dial, dial
	// Without this, every write that is offered a DataNode that has just died fails.
	c.options.DatanodeRecovery = true
	if c.options.Addresses, err = nameNodes(settings, host); err != nil {
		return nil, err
	}
	c.options.User = os.Getenv("HADOOP_USER_NAME")
	if c.options.User == "" && c.options.KerberosClient == nil {
		account, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("%w; set HADOOP_USER_NAME", err)
		}
		c.options.User = account.Username
	}
	return c, nil
}

func nameNodes(settings hadoopconf.HadoopConf, host string) ([]string, error) {
	if host == "" {
		address, isHDFS := strings.CutPrefix(cmp.Or(settings["fs.defaultFS"], settings["fs.default.name"]), "hdfs://")
		host, _, _ = strings.Cut(address, "/")
		if !isHDFS || host == "" {
			return nil, errors.New("fs.defaultFS does not name an HDFS cluster; set HADOOP_CONF_DIR, or write hdfs://NAMENODE:PORT/PATH")
		}
	}
	addresses := settings.NamenodesForNameservice(host)
	if addresses == nil {
		addresses = []string{host}
	}
	for i, address := range addresses {
		addresses[i] = strings.TrimPrefix(address, "hdfs://")
		if _, _, err := net.SplitHostPort(addresses[i]); err != nil {
			addresses[i] += ":" + nameNodePort
		}
	}
	return addresses, nil
}

// answers are the errors that trying again would not change.
var answers = []error{fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid, errBeingWritten}

// do runs a task that is safe to repeat. The library knows no contexts, so a cancelled task is left to end by itself.
func (c *cluster) do(ctx context.Context, task func(*hdfs.Client) error) error {
	started := time.Now()
	for pause := 20 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 2*time.Second) {
		result := make(chan error, 1)
		go func() { result <- c.try(task) }()
		select {
		case err := <-result:
			if lostAt := c.lostAt.Load(); lostAt != nil && lostAt.Before(started) {
				started = *lostAt
			}
			if kerberos.IsRefusal(err) || isAnswer(err) || time.Since(started) > retryFor {
				return withoutPath(err)
			}
		case <-ctx.Done():
		}
		_ = sleep.For(ctx, pause/2+rand.N(pause/2)) // the loop ends with the context
	}
	return ctx.Err()
}

func isAnswer(err error) bool {
	return err == nil || slices.ContainsFunc(answers, func(answer error) bool { return errors.Is(err, answer) })
}

// withoutPath leaves naming the file to the caller, and adds what the NameNode had to say.
func withoutPath(err error) error {
	if named, ok := err.(*fs.PathError); ok {
		err = named.Err
	}
	if remote := hdfs.Error(nil); errors.As(err, &remote) {
		reason, _, _ := strings.Cut(remote.Message(), "\n")
		return fmt.Errorf("%w: %s", err, reason)
	}
	return err
}

// try drops the connection after a failure. The next one finds the active NameNode, and has fresh tickets and keys.
func (c *cluster) try(task func(*hdfs.Client) error) error {
	conn, err := c.connect()
	if err != nil {
		return err
	}
	if err = task(conn.Client); isAnswer(err) || errors.Is(err, errDraftLost) {
		return err
	}
	c.connecting.Lock()
	defer c.connecting.Unlock()
	if c.current == conn {
		c.current = nil
		go conn.close() // it waits for calls that are under way
	}
	return err
}

func (c *cluster) connect() (_ *connection, err error) {
	c.connecting.Lock()
	defer c.connecting.Unlock()
	if c.current != nil {
		return c.current, nil
	}
	conn, options := &connection{}, c.options
	if options.KerberosClient != nil {
		if conn.tickets, err = kerberos.LogIn("", ""); err != nil {
			return nil, fmt.Errorf("the cluster needs Kerberos: %w", err)
		}
		options.KerberosClient = conn.tickets
	}
	if conn.Client, err = hdfs.NewClient(options); err == nil {
		_, err = conn.ServerDefaults() // the library caches them without a lock
	}
	if err != nil {
		conn.close()
		c.lostAt.CompareAndSwap(nil, new(time.Now()))
		return nil, fmt.Errorf("cannot reach an active NameNode at %s (nameservices and Kerberos are set in HADOOP_CONF_DIR): %v",
			strings.Join(options.Addresses, " or "), withoutPath(err))
	}
	c.current = conn
	c.lostAt.Store(nil)
	return conn, nil
}

func (c *connection) close() {
	if c.Client != nil {
		_ = c.Close() // nothing is buffered
	}
	if c.tickets != nil {
		c.tickets.Destroy()
	}
}
