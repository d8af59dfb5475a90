package definition

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Overrides replace settings before they are read, so that their variables need not be set. A key is a path such as
// "sink.location", which is passed over if its section is missing. A nil value removes the setting.
type Overrides map[string]any

func (o Overrides) apply(root *yaml.Node, found *problems) {
	for _, path := range slices.Sorted(maps.Keys(o)) {
		if err := override(root, path, o[path]); err != nil {
			found.add(0, "cannot set %s: %v", path, err)
		}
	}
}

func override(section *yaml.Node, path string, value any) error {
	section = resolve(section)
	if section.Kind != yaml.MappingNode {
		return nil
	}
	key, rest, isNested := strings.Cut(path, ".")
	for i := 0; i+1 < len(section.Content); i += 2 {
		if section.Content[i].Value != key {
			continue
		}
		if isNested {
			return override(section.Content[i+1], rest, value)
		}
		section.Content = slices.Delete(section.Content, i, i+2)
		break
	}
	if isNested || value == nil {
		return nil
	}
	var added yaml.Node
	err := added.Encode(map[string]any{key: value})
	section.Content = append(section.Content, added.Content...)
	return err
}
