package definition

import (
	"net"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/accrue-stream/accrue/table"
)

type stateDoc struct {
	Dir text `key:"dir" default:"state" doc:"The folder for working state. It is rebuilt if lost."`
}

type sinkDoc struct {
	Location   text `key:"location" default:"warehouse" doc:"The table's folder."`
	FlushEvery span `key:"flush_every" default:"1m" doc:"How often changes are published."`
	Timestamps text `key:"timestamps" enum:"timestamps" default:"int96_local" doc:"How times are laid out in Parquet. Fixed when the table is created."`

	Metastore  unsupported `key:"metastore" doc:"Not supported by this version."`
	SQLCommand unsupported `key:"sql_command" doc:"Not supported by this version."`
}

type serverDoc struct {
	Listen text `key:"listen" default:"127.0.0.1:8080" doc:"A loopback address and port."`
}

type rejectsDoc struct {
	Keep span `key:"keep" default:"30d" doc:"How long a rejected record is kept."`
}

func (b *builder) buildSettings() table.Settings {
	doc := b.doc
	if doc.Shards.value != "1" {
		b.add(doc.Shards.line, "shards other than 1 are not supported by this version")
	}
	settings := table.Settings{
		Kafka:    b.kafka(doc.Kafka),
		Registry: b.registry(doc.SchemaRegistry),
		Sink: table.Sink{
			FlushEvery: b.positive("flush_every", doc.Sink.FlushEvery),
			Timestamps: table.Timestamps(doc.Sink.Timestamps.value),
		},
		Listen:      b.listen(doc.Server.Listen),
		KeepRejects: b.positive("rejects.keep", doc.Rejects.Keep),
	}
	var taken folders
	settings.StateDir = taken.claim(b, "state.dir", doc.State.Dir)
	settings.Sink.Location = taken.claim(b, "sink.location", doc.Sink.Location)
	if archive := doc.Retention.Archive; archive != nil {
		settings.Sink.ArchiveLocation = taken.claim(b, "archive.location", archive.Location)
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

func (taken *folders) claim(b *builder, key string, written text) string {
	path := b.path(key, written)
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

func (b *builder) listen(address text) string {
	host, ok := hostOf(address.value)
	if ip, _ := netip.ParseAddr(host); !ok {
		b.add(address.line, "listen needs a host and a port, as in 127.0.0.1:8080")
	} else if !ip.IsLoopback() && !strings.EqualFold(host, "localhost") {
		b.add(address.line, "listen must be a loopback address such as 127.0.0.1:8080, since the API has no login; "+
			"to reach it from elsewhere, put a proxy in front")
	}
	return address.value
}

// hostOf gives the host of a host:port address.
func hostOf(address string) (host string, ok bool) {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return host, err == nil
}
