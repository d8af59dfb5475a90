// Package definition turns accrue.yaml into a table and its settings, and decides whether a changed
// definition still fits a stored table. It does no I/O. A definition that parses gives a readable table;
// one that doesn't gets its problems listed with their lines, and never with a secret.
//
// To add a setting, add a tagged field to its section's struct, which gives it decoding, a default and a place
// in the JSON Schema, and copy it into the table or the settings in the function below that struct.
package definition

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/internal/redact"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Definition is a checked accrue.yaml.
type Definition struct {
	Table    *table.Table
	Settings config.Settings
	Shape    Shape

	file     string    // for messages
	document *document // for the lines in messages
}

type document struct {
	Line           int
	Table          text                `key:"table" required:"true" doc:"The table's name, as database.table or table."`
	Comment        text                `key:"comment" doc:"The table's comment."`
	Timezone       text                `key:"timezone" required:"true" doc:"The table's time zone, such as Asia/Shanghai or UTC."`
	Pick           text                `key:"pick" enum:"pick" doc:"The default pick for the milestones."`
	CloseAfter     span                `key:"close_after" doc:"A row is finished this long after its earliest time."`
	Topics         named[topicDoc]     `key:"topics" most:"4096" doc:"How each topic is spelled. One that is not listed is JSON."`
	Calendars      named[calendarDoc]  `key:"calendars" most:"1000" doc:"Working hours for durations and deadlines, by name."`
	Milestones     []milestoneDoc      `key:"milestones" most:"64" required:"true" doc:"The steps in a row's life, in business order."`
	Dimensions     named[dimensionDoc] `key:"dimensions" most:"1000" doc:"Reference data for look-up columns, by name."`
	Columns        []columnDoc         `key:"columns" most:"1000" required:"true" doc:"The columns, in table order."`
	Partitions     []partitionDoc      `key:"partitions" most:"8" doc:"The levels of the table's folders, outermost first."`
	Retention      retentionDoc        `key:"retention" doc:"When old partitions are archived or dropped."`
	Kafka          *kafkaDoc           `key:"kafka" doc:"How to reach Kafka."`
	SchemaRegistry *registryDoc        `key:"schema_registry" doc:"The registry that holds Avro and Protobuf schemas."`
	State          stateDoc            `key:"state" doc:"Where working state is kept."`
	Sink           sinkDoc             `key:"sink" doc:"Where and how the table is published."`
	Server         serverDoc           `key:"server" doc:"The HTTP API and metrics."`
	Changes        changesDoc          `key:"changes" doc:"Where changed rows are sent."`
	Rejects        rejectsDoc          `key:"rejects" doc:"Records that could not be used."`
	PartsMax       text                `key:"parts_max" default:"1000000" doc:"The most parts that one milestone may have in one row. Past it the table stops, and loses nothing."`
	Shards         text                `key:"shards" default:"1" doc:"How many parts the rows are divided into, from 1 to 1024, so that several machines can share them. Changing it takes accrue migrate."`
}

// Parse reads a definition. Relative paths in it start at the folder of path, which should be absolute.
// Any error is an *Error.
func Parse(path string, text []byte, getenv func(string) (string, bool)) (*Definition, error) {
	return ParseWith(path, text, getenv, nil)
}

// ParseWith is Parse with some settings replaced.
func ParseWith(path string, text []byte, getenv func(string) (string, bool), overrides Overrides) (*Definition, error) {
	found := &problems{file: filepath.Base(path)}
	doc := decodeDocument(text, found.noteSecrets(getenv), overrides, found)
	// Stop here, as checking the meaning would report a misspelt key again, as a missing milestone or column.
	if err := found.err(); err != nil {
		return nil, err
	}
	b := &builder{problems: found, doc: doc, dir: filepath.Dir(path), table: &table.Table{}, zones: map[string]*value.Zone{}}
	b.buildTable()
	settings := b.buildSettings()
	if err := found.err(); err != nil {
		return nil, err
	}
	shape := shapeOf(b.table, &settings.Sink)
	shape.Inputs = b.inputs()
	shape.noteFormerNames(doc)
	return &Definition{
		Table:    b.table,
		Settings: settings,
		Shape:    shape,
		file:     found.file,
		document: doc,
	}, nil
}

// builder checks what a document means while it fills in the table.
type builder struct {
	*problems
	doc   *document
	dir   string
	table *table.Table
	zones map[string]*value.Zone // each is slow to load

	milestones, dimensions, columns *names
	calendarNames                   *names
	calendars                       []*table.Calendar
}

func (b *builder) buildTable() {
	t := b.table
	t.Name = b.tableName(b.doc.Table)
	t.Comment = b.doc.Comment.value
	t.Zone = b.zone(b.doc.Timezone)
	t.CloseAfter = b.positive("close_after", b.doc.CloseAfter)

	b.buildCalendars()
	b.buildMilestones()
	b.buildDimensions()
	b.buildColumns()
	b.buildIndexes()
	b.buildSources()
	b.buildPartitions()
	b.buildRetention()
	b.buildShards()
}

func (b *builder) zone(name text) *value.Zone {
	if zone := b.zones[name.value]; zone != nil {
		return zone
	}
	zone, err := value.NewZone(name.value)
	b.zones[name.value] = zone
	if err != nil {
		b.add(name.line, "timezone: %v", err)
	}
	return zone
}

// path makes a path absolute.
func (b *builder) path(key string, path text) string {
	scheme, _, isURL := strings.Cut(path.value, "://")
	switch {
	case !path.given():
		return ""
	case isURL:
		b.add(path.line, "%s must be a local path, not one that starts with %s://", key, scheme)
	case path.value == "~" || strings.HasPrefix(path.value, "~/"):
		b.add(path.line, `%s: "~" is not expanded; write ${HOME}`, key)
	case filepath.IsAbs(path.value):
		return filepath.Clean(path.value)
	case slices.Contains(b.secrets, path.value):
		b.add(path.line, "%s takes a path, and paths appear in logs, but its variable is named like a secret; if it is a path, give it in full", key)
	default:
		return filepath.Join(b.dir, path.value)
	}
	return ""
}

// location resolves a path that may also be on S3 or HDFS.
func (b *builder) location(key string, path text) string {
	scheme, rest, isURL := strings.Cut(path.value, "://")
	if !isURL {
		return b.path(key, path)
	}
	host, _, _ := strings.Cut(rest, "/")
	scheme = strings.ToLower(scheme)
	switch {
	case redact.HasLogin(path.value):
		b.add(path.line, "%s must not hold a login, since paths appear in logs", key)
	case scheme == "file" && host == "":
		return filepath.Clean(rest)
	case scheme == "hdfs", (scheme == "s3" || scheme == "s3a") && host != "":
		return scheme + "://" + strings.TrimRight(rest, "/")
	default:
		b.add(path.line, "%s must be a local path, s3://BUCKET/PATH or hdfs://NAMENODE/PATH", key)
	}
	return ""
}
