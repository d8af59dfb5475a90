package control

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/engine"
)

// The first release ignores the fields that it does not know. It would take an erasure for a replay, and report success.
func TestAProcessOfTheFirstReleaseTakesNoCall(t *testing.T) {
	dir := t.TempDir()
	listener, err := atShortPath(dir, func(path string) (net.Listener, error) { return net.Listen("unix", path) })
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			var asFirstRelease struct{ Source *engine.Source }
			if json.NewDecoder(conn).Decode(&asFirstRelease) == nil && asFirstRelease.Source != nil {
				_, _ = io.WriteString(conn, `{"Done":true}`)
			}
			_ = conn.Close()
		}
	}()
	running := Running{
		Definition: &definition.Definition{Settings: config.Settings{StateDir: dir}},
		Source:     &engine.Source{Path: filepath.Join(dir, "accrue.yaml")},
	}
	erasure := backfill.Request{Repair: &backfill.Repair{Erase: []backfill.GivenKey{{Key: []byte("1")}}}}
	_, err = running.Backfill(t.Context(), erasure, func(backfill.Progress) {})
	if !errors.Is(err, ErrSilent) || !strings.Contains(err.Error(), "another release") {
		t.Errorf("got %v", err)
	}
}

func TestACallInAnotherProtocolIsNotTaken(t *testing.T) {
	command, process := net.Pipe()
	go func() {
		answer(context.Background(), nil, nil, process)
		_ = process.Close()
	}()
	go func() {
		_ = json.NewEncoder(command).Encode(call{Protocol: protocol + 1, Source: &engine.Source{}, Status: true})
	}()
	if replies, err := io.ReadAll(command); len(replies) > 0 || err != nil {
		t.Errorf("got %q, %v", replies, err)
	}
}
