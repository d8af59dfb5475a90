package files

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/accrue-stream/accrue/internal/storage"
)

// File is a file to read, with the fields that its folders give it.
type File struct {
	Entry
	Folders []Field
}

// Field is a name=value folder.
type Field struct {
	Name, Value string
	Null        bool
}

// Listing is what a path holds.
type Listing struct {
	Files []File // in name order
	// Hidden are the paths that were left out for their names.
	Hidden []string
}

// Hidden reports whether a name in a folder is bookkeeping, as Hive and Spark see it, or the lock of an open workbook.
func Hidden(name string) bool {
	return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$")
}

// List gives the file at a path, or the files below a folder. It refuses the folder of a table that keeps versions.
func List(path string) (Listing, error) {
	var listing Listing
	err := listing.add(path)
	return listing, err
}

func (l *Listing) add(path string) error {
	if storage.IsRemote(path) {
		return l.addRemote(path)
	}
	entry, err := Stat(path)
	if err != nil {
		return err
	}
	if !entry.Folder {
		l.addFile(entry)
		return nil
	}
	names, err := Names(path)
	if err != nil {
		return err
	}
	if err := checkPlainFolder(path, names); err != nil {
		return err
	}
	for _, name := range names {
		child := filepath.Join(path, name)
		if Hidden(name) {
			l.Hidden = append(l.Hidden, child)
		} else if err := l.add(child); err != nil {
			return err
		}
	}
	return nil
}

// addRemote spends one request on a folder, however many files it holds.
func (l *Listing) addRemote(path string) error {
	children, err := remoteEntries(path)
	if err != nil {
		return err
	}
	if len(children) == 0 {
		entry, err := Stat(path)
		if err == nil && !entry.Folder {
			l.addFile(entry)
		}
		return err
	}
	names := make([]string, len(children))
	for i, child := range children {
		names[i] = child.Name
	}
	if err := checkPlainFolder(path, names); err != nil {
		return err
	}
	for _, child := range children {
		childPath := Join(path, child.Name)
		switch {
		case Hidden(child.Name):
			l.Hidden = append(l.Hidden, childPath)
		case !child.Folder:
			l.addFile(remoteEntry(childPath, child))
		default:
			if err := l.addRemote(childPath); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Listing) addFile(entry Entry) {
	l.Files = append(l.Files, File{entry, folderFields(filepath.Dir(entry.Path))})
}

// folderFields reads the name=value parts of a path. Of two with one name, the inner one counts.
func folderFields(folder string) (fields []Field) {
	for part := range strings.SplitSeq(filepath.ToSlash(folder), "/") {
		name, text, found := strings.Cut(part, "=")
		if !found || name == "" {
			continue
		}
		field := Field{Name: unescapeHive(name), Null: text == "__HIVE_DEFAULT_PARTITION__"}
		if !field.Null {
			field.Value = unescapeHive(text)
		}
		fields = append(slices.DeleteFunc(fields, func(f Field) bool { return f.Name == field.Name }), field)
	}
	return fields
}

// unescapeHive undoes %XX. Unlike a URL decoder, it leaves any other % alone.
func unescapeHive(text string) string {
	var out []byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if code, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(code), i+2
			}
		}
		out = append(out, c)
	}
	return string(out)
}

// SameName reports whether two field names match, ignoring case and surrounding spaces.
func SameName(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }
