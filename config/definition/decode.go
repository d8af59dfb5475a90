package definition

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A section is a struct. Its Line field, if it has one, takes the line where it starts, and its settings are
// the fields with these tags:
//
//	key       the name in the file
//	doc       the description that editors show
//	required  the setting must have a value
//	default   the value when it has none
//	enum      names the allowed words in enums; they are read in any letter case
//	most      the greatest length of a list or map
//	switch    the section may also be written as true or false
//
// A setting is a scalar, a section, a pointer to an optional section, a list, or a map of names.

// named is a map whose keys the user chooses, in the file's order.
type named[T any] []struct {
	Name  text
	Value T
}

func (named[T]) isNamed() {}

var namedType = reflect.TypeFor[interface{ isNamed() }]()

// shorthand is a section that may be written as just a value or a list, which then goes into its first field.
type shorthand interface {
	// forms says what may be written.
	forms() string
}

var shorthandType = reflect.TypeFor[shorthand]()

// Aliases can make a small file stand for a huge one, or refer to themselves.
const (
	expandedBytesMax = 16 << 20
	nodeBytes        = 32 // what a node counts for, beside its text
	mergeDepthMax    = 32
)

type decoder struct {
	*problems
	getenv func(string) (string, bool)
	spent  int
}

func decodeDocument(source []byte, getenv func(string) (string, bool), overrides Overrides, found *problems) *document {
	doc := &document{}
	if root := parseYAML(source, found); root != nil {
		overrides.apply(root, found)
		d := &decoder{problems: found, getenv: getenv}
		d.decode("the definition", "", root, reflect.ValueOf(doc).Elem())
	}
	return doc
}

func settingsOf(section reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(section), func(f reflect.StructField) bool { return f.Tag.Get("key") == "" })
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// afford counts a node of some bytes towards expandedBytesMax, and reports whether decoding may go on.
func (d *decoder) afford(bytes int) bool {
	d.spent += nodeBytes + bytes
	if d.spent > expandedBytesMax && !d.more {
		d.add(0, "the definition is over %d MiB once its aliases and variables are expanded", expandedBytesMax>>20)
	}
	return d.spent <= expandedBytesMax && !d.more
}

func (d *decoder) decode(key string, tag reflect.StructTag, node *yaml.Node, into reflect.Value) {
	node = resolve(node)
	if !d.afford(len(node.Value)) {
		return
	}
	target, isScalar := into.Addr().Interface().(scalar)
	switch {
	case isNull(node):
		d.add(node.Line, `%s has an entry with no value; if "null" or "" is meant as text, quote it`, key)
	case isScalar:
		d.decodeScalar(key, tag, node, target)
	case into.Kind() == reflect.Pointer:
		if tag.Get("switch") != "" && node.Kind == yaml.ScalarNode {
			var on flag
			d.decodeScalar(key, "", node, &on)
			if !on {
				return
			}
			node = &yaml.Node{Kind: yaml.MappingNode, Line: node.Line}
		}
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(key, "", node, into.Elem())
	case into.Kind() == reflect.Slice && !into.Type().Implements(namedType):
		items := node.Content
		if node.Kind != yaml.SequenceNode {
			items = []*yaml.Node{node}
		} else if len(items) == 0 && (tag.Get("required") != "" || into.Type().Elem() == reflect.TypeFor[text]()) {
			d.add(node.Line, "%s has an empty list", key)
		}
		d.checkLength(key, tag, node, len(items))
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			d.decode(key, tag, item, into.Index(i))
		}
	case node.Kind != yaml.MappingNode && into.Type().Implements(shorthandType):
		d.decode(key, "", node, into.Field(0))
	case node.Kind != yaml.MappingNode && oddMark(node.Value) != "":
		d.add(node.Line, "%s", oddMark(node.Value))
	case node.Kind != yaml.MappingNode:
		d.add(node.Line, "%s needs settings in the form key: value, with a space after the colon", key)
	case into.Kind() == reflect.Slice:
		pairs := d.pairs(node, 0)
		d.checkLength(key, tag, node, len(pairs))
		into.Set(reflect.MakeSlice(into.Type(), len(pairs), len(pairs)))
		for i, p := range pairs {
			into.Index(i).Field(0).Set(reflect.ValueOf(p.key))
			d.decode(key, "", p.value, into.Index(i).Field(1))
		}
	default:
		d.decodeSection(key, node, into)
	}
}

func (d *decoder) checkLength(key string, tag reflect.StructTag, node *yaml.Node, length int) {
	if most, err := strconv.Atoi(tag.Get("most")); err == nil && length > most {
		d.add(node.Line, "%s has %d entries, and may have at most %d", key, length, most)
	}
}

func (d *decoder) decodeScalar(key string, tag reflect.StructTag, node *yaml.Node, into scalar) {
	if node.Kind != yaml.ScalarNode {
		d.add(node.Line, "%s takes %s", key, insteadOf(node, into))
		return
	}
	if _, isSecret := into.(*secret); isSecret && !secretVariable.MatchString(node.Value) {
		d.add(node.Line, `%s is a secret, so it cannot be written in this file; use "${VAR}" or %[1]s_file`, key)
		return
	}
	expanded, err := expand(node.Value, d.getenv)
	if err != nil {
		d.add(node.Line, "%s: %v", key, err)
		return
	}
	d.afford(len(expanded))
	if expanded == "" && tag.Get("required") != "" {
		d.add(node.Line, "%s is empty", key)
		return
	}
	if expanded == "" {
		expanded = tag.Get("default")
	}
	written := text{value: expanded, line: node.Line}
	if strings.Contains(node.Value, "${") {
		written.unexpanded = node.Value
	}
	if allowed := enums[tag.Get("enum")]; allowed != nil && written.given() {
		written.value = strings.ToLower(written.value)
		if !slices.Contains(allowed, written.value) {
			d.unknown(key, written, allowed)
		}
	}
	if err := into.read(written); err != nil {
		d.add(node.Line, "%s: %v", key, err)
	}
}

// insteadOf says what to write for a scalar that was given a list or a map.
func insteadOf(node *yaml.Node, into scalar) string {
	_, isText := into.(*text)
	_, isSpan := into.(*span)
	_, isAuto := into.(*spanOrAuto)
	isMap, isFlow := node.Kind == yaml.MappingNode, node.Style&yaml.FlowStyle != 0
	given := "a list"
	if isMap {
		given = "a map"
	}
	switch {
	case isSpan || isAuto:
		return "a span such as 90s, 15m, 72h or 3d, not " + given
	case isText && isFlow && (len(node.Content) == 1 || isMap && len(node.Content) == 2 && isNull(node.Content[1])): // [draft] or {date}
		return "a single value; quote text that starts with [ or {"
	}
	return "a single value, not " + given
}

func (d *decoder) decodeSection(name string, node *yaml.Node, into reflect.Value) {
	if line := into.FieldByName("Line"); line.IsValid() {
		line.SetInt(int64(node.Line))
	}
	settings := settingsOf(into.Type())
	keys := make([]string, len(settings))
	for i, setting := range settings {
		keys[i] = setting.Tag.Get("key")
	}

	given, misspelt := map[string]*yaml.Node{}, false
	for _, p := range d.pairs(node, 0) {
		switch {
		case slices.Contains(keys, p.key.value):
			if !isNull(p.value) {
				given[p.key.value] = p.value
			}
		case node.Style&yaml.FlowStyle != 0 && isNull(p.value):
			// The text is not shown, since it may be the tail of a password.
			d.add(p.key.line, `inside { }, put ": " after each key and quote a value that holds a comma, as in "decimal(16,2)"`)
			misspelt = true
		case oddMark(p.key.value) != "":
			d.add(p.key.line, "%s", oddMark(p.key.value))
			misspelt = true
		case into.Type().Implements(shorthandType) && nearest(p.key.value, keys) == "":
			d.add(p.key.line, "%s cannot have %q there: %s", name, p.key.value, into.Interface().(shorthand).forms())
			misspelt = true
		default:
			misspelt = d.unknown("key", p.key, keys) != "" || misspelt
		}
	}

	for i, setting := range settings {
		field, value := into.FieldByIndex(setting.Index), given[keys[i]]
		switch {
		case value != nil:
			d.decode(keys[i], setting.Tag, value, field)
		case setting.Tag.Get("required") != "":
			if !misspelt {
				d.add(node.Line, "%q is missing from %s", keys[i], name)
			}
		case setting.Tag.Get("default") != "":
			d.decodeScalar(keys[i], setting.Tag, &yaml.Node{Kind: yaml.ScalarNode}, field.Addr().Interface().(scalar))
		case field.Kind() == reflect.Struct:
			d.decodeSection(keys[i], &yaml.Node{}, field) // for its defaults
		}
	}
}

type pair struct {
	key   text
	value *yaml.Node
}

// pairs gives a map's own entries, and then those that its merge keys (<<) add.
func (d *decoder) pairs(node *yaml.Node, depth int) []pair {
	var all []pair
	var merged []*yaml.Node
	lines := map[string]int{}
	for i := 0; i < len(node.Content) && d.afford(len(resolve(node.Content[i]).Value)); i += 2 {
		key, value := resolve(node.Content[i]), resolve(node.Content[i+1])
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.add(key.Line, "a key must be plain text; quote text that starts with [ or {")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			d.afford(nodeBytes * len(value.Content))
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case repeated:
			d.add(key.Line, "key %q is repeated; it is first on line %d", key.Value, first)
		default:
			lines[key.Value] = key.Line
			all = append(all, pair{text{value: key.Value, line: key.Line}, value})
		}
	}
	for _, other := range merged {
		if resolve(other).Kind != yaml.MappingNode || depth == mergeDepthMax {
			d.add(other.Line, "<< needs a map or a list of maps, merged at most %d deep", mergeDepthMax)
			break
		}
		for _, p := range d.pairs(resolve(other), depth+1) {
			if _, overridden := lines[p.key.value]; !overridden {
				lines[p.key.value] = p.key.line
				all = append(all, p)
			}
		}
	}
	return all
}
