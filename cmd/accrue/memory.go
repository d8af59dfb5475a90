package main

import (
	"os"
	"runtime/debug"
)

// tuneCollector keeps the heap near what is live. Most of that holds no pointers, so collecting more often costs little.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
}
