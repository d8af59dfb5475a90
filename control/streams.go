package control

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/backfill"
)

// copyStreams copies the inputs that only this process can read, such as /dev/stdin, to files that the running one can.
func copyStreams(request *backfill.Request, scratchDir string) (remove func(), err error) {
	var folders []string
	remove = func() {
		for _, folder := range folders {
			_ = os.RemoveAll(folder) // the next start empties the scratch folder
		}
	}
	request.Files = slices.Clone(request.Files)
	for i := range request.Files {
		path := &request.Files[i].Path
		if !slices.ContainsFunc([]string{"/dev/stdin", "/dev/fd/", "/proc/self/"}, func(own string) bool { return strings.HasPrefix(*path, own) }) {
			continue
		}
		folder, err := os.MkdirTemp(scratchDir, "input-")
		if err != nil {
			return remove, err
		}
		folders = append(folders, folder)
		copied := filepath.Join(folder, filepath.Base(*path))
		if err := copyFile(*path, copied); err != nil {
			return remove, err
		}
		*path = copied
		// The running process may be another user's. The scratch folder itself keeps everyone else out.
		if err := os.Chmod(folder, 0o755); err != nil {
			return remove, err
		}
	}
	return remove, nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	target, err := os.Create(to)
	if err == nil {
		_, err = io.Copy(target, source)
		err = errors.Join(err, target.Close())
	}
	return errors.Join(err, source.Close())
}
