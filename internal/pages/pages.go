// Package pages tells the system how the hot path uses memory.
package pages

import (
	"os"
	"unsafe"
)

const hugePageBytes = 2 << 20

// Large is make, and asks for huge pages where the system has them: they spare an array that is read at random
// most of its page faults and address translations.
func Large[T any](length int) []T {
	array := make([]T, length)
	if size := length * int(unsafe.Sizeof(*new(T))); size >= 2*hugePageBytes {
		adviseHuge(unsafe.Slice((*byte)(unsafe.Pointer(&array[0])), size))
	}
	return array
}

// Uncache lets the system's cache drop a file's first bytes.
func Uncache(file *os.File, bytes int64) { adviseUnneeded(file, bytes) }
