import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;

/**
 * Usage: Member KIND BOOTSTRAP NAME RECORDS STATE_DIR. Reads that many records of the topic NAME
 * for the group NAME, prints "resting" and reads no more, but stays alive.
 */
public final class Member {
    private static final Duration POLL = Duration.ofMillis(100);

    public static void main(String[] args) throws InterruptedException {
        String name = args[2];
        int records = Integer.parseInt(args[3]);
        Map<String, Object> config = new HashMap<>(Map.of("bootstrap.servers", args[1], "client.id", name));
        switch (args[0]) {
            case "manual" -> manual(consumerConfig(config, name), name, records);
            case "share" -> share(consumerConfig(config, name), name, records);
            case "streams" -> streams(config, name, records, args[4]);
            default -> throw new IllegalArgumentException(args[0]);
        }
        System.out.println("resting");
        Thread.currentThread().join();
    }

    private static Map<String, Object> consumerConfig(Map<String, Object> config, String group) {
        config.put("group.id", group);
        config.put("key.deserializer", ByteArrayDeserializer.class);
        config.put("value.deserializer", ByteArrayDeserializer.class);
        return config;
    }

    /** Takes partition 0 without joining the group, and commits, as Flink does. */
    private static void manual(Map<String, Object> config, String topic, int records) {
        config.put("auto.offset.reset", "earliest");
        var consumer = new KafkaConsumer<byte[], byte[]>(config);
        consumer.assign(List.of(new TopicPartition(topic, 0)));
        while (records > 0) {
            records -= consumer.poll(POLL).count();
        }
        consumer.commitSync();
    }

    private static void share(Map<String, Object> config, String topic, int records) {
        var consumer = new KafkaShareConsumer<byte[], byte[]>(config);
        consumer.subscribe(List.of(topic));
        while (records > 0) {
            records -= consumer.poll(POLL).count();
        }
        consumer.commitSync();
    }

    private static void streams(Map<String, Object> config, String name, int records, String stateDir)
            throws InterruptedException {
        var properties = new Properties();
        properties.putAll(config);
        properties.putAll(Map.of(
                "application.id", name, "group.protocol", "streams", "commit.interval.ms", 100, "state.dir", stateDir));
        var builder = new StreamsBuilder();
        var streams = new AtomicReference<KafkaStreams>();
        var left = new CountDownLatch(records);
        builder.stream(name, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray())).foreach((key, value) -> {
            // Paused from the stream thread, which therefore cannot take one more record.
            if (left.getCount() == 1) {
                streams.get().pause();
            }
            left.countDown();
        });
        streams.set(new KafkaStreams(builder.build(), properties));
        streams.get().start();
        left.await();
    }
}
