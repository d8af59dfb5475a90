package engine

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/accrue-stream/accrue/config/definition"
)

// Source is a definition's text with the variables that it uses, from which another process gets the same definition.
type Source struct {
	Path, Given string // absolute, and as the user wrote it
	Text        []byte
	Variables   map[string]string
}

// definitionBytesMax bounds the read of a file that is plainly no definition. Parse enforces the real limit.
const definitionBytesMax = 16 << 20

// ReadDefinition reads a definition file.
func ReadDefinition(path string) (*definition.Definition, *Source, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, Refuse("cannot read the definition: %w; name one with -c, or make one with `accrue init`", err)
	}
	s := &Source{Path: absolute, Given: path, Variables: map[string]string{}}
	s.Text, err = io.ReadAll(io.LimitReader(file, definitionBytesMax))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, nil, Refuse("cannot read the definition: %w", err)
	}
	d, err := s.parse(func(name string) (string, bool) {
		text, ok := os.LookupEnv(name)
		if ok {
			s.Variables[name] = text
		}
		return text, ok
	})
	return d, s, err
}

// Definition reads the text again, with the variables that it had.
func (s *Source) Definition() (*definition.Definition, error) {
	return s.parse(func(name string) (string, bool) {
		text, ok := s.Variables[name]
		return text, ok
	})
}

func (s *Source) parse(getenv func(string) (string, bool)) (*definition.Definition, error) {
	d, err := definition.Parse(s.Path, s.Text, getenv)
	if err != nil {
		return nil, Refusal{err}
	}
	return d, nil
}
