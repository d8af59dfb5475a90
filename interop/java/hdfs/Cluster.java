import java.io.BufferedReader;
import java.io.File;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Properties;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.server.namenode.ha.HATestUtil;
import org.apache.hadoop.minikdc.MiniKdc;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.kerby.KOptions;
import org.apache.kerby.kerberos.kerb.client.KrbClient;
import org.apache.kerby.kerberos.kerb.client.KrbOption;

/**
 * Cluster FOLDER PROTECTION runs two NameNodes and a DataNode, and writes a client's settings to FOLDER. Unless PROTECTION is
 * "none", it is behind Kerberos. It obeys tab-separated commands on standard input, and answers "ok" to each.
 */
public final class Cluster {
  private static final String NAMESERVICE = "lake";

  private final File folder;
  private final Configuration settings = new Configuration();
  private MiniDFSCluster cluster;
  private FileSystem files;
  private int active;

  private Cluster(File folder) {
    this.folder = folder;
  }

  public static void main(String[] arguments) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err);
    try {
      Cluster cluster = new Cluster(new File(arguments[0]));
      if (!arguments[1].equals("none")) {
        cluster.secure(arguments[1]);
      }
      cluster.start();
      replies.println("ok");
      BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line; (line = commands.readLine()) != null; replies.println("ok")) {
        cluster.obey(line.split("\t"));
      }
    } catch (Exception | LinkageError failure) {
      failure.printStackTrace();
    }
    Runtime.getRuntime().halt(0);
  }

  private void secure(String protection) throws Exception {
    Properties kdcSettings = MiniKdc.createConf();
    kdcSettings.setProperty(MiniKdc.KDC_BIND_ADDRESS, "127.0.0.1");
    kdcSettings.setProperty(MiniKdc.MIN_TICKET_LIFETIME, "1");
    MiniKdc kdc = new MiniKdc(kdcSettings, new File(folder, "kdc"));
    kdc.start();
    java.nio.file.Files.copy(kdc.getKrb5conf().toPath(), new File(folder, "krb5.conf").toPath());
    File keytab = new File(folder, "hdfs.keytab");
    kdc.createPrincipal(keytab, "hdfs/localhost", "HTTP/localhost");
    kdc.createPrincipal(new File(folder, "accrue.keytab"), "accrue");

    settings.set("hadoop.security.authentication", "kerberos");
    for (String role : Set.of("namenode", "datanode")) {
      settings.set("dfs." + role + ".kerberos.principal", "hdfs/localhost@" + kdc.getRealm());
      settings.set("dfs." + role + ".keytab.file", keytab.getPath());
    }
    settings.set("dfs.web.authentication.kerberos.principal", "HTTP/localhost@" + kdc.getRealm());
    settings.setBoolean("dfs.block.access.token.enable", true);
    settings.set("hadoop.rpc.protection", protection);
    settings.set("dfs.data.transfer.protection", protection);
    settings.setBoolean("ignore.secure.ports.for.testing", true); // the web pages, which nothing reads, need no TLS
    UserGroupInformation.setConfiguration(settings);
  }

  private void start() throws Exception {
    settings.setLong("dfs.blocksize", 1 << 20); // so that a small file has several blocks
    settings.setInt("dfs.heartbeat.interval", 1);
    MiniDFSNNTopology topology = new MiniDFSNNTopology().addNameservice(new MiniDFSNNTopology.NSConf(NAMESERVICE)
        .addNN(new MiniDFSNNTopology.NNConf("first")).addNN(new MiniDFSNNTopology.NNConf("second")));
    cluster = new MiniDFSCluster.Builder(settings, new File(folder, "data")).nnTopology(topology).numDataNodes(1).build();
    cluster.transitionToActive(active);

    Configuration client = new Configuration(settings);
    HATestUtil.setFailoverConfigurations(cluster, client, NAMESERVICE);
    files = FileSystem.get(client);
    files.setPermission(new Path("/"), new FsPermission("777"));
    try (OutputStream out = new FileOutputStream(new File(folder, "core-site.xml"))) {
      client.writeXml(out);
    }
  }

  private void logIn(int seconds) throws Exception {
    KrbClient client = new KrbClient(folder);
    client.init();
    KOptions options = new KOptions();
    options.add(KrbOption.CLIENT_PRINCIPAL, "accrue@EXAMPLE.COM");
    options.add(KrbOption.USE_KEYTAB, true);
    options.add(KrbOption.KEYTAB_FILE, new File(folder, "accrue.keytab"));
    options.add(KrbOption.LIFE_TIME, seconds);
    client.storeTicket(client.requestTgt(options), new File(folder, "tickets"));
  }

  private void obey(String[] words) throws Exception {
    switch (words[0]) {
      case "failover" -> {
        cluster.shutdownNameNode(active);
        cluster.transitionToActive(1 - active);
        cluster.restartNameNode(active, false);
        active = 1 - active;
      }
      case "stop" -> cluster.shutdownNameNodes();
      case "start" -> {
        cluster.restartNameNode(0, false);
        cluster.restartNameNode(1, false);
        cluster.transitionToActive(active);
        cluster.waitActive();
      }
      case "upload" -> files.copyFromLocalFile(new Path(new File(words[1]).toURI()), new Path(words[2]));
      case "download" -> files.copyToLocalFile(false, new Path(words[1]), new Path(new File(words[2]).toURI()), true);
      case "kinit" -> logIn(Integer.parseInt(words[1]));
      case "hold" -> { // leaves a file open, as Flume and Flink do
        FSDataOutputStream out = files.create(new Path(words[1]));
        for (int i = 2; i < words.length; i++) {
          if (words[i].equals("FLUSH")) {
            out.hflush();
          } else {
            out.writeBytes(words[i]);
          }
        }
      }
      default -> throw new IllegalArgumentException(words[0]);
    }
  }
}
