package definition

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

type topicDoc struct {
	Format    text `key:"format" enum:"format" default:"json" doc:"How the topic's messages are encoded."`
	FilesOnly flag `key:"files_only" doc:"The topic is read from files, and never from Kafka."`
	layoutDoc
}

var kafkaTopic = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// useTopic gives the topic of that name, and adds it to the table at its first use.
func (b *builder) useTopic(name text) table.Topic {
	if i := slices.IndexFunc(b.table.Topics, func(t table.Topic) bool { return t.Name == name.value }); i >= 0 {
		return b.table.Topics[i]
	}
	topic := table.Topic{Name: name.value, Format: table.JSON}
	for _, entry := range b.doc.Topics {
		if entry.Name.value != name.value {
			continue
		}
		doc := entry.Value
		topic.Format, topic.FilesOnly, topic.Text = table.Format(doc.Format.value), bool(doc.FilesOnly), b.layout(doc.layoutDoc)
		if (topic.Format == table.Avro || topic.Format == table.Protobuf) && !topic.FilesOnly && b.doc.SchemaRegistry == nil {
			b.add(doc.Format.line, "topic %q is %s, which needs a schema_registry section", topic.Name, topic.Format)
		}
	}
	if b.doc.Kafka != nil && !topic.FilesOnly && !kafkaTopic.MatchString(topic.Name) {
		b.add(name.line, `%q cannot be a Kafka topic, whose name has up to 249 letters, digits, ".", "_" and "-"; `+
			"if it names files, set files_only for it under topics", topic.Name)
	}
	b.table.Topics = append(b.table.Topics, topic)
	return topic
}

// checkTopicsAreRead catches a misspelt entry, which would leave the real topic as JSON.
func (b *builder) checkTopicsAreRead() {
	var read []string
	for _, topic := range b.table.Topics {
		read = append(read, topic.Name)
	}
	for _, entry := range b.doc.Topics {
		if name := entry.Name; !b.more && !slices.Contains(read, name.value) {
			advice := "remove it"
			if near := nearest(name.value, read); near != "" {
				advice = `did you mean "` + near + `"?`
			}
			b.add(name.line, "no milestone reads topic %q; %s", name.value, advice)
		}
	}
}

type dimensionDoc struct {
	Path       text   `key:"path" required:"true" doc:"A CSV, JSON Lines, Parquet or .xlsx file, or a folder. {date} stands for the day of a daily snapshot."`
	Key        text   `key:"key" required:"true" doc:"The field with the key."`
	Match      text   `key:"match" enum:"match" default:"exact" doc:"With cidr, keys are networks and the longest prefix that holds an IP address matches."`
	TimeFormat []text `key:"time_format" doc:"A pattern such as dd/MM/yyyy, for spellings that are ambiguous. With a list, the first that fits."`
	layoutDoc
}

func (b *builder) buildDimensions() {
	b.dimensions = b.newNames("dimension")
	for _, entry := range b.doc.Dimensions {
		b.checkLabel("dimension", entry.Name)
		b.dimensions.declare(entry.Name)
		doc := entry.Value
		b.table.Dimensions = append(b.table.Dimensions, table.Dimension{
			Name:       entry.Name.value,
			Path:       b.location("path", doc.Path),
			Key:        doc.Key.value,
			CIDR:       doc.Match.value == "cidr",
			Text:       b.layout(doc.layoutDoc),
			TimeFormat: b.timeFormats(doc.TimeFormat),
		})
	}
}

type layoutDoc struct {
	Encoding  text   `key:"encoding" doc:"The encoding of text files, such as gbk or windows-1252. Default: UTF-8, or what a BOM says."`
	Delimiter text   `key:"delimiter" doc:"What stands between fields, such as \"\\t\" or \"\\x01\". Default: what the header shows."`
	Mark      text   `key:"decimal_mark" doc:"The decimal mark of delimited files, \".\" or \",\"; digits may then be grouped. Default: a point, or between semicolons whichever a number shows."`
	Header    []text `key:"header" doc:"The field names, for files with no header line."`
	Quotes    text   `key:"quotes" enum:"quotes" doc:"How a quoted cell holds a quote: double (\"\") or backslash (\\\"). With none, a quote is plain text. Default: double."`
	Sheet     text   `key:"sheet" doc:"The sheet to read of an .xlsx file. Default: the one that has the key field."`
}

// delimiter has no letters or digits, which catches "tab", "^A" and an escape that YAML left as it was.
var delimiter = regexp.MustCompile(`^[^A-Za-z0-9"\r\n]{0,8}$`)

func (b *builder) layout(doc layoutDoc) table.TextLayout {
	if doc.Encoding.given() {
		// "replacement" is the index's name for encodings that it knows of but cannot read.
		encoding, err := htmlindex.Get(doc.Encoding.value)
		if name, _ := htmlindex.Name(encoding); err != nil || name == "replacement" {
			b.add(doc.Encoding.line, "unknown encoding %q; use a name such as utf-8, utf-16le, gbk, gb18030, big5, shift_jis or windows-1252",
				doc.Encoding.value)
		}
	}
	if d := doc.Delimiter; !delimiter.MatchString(d.value) {
		b.add(d.line, `delimiter takes up to 8 marks, with no letter, digit, quote or line break; write an escape in double quotes, as in "\t" or "\x01"`)
	}
	if len(doc.Header) == 1 && strings.Contains(doc.Header[0].value, ",") {
		b.add(doc.Header[0].line, "header takes a list, as in [order_id, status, at]")
	}
	mark := value.Mark(doc.Mark.value)
	if doc.Mark.given() && mark != value.PointMark && mark != value.CommaMark {
		b.add(doc.Mark.line, `decimal_mark is "." or ",", in quotes`)
	}
	return table.TextLayout{
		Mark: mark, Encoding: doc.Encoding.value, Delimiter: doc.Delimiter.value, Header: values(doc.Header),
		Quotes: table.Quotes(doc.Quotes.value), Sheet: doc.Sheet.value,
	}
}

// timeFormats chains the patterns, so that the first that fits is used. It returns nil for none.
func (b *builder) timeFormats(patterns []text) (first *value.TimeFormat) {
	for _, pattern := range slices.Backward(listOr(patterns)) {
		if format := b.timeFormat("time_format", pattern); format != nil {
			first = format.Or(first)
		}
	}
	return first
}
