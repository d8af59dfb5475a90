package engine

import (
	"errors"
	"fmt"
	"slices"
)

// Refusal is an error in what the user asked for, as opposed to a failure in doing it.
type Refusal struct{ error }

// Refuse formats a Refusal as fmt.Errorf does.
func Refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

// refuseIf turns err into a Refusal if it is one of kinds, and otherwise returns it unchanged.
func refuseIf(err error, kinds ...error) error {
	if slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) {
		return Refusal{err}
	}
	return err
}
