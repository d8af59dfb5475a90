package pages

import (
	"os"

	"golang.org/x/sys/unix"
)

func adviseHuge(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) } // it is only advice

func adviseUnneeded(file *os.File, bytes int64) {
	_ = unix.Fadvise(int(file.Fd()), 0, bytes, unix.FADV_DONTNEED)
}
