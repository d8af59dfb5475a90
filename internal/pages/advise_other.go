//go:build !linux

package pages

import "os"

func adviseHuge([]byte) {}

func adviseUnneeded(*os.File, int64) {}
