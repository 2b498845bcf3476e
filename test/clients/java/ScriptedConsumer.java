import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.BlockingQueue;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.slf4j.LoggerFactory;

/** A plain KafkaConsumer that obeys a script. */
public final class ScriptedConsumer implements ConsumerRebalanceListener {
    private final KafkaConsumer<byte[], byte[]> consumer;
    private boolean polling;
    private long delayMillis;

    private ScriptedConsumer(Properties settings) {
        // Small batches keep a slow consumer polling, and so committing.
        settings.putIfAbsent("max.poll.records", "5");
        consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    public static void main(String[] arguments) throws InterruptedException {
        try {
            new ScriptedConsumer(Script.settings(arguments)).run(Script.commands());
        } catch (KafkaException e) {
            LoggerFactory.getLogger(ScriptedConsumer.class).error("Stopping", e);
            System.exit(1);
        }
    }

    private void run(BlockingQueue<String[]> commands) throws InterruptedException {
        Script.done();
        while (true) {
            if (polling) {
                Thread.sleep(delayMillis * consumer.poll(Duration.ofMillis(200)).count());
            }
            String[] command = polling ? commands.poll() : commands.take();
            if (command == null) {
                continue;
            }
            if (command[0].equals("close")) {
                consumer.close();
                return;
            }
            obey(command);
            Script.done();
        }
    }

    private void obey(String[] command) {
        switch (command[0]) {
            case "subscribe" -> {
                consumer.subscribe(List.of(command[1].split(",")), this);
                polling = true;
            }
            case "delay" -> delayMillis = Long.parseLong(command[1]);
            case "block" -> polling = false;
            case "resume" -> polling = true;
            case "commit" -> commit();
            default -> throw new IllegalArgumentException(command[0]);
        }
    }

    private void commit() {
        try {
            consumer.commitSync();
        } catch (KafkaException e) {
            LoggerFactory.getLogger(ScriptedConsumer.class).error("Could not commit", e);
        }
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        Script.report("assigned", partitions);
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        Script.report("revoked", partitions);
    }
}
