import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Obeys tab-separated commands from standard input, and answers all but "send" with "ok". */
public final class Client {
  private final String broker;
  // Kept, so that one producer id has both committed and aborted transactions.
  private final Map<String, KafkaProducer<String, String>> producers = new HashMap<>();
  private KafkaProducer<String, String> producer;
  private volatile Exception failedSend;

  private Client(String broker) {
    this.broker = broker;
  }

  public static void main(String[] arguments) throws Exception {
    Client client = new Client(arguments[0]);
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      String[] words = line.split("\t", 4);
      if (words[0].equals("send")) {
        client.send(words[1], words[2].isEmpty() ? null : words[2], words[3]);
      } else {
        client.obey(words);
        System.out.println("ok");
      }
    }
  }

  private void send(String topic, String key, String value) {
    producer.send(new ProducerRecord<>(topic, key, value), (position, error) -> {
      if (error != null) {
        failedSend = error;
      }
    });
  }

  private void obey(String[] words) throws Exception {
    switch (words[0]) {
      case "topic" -> createTopic(words[1], Integer.parseInt(words[2]));
      case "plain" -> use(words[1], false);
      case "transaction" -> {
        use(words[1], true);
        producer.beginTransaction();
      }
      case "flush" -> producer.flush();
      case "commit" -> producer.commitTransaction();
      case "abort" -> {
        producer.flush(); // or the records would never reach the log
        producer.abortTransaction();
      }
      default -> throw new IllegalArgumentException("unknown command " + words[0]);
    }
    if (failedSend != null) {
      throw failedSend;
    }
  }

  private void createTopic(String name, int partitions) throws InterruptedException, ExecutionException {
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", broker))) {
      admin.createTopics(List.of(new NewTopic(name, partitions, (short) 1))).all().get();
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
