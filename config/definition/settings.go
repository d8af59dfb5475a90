package definition

import (
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/table"
)

type stateDoc struct {
	Dir text `key:"dir" default:"state" doc:"The folder for working state. It is rebuilt if lost."`
}

type changesDoc struct {
	Topic text `key:"topic" doc:"A Kafka topic that gets each flush's changed rows."`
}

func (b *builder) changesTopic(topic text) string {
	switch {
	case !topic.given():
	case b.doc.Kafka == nil:
		b.add(topic.line, "changes.topic needs a kafka section")
	case !kafkaTopic.MatchString(topic.value):
		b.add(topic.line, "%q cannot be a Kafka topic", topic.value)
	case slices.ContainsFunc(b.table.Topics, func(t table.Topic) bool { return t.Name == topic.value }):
		b.add(topic.line, "changes.topic must not be a topic that the table reads")
	}
	return topic.value
}

type rejectsDoc struct {
	Keep span `key:"keep" default:"30d" doc:"How long a rejected record is kept."`
}

func (b *builder) buildSettings() config.Settings {
	doc := b.doc
	settings := config.Settings{
		Kafka:        b.kafka(doc.Kafka),
		Registry:     b.registry(doc.SchemaRegistry),
		Sink:         b.sink(&doc.Sink),
		Server:       b.server(&doc.Server),
		ChangesTopic: b.changesTopic(doc.Changes.Topic),
		KeepRejects:  b.positive("rejects.keep", doc.Rejects.Keep),
	}
	var taken folders
	settings.StateDir = taken.claim(b, "state.dir", doc.State.Dir, b.path)
	settings.Sink.Location = taken.claim(b, "sink.location", doc.Sink.Location, b.location)
	if archive := doc.Retention.Archive; archive != nil {
		settings.Sink.ArchiveLocation = taken.claim(b, "archive.location", archive.Location, b.location)
	}
	return settings
}

// folders holds the folders that a table writes to. Readers take every file below a table's folder for its rows,
// and the state folder gets emptied, so none may hold another.
type folders []folder

type folder struct {
	key, path string
	line      int
}

func (taken *folders) claim(b *builder, key string, written text, resolve func(string, text) string) string {
	path := resolve(key, written)
	if path == "" {
		return ""
	}
	for _, other := range *taken {
		if holds(path, other.path) || holds(other.path, path) {
			b.add(max(written.line, other.line), "%s (%s) and %s (%s) must be separate folders, neither inside the other",
				other.key, other.path, key, path)
		}
	}
	if holds(path, b.dir) {
		b.add(written.line, "%s needs a folder of its own, not one that holds the definition", key)
	}
	*taken = append(*taken, folder{key, path, written.line})
	return path
}

func holds(outer, inner string) bool {
	relative, err := filepath.Rel(outer, inner)
	return err == nil && filepath.IsLocal(relative)
}

// isHostPort reports whether an address is a host and a port, with no scheme, login or path.
func isHostPort(address string) bool {
	host, ok := hostOf(address)
	return ok && host != "" && !strings.ContainsAny(host, "@/ ")
}

// hostOf gives the host of a host:port address.
func hostOf(address string) (host string, ok bool) {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return host, err == nil
}
