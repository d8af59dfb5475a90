import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Obeys tab-separated commands from standard input, and answers all but "send" with "ok". */
public final class Client {
  private final String broker;
  private final Topics topics;
  // Kept, so that one producer id has both committed and aborted transactions.
  private final Map<String, KafkaProducer<String, String>> producers = new HashMap<>();
  private KafkaProducer<String, String> producer;
  private volatile Exception failedSend;

  private Client(String broker) {
    this.broker = broker;
    this.topics = new Topics(broker);
  }

  public static void main(String[] arguments) throws Exception {
    Client client = new Client(arguments[0]);
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      if (line.startsWith("send\t")) {
        client.send(line.split("\t", 6));
      } else {
        client.obey(line.split("\t"));
        System.out.println("ok");
      }
    }
  }

  private void send(String[] words) {
    Integer partition = words[2].isEmpty() ? null : Integer.valueOf(words[2]);
    Long millis = words[3].isEmpty() ? null : Long.valueOf(words[3]);
    String key = words[4].isEmpty() ? null : words[4];
    producer.send(new ProducerRecord<>(words[1], partition, millis, key, words[5]), (position, error) -> {
      if (error != null) {
        failedSend = error;
      }
    });
  }

  private void obey(String[] words) throws Exception {
    switch (words[0]) {
      case "plain" -> use(words[1], false);
      case "transaction" -> {
        use(words[1], true);
        producer.beginTransaction();
      }
      case "resume" -> use(words[1], true);
      case "flush" -> producer.flush();
      case "commit" -> producer.commitTransaction();
      case "abort" -> {
        producer.flush(); // or the records would never reach the log
        producer.abortTransaction();
      }
      default -> topics.obey(words);
    }
    if (failedSend != null) {
      throw failedSend;
    }
  }

  private void use(String codec, boolean transactional) {
    producer = producers.computeIfAbsent(codec + transactional, unused -> {
      Map<String, Object> settings = new HashMap<>(Map.of("bootstrap.servers", broker, "compression.type", codec));
      if (transactional) {
        settings.put("transactional.id", UUID.randomUUID().toString());
        settings.put("transaction.timeout.ms", 600_000);
      }
      var made = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
      if (transactional) {
        made.initTransactions();
      }
      return made;
    });
  }
}
