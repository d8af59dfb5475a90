package storage

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/accrue-stream/accrue/internal/storage/storagetest"
)

func TestNameNodes(t *testing.T) {
	settings := hadoopconf.HadoopConf{
		"fs.defaultFS": "hdfs://lake/", "dfs.nameservices": "lake, cold", "dfs.ha.namenodes.lake": "a,b",
		"dfs.namenode.rpc-address.lake.a": "a:9000", "dfs.namenode.rpc-address.lake.b": "b", "dfs.namenode.rpc-address.cold": "hdfs://c:1",
	}
	for host, want := range map[string][]string{
		"": {"a:9000", "b:8020"}, "lake": {"a:9000", "b:8020"}, "cold": {"c:1"}, "other": {"other:8020"}, "other:1": {"other:1"}, "[::1]": {"[::1]:8020"},
	} {
		if got, err := nameNodes(settings, host); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %q (%v), want %q", host, got, err, want)
		}
	}
	for _, defaultFS := range []string{"", "file:///", "viewfs://all"} {
		_, err := nameNodes(hadoopconf.HadoopConf{"fs.defaultFS": defaultFS}, "")
		wantFailure(t, err, "HADOOP_CONF_DIR")
	}
}

// silentCluster has a NameNode that takes connections and says nothing. It gives a folder for more settings too.
func silentCluster(t *testing.T, authentication string) (Store, string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	folder := t.TempDir()
	check(t, os.WriteFile(filepath.Join(folder, "core-site.xml"), fmt.Appendf(nil,
		"<configuration><property><name>hadoop.security.authentication</name><value> %s </value></property></configuration>", authentication), 0o600))
	t.Setenv("HADOOP_CONF_DIR", folder)
	t.Setenv("HADOOP_USER_NAME", "accrue")
	return open(t, "hdfs://"+listener.Addr().String()+"/t"), folder
}

func TestASilentNameNodeDoesNotOutlastTheContext(t *testing.T) {
	s, _ := silentCluster(t, "simple")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := s.List(ctx, ""); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestBadKerberosFilesAreNeitherAnEmptyTableNorQuoted(t *testing.T) {
	s, folder := silentCluster(t, "kerberos")
	t.Setenv("KRB5_CONFIG", os.DevNull)
	t.Setenv("KRB5_CLIENT_KTNAME", "")
	for variable, version := range map[string]string{"KRB5CCNAME": "\x05\x04", "KRB5_CLIENT_KTNAME": "\x05\x02"} {
		t.Run(variable, func(t *testing.T) {
			file := filepath.Join(folder, variable)
			t.Setenv(variable, "FILE:"+file)
			wantAllToFail(t, s, "no such file")
			check(t, os.WriteFile(file, []byte(version+"\x00\x00\x10\x00"+storagetest.Secret), 0o600))
			wantAllToFail(t, s, "is damaged")
		})
	}
}
