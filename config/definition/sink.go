package definition

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/accrue-stream/accrue/config"
)

type sinkDoc struct {
	Line              int
	Location          text         `key:"location" default:"warehouse" doc:"The table's folder: a local path, s3://BUCKET/PATH or hdfs://NAMENODE/PATH."`
	Format            text         `key:"format" default:"hive" enum:"sink" doc:"What readers get: Hive's folders, or an Iceberg table. Changing it takes accrue migrate."`
	Catalog           *catalogDoc  `key:"catalog" doc:"For Iceberg: a REST catalog, or Glue."`
	Deletes           text         `key:"deletes" enum:"deletes" doc:"For Iceberg: positions (the default), or rewrite for readers that take no delete files."`
	FlushEvery        span         `key:"flush_every" default:"1m" doc:"How often changes are committed."`
	PublishEvery      spanOrAuto   `key:"publish_every" default:"auto" doc:"How often readers' files are rewritten: a span, or auto, which is after every flush while that writes under 1 MB a second."`
	Timestamps        text         `key:"timestamps" enum:"timestamps" doc:"How times are laid out in Parquet. Changing it takes accrue migrate. Default: int96_instant with a metastore or sql_command, else int96_local."`
	Metastore         []text       `key:"metastore" doc:"The Hive metastore's thrift://HOST:PORT addresses."`
	MetastoreKerberos *kerberosDoc `key:"metastore_kerberos" switch:"true" doc:"Logs in to the metastore with Kerberos: true, or settings."`
	SQLCommand        []text       `key:"sql_command" doc:"In place of metastore: a program and its arguments, such as Beeline, that runs the SQL on its standard input."`
	PartitionsMax     text         `key:"partitions_max" default:"50000" doc:"The most partitions that the table may have."`
	Grace             span         `key:"grace" default:"1h" doc:"How long a partition's old version stays for the queries that are reading it."`
	SuccessAfter      span         `key:"success_after" default:"15m" doc:"How long after its period a time partition may get _SUCCESS."`
}

func (b *builder) sink(doc *sinkDoc) config.Sink {
	sink := config.Sink{
		FlushEvery: b.positive("flush_every", doc.FlushEvery), Grace: b.positive("grace", doc.Grace), SuccessAfter: doc.SuccessAfter.length,
		SQLCommand: values(doc.SQLCommand), Format: config.Format(doc.Format.value),
	}
	b.checkProgram(doc.SQLCommand)
	if doc.PublishEvery.line != 0 {
		sink.PublishEvery = b.positive("publish_every", doc.PublishEvery.span)
	}
	var err error
	if sink.PartitionsMax, err = strconv.Atoi(doc.PartitionsMax.value); err != nil || sink.PartitionsMax < 1 {
		b.add(doc.PartitionsMax.line, "partitions_max must be a whole number above 0")
	}
	for _, entry := range doc.Metastore {
		for uri := range strings.SplitSeq(entry.value, ",") {
			address, isThrift := strings.CutPrefix(strings.TrimSpace(uri), "thrift://")
			if !isThrift || !isHostPort(address) {
				b.add(entry.line, "each metastore needs the form thrift://HOST:PORT, as in thrift://localhost:9083")
			}
			sink.Metastores = append(sink.Metastores, address)
		}
	}
	if sink.Metastores != nil && sink.SQLCommand != nil {
		b.add(doc.Line, "give metastore or sql_command, not both")
	}
	if doc.MetastoreKerberos != nil {
		sink.MetastoreKerberos = new(b.kerberos(doc.MetastoreKerberos, "hive"))
		if sink.Metastores == nil {
			b.add(doc.Line, "metastore_kerberos needs a metastore")
		}
	}
	layout := config.Int96Local
	if sink.HasCatalog() {
		layout = config.Int96Instant
	}
	if sink.Format == config.Iceberg {
		layout = config.Int64Local
	}
	b.iceberg(doc, &sink)
	sink.Timestamps = cmp.Or(config.Timestamps(doc.Timestamps.value), layout)
	return sink
}
