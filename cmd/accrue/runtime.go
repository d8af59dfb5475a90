package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/accrue-stream/accrue/internal/cores"
)

const (
	// firstGCPercent lets a short command end without a collection: the first comes at about 150 MB.
	firstGCPercent = 2500
	// gcPercent keeps the heap near what is live. Most of that holds no pointers, so collecting often costs little.
	gcPercent = 40
)

// tuneRuntime leaves alone what the environment has set.
func tuneRuntime() {
	if os.Getenv("GOMAXPROCS") == "" {
		cores.AddSpareThread()
	}
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(firstGCPercent)
	// The cleanup runs after the first collection.
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, gcPercent)
}
