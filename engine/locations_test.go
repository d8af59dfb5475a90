package engine

import (
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/internal/storage/storagetest"
)

func openAt(t *testing.T, location string) (*Table, error) {
	path := filepath.Join(t.TempDir(), "accrue.yaml")
	text := "table: t\ntimezone: UTC\nsink: {location: " + location + "}\n" +
		"milestones: [{name: a, topic: a, time: at}]\ncolumns: [{name: id, key: true}, {name: at, milestone: a}]\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	d, _, err := ReadDefinition(path)
	if err != nil {
		t.Fatal(err)
	}
	return Open(t.Context(), d, Options{Log: slog.New(slog.DiscardHandler)})
}

func TestAStoreThatOverwritesIsRefusedBeforeTheClaim(t *testing.T) {
	server := storagetest.NewS3(t)
	server.Meddle(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/probe-") {
			t.Errorf("%s %s", r.Method, r.URL.Path)
		}
		r.Header.Del("If-None-Match")
		next.ServeHTTP(w, r)
	})
	opened, err := openAt(t, server.Root+"/t")
	if err != nil {
		t.Fatal(err)
	}
	_, err = opened.claim(t.Context())
	if refusal, ok := errors.AsType[Refusal](err); !ok || !errors.Is(refusal.error, storage.ErrOverwrites) {
		t.Errorf("got %v", err)
	}
}

func TestHowToBuildAnewFitsTheStore(t *testing.T) {
	opened, err := openAt(t, "warehouse")
	if err != nil {
		t.Fatal(err)
	}
	for location, want := range map[string]string{
		"/a b":          "\n  mv '/a b' '/a b.old' && accrue backfill PATH...",
		"hdfs://lake/t": "\n  hdfs dfs -mv 'hdfs://lake/t' 'hdfs://lake/t.old' && accrue backfill PATH...",
		"s3a://bucket":  "\n  in the definition, replace s3a://bucket with an empty folder, and then\n  accrue backfill PATH...",
	} {
		opened.Settings.Sink.Location = location
		if got := opened.refuseChange(errors.New("changed")).Error(); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}
