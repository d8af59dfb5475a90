import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import org.apache.hadoop.hive.metastore.api.GetTableRequest;
import org.apache.hadoop.hive.metastore.api.Partition;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.thrift.TSerializer;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.protocol.TSimpleJSONProtocol;
import org.apache.thrift.transport.TSocket;

/** Hive's own Thrift client. For each line "COMMAND DATABASE TABLE", it prints the table and its partitions as JSON. */
public class Client {
  public static void main(String[] arguments) throws Exception {
    var socket = new TSocket("127.0.0.1", Integer.parseInt(arguments[0]));
    socket.open();
    var client = new ThriftHiveMetastore.Client(new TBinaryProtocol(socket));
    var json = new TSerializer(new TSimpleJSONProtocol.Factory());
    for (var input = new Scanner(System.in, StandardCharsets.UTF_8); input.hasNext(); ) {
      String command = input.next(), database = input.next(), name = input.next();
      Table table = client.get_table_req(new GetTableRequest(database, name)).getTable();
      List<Partition> partitions = client.get_partitions(database, name, (short) -1);
      if (command.equals("disown")) {
        table.getParameters().keySet().removeIf(key -> key.startsWith("accrue."));
        client.alter_table(database, name, table);
      } else if (command.equals("analyze")) {
        for (Partition partition : partitions) {
          partition.putToParameters("numRows", "1");
          partition.putToParameters("COLUMN_STATS_ACCURATE", "{\"BASIC_STATS\":\"true\"}");
        }
        client.alter_partitions(database, name, partitions);
      }
      var printed = new ArrayList<String>(List.of(json.toString(table)));
      for (Partition partition : client.get_partitions(database, name, (short) -1)) {
        printed.add(json.toString(partition));
      }
      System.out.println(printed);
    }
  }
}
