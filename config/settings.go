// Package config holds the settings that say where and how a table runs, and its secrets. Package definition reads them from a file.
package config

import "time"

// Settings say where and how a table runs. They never change what its rows hold. Paths are absolute.
type Settings struct {
	Kafka    *Kafka    // nil without a kafka section
	Registry *Registry // nil without a schema_registry section
	StateDir string
	Sink     Sink
	Server   Server
	// ChangesTopic gets each flush's changed rows. It may be empty.
	ChangesTopic string
	// KeepRejects is how long a rejected record is kept.
	KeepRejects time.Duration
}

// Kafka says how to reach the brokers and where a new table starts.
type Kafka struct {
	Brokers []string
	// Start is StartEarliest, StartLatest or an instant in microseconds.
	Start int64
	// Group is the consumer group that offsets are reported to, for lag tools.
	Group string
	TLS   *TLS
	SASL  *SASL
}

// The starts that are not instants.
const (
	StartEarliest int64 = -2
	StartLatest   int64 = -1
)

// TLS turns encryption on. Each file is optional, and in PEM form.
type TLS struct {
	CAFile, CertFile, KeyFile string
	ServerName                string
}

// SASL holds a login.
type SASL struct {
	Mechanism string // plain, scram-sha-256, scram-sha-512, oauthbearer, gssapi or aws_msk_iam
	Username  string
	Password  Secret
	Bearer             // for oauthbearer
	Kerberos  Kerberos // for gssapi
}

// Kerberos says who logs in to which service.
type Kerberos struct {
	// Service is a name such as kafka, or a principal such as hive/_HOST@REALM.
	Service string
	// Without a Keytab, the variables of MIT Kerberos name one or a ticket cache. Without a Principal, that file's first is used.
	Keytab, Principal string
}

// Bearer is either a token, or the client credentials that fetch one.
type Bearer struct {
	Token        Secret
	TokenURL     string
	ClientID     string
	ClientSecret Secret
	Scopes       []string
}

// Registry says how to reach a Confluent schema registry.
type Registry struct {
	URL      string
	Username string
	Password Secret
	TLS      *TLS
}

// Secret is a value, or the file that holds it. Printing or marshalling one shows neither.
type Secret struct {
	value, file *string // pointers, so that even %#v shows only addresses
}

// NewSecret holds a value, or else the path of a file to read it from.
func NewSecret(value, file string) Secret { return Secret{&value, &file} }

// Reveal gives the value and the file's path, of which at most one is set.
func (s Secret) Reveal() (value, file string) {
	if s.value == nil {
		return "", ""
	}
	return *s.value, *s.file
}

// Server says how the API is reached.
type Server struct {
	Listen string
	// Advertise is where other instances reach this one. It may be empty.
	Advertise string
	Token     *Secret // nil only for a loopback address
	TLS       *TLS    // nil for plain HTTP. CAFile and ServerName are for calling other instances
}

// Sink says where and how the table is published. A location may be an s3://, s3a:// or hdfs:// address, whose path is not escaped.
type Sink struct {
	Location        string
	ArchiveLocation string // empty without an archive
	Format          Format
	// Catalog is nil unless an Iceberg table is in a REST catalog or in Glue.
	Catalog *Catalog
	// Deletes says how an Iceberg table loses a row.
	Deletes    Deletes
	FlushEvery time.Duration
	// PublishEvery is how often readers' files are rewritten. Zero leaves that to their size.
	PublishEvery time.Duration
	Timestamps   Timestamps
	// Metastores are host:port addresses of one Hive metastore. SQLCommand is a program and its arguments. At most one is set.
	Metastores, SQLCommand []string
	// MetastoreKerberos is nil for a metastore that needs no login.
	MetastoreKerberos *Kerberos
	// PartitionsMax is the most partitions that the table may have.
	PartitionsMax int
	// Grace is how long a partition's old version is kept after readers were switched to the new one.
	Grace time.Duration
	// SuccessAfter is how long after its period a time partition may be marked as done.
	SuccessAfter time.Duration
}

// HasCatalog reports whether readers find the table through a metastore.
func (s *Sink) HasCatalog() bool { return s.Metastores != nil || s.SQLCommand != nil }

// Format is how readers get the table.
type Format string

// The formats.
const (
	Hive    Format = "hive"
	Iceberg Format = "iceberg"
)

// Deletes is how the old version of a row leaves an Iceberg table.
type Deletes string

// The ways to delete.
const (
	Positions Deletes = "positions"
	Rewrite   Deletes = "rewrite"
)

// Catalog says how to reach an Iceberg catalog.
type Catalog struct {
	IsGlue bool
	// URL may be empty for Glue, whose Warehouse is the id of its catalog.
	URL, Warehouse, Prefix string
	Bearer                 Bearer
	// SigV4 is the name of the service that requests are signed for, or empty.
	SigV4, Region string
	TLS           *TLS
}

// Timestamps is how times are laid out in Parquet. No layout suits every engine.
type Timestamps string

// The layouts.
const (
	Int96Local   Timestamps = "int96_local"
	Int96Instant Timestamps = "int96_instant"
	Int64Local   Timestamps = "int64_local"
)
