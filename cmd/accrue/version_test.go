package main

import (
	"encoding/json"
	"runtime"
	"runtime/debug"
	"testing"
)

func TestVersionNamesTheReleaseOrElseTheSource(t *testing.T) {
	platform := runtime.Version() + ", " + runtime.GOOS + "/" + runtime.GOARCH
	checkout := func(modified string) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: "v0.3.0"}, Settings: []debug.BuildSetting{
			{Key: "vcs.revision", Value: "0123456789abcdef0123"}, {Key: "vcs.modified", Value: modified},
		}}
	}
	for want, got := range map[string]build{
		"accrue v1.0.0, " + platform + ", revision 0123456789ab":                          buildOf("v1.0.0", checkout("false")),
		"accrue v0.3.0, " + platform + ", revision 0123456789ab with uncommitted changes": buildOf("", checkout("true")),
		"accrue (devel), " + platform:                                                     buildOf("", &debug.BuildInfo{}),
	} {
		if got.String() != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestVersionSaysTheSameInJSON(t *testing.T) {
	var printed build
	check(t, json.Unmarshal([]byte(accrue(t, t.TempDir(), 0, "version", "--json")), &printed))
	if text := accrue(t, t.TempDir(), 0, "version"); text != printed.String()+"\n" || printed.Go != runtime.Version() {
		t.Errorf("the text is %q, and the JSON %#v", text, printed)
	}
}

func TestTheVersionFlagSaysTheSame(t *testing.T) {
	if flag, text := accrue(t, t.TempDir(), 0, "--version"), accrue(t, t.TempDir(), 0, "version"); flag != text {
		t.Errorf("the flag gives %q, and the command %q", flag, text)
	}
}
