// Package cores says how many goroutines should compute at once.
package cores

import "runtime"

var spare int

// Count is the number of cores that the process may use.
func Count() int { return runtime.GOMAXPROCS(0) - spare }

// AddSpareThread lets Go run one more goroutine than Count. Without it, a goroutine that waits for the disk leaves
// a core idle for up to 10 ms, and one that waits for the network is woken as late. Call it once, at the start.
func AddSpareThread() {
	runtime.GOMAXPROCS(Count() + 1)
	spare = 1
}
