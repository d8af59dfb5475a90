//go:build interop

package storage

import (
	"crypto/rand"
	"fmt"
	"os"
	"testing"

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

func TestReal(t *testing.T) { suite(t, realRoot(t)) }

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
