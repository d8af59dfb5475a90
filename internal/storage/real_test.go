//go:build interop

package storage

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/colinmarc/hdfs/v2"
	"golang.org/x/sync/errgroup"
)

// The tests in interop/ start a server, and name it here.
func realRoot(t *testing.T) string {
	root := os.Getenv("ACCRUE_TEST_STORE")
	if !IsRemote(root) {
		t.Fatal("set ACCRUE_TEST_STORE to an s3:// or hdfs:// folder")
	}
	return root + "/" + rand.Text()
}

func TestReal(t *testing.T) {
	root := realRoot(t)
	suite(t, root)
	if strings.HasPrefix(root, "hdfs:") {
		store := open(t, root+"/modes").(*Remote)
		modes := writePrivately(t, store, func(name string) (info fs.FileInfo, err error) {
			err = store.server.(*cluster).do(t.Context(), func(client *hdfs.Client) error {
				info, err = client.Stat("/" + store.key(name))
				return err
			})
			return info, err
		})
		// A draft has its file's mode, and lies in an open folder.
		if modes["a/_private/rows/created"] != 0o600 || modes["a/_private/replaced"] != 0o600 {
			t.Errorf("the modes are %v", modes)
		}
	}
}

func TestRealListsPastOnePage(t *testing.T) {
	s, names := open(t, realRoot(t)), make([]string, 1010)
	var creating errgroup.Group
	creating.SetLimit(16)
	for i := range names {
		names[i] = fmt.Sprintf("%04d", i)
		creating.Go(func() error { return s.Create(t.Context(), "many/"+names[i], nil) })
	}
	check(t, creating.Wait())
	wantNames(t, s, "many", names...)
}
