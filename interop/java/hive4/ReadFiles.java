import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.Properties;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat;
import org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe;
import org.apache.hadoop.hive.serde2.ColumnProjectionUtils;
import org.apache.hadoop.hive.serde2.objectinspector.PrimitiveObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.StructField;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorUtils;
import org.apache.hadoop.io.ArrayWritable;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.Reporter;

/** ReadFiles NAMES TYPES FILE... prints rows as Hive's Parquet input format and SerDe see them, in hexadecimal. */
public final class ReadFiles {
  private ReadFiles() {}

  public static void main(String[] arguments) throws Exception {
    Properties table = new Properties();
    table.setProperty("columns", arguments[0]);
    table.setProperty("columns.types", arguments[1]);
    JobConf job = new JobConf();
    table.stringPropertyNames().forEach(name -> job.set(name, table.getProperty(name)));
    ParquetHiveSerDe serde = new ParquetHiveSerDe();
    serde.initialize(job, table, null);
    var inspector = (StructObjectInspector) serde.getObjectInspector();
    int columns = inspector.getAllStructFieldRefs().size();
    ColumnProjectionUtils.appendReadColumns(job, IntStream.range(0, columns).boxed().toList());

    for (int i = 2; i < arguments.length; i++) {
      Path file = new Path(arguments[i]);
      var whole = new FileSplit(file, 0, file.getFileSystem(job).getFileStatus(file).getLen(), new String[0]);
      try (var reader = new MapredParquetInputFormat().getRecordReader(whole, job, Reporter.NULL)) {
        for (ArrayWritable row = reader.createValue(); reader.next(reader.createKey(), row); ) {
          System.out.println(spell(serde.deserialize(row), inspector));
        }
      }
    }
  }

  private static String spell(Object row, StructObjectInspector inspector) {
    StringJoiner line = new StringJoiner(",").add("row-of-query-0");
    for (StructField field : inspector.getAllStructFieldRefs()) {
      var type = (PrimitiveObjectInspector) field.getFieldObjectInspector();
      String text = PrimitiveObjectInspectorUtils.getString(inspector.getStructFieldData(row, field), type);
      line.add(text == null ? "-" : HexFormat.of().formatHex(text.getBytes(StandardCharsets.UTF_8)));
    }
    return line.toString();
  }
}
