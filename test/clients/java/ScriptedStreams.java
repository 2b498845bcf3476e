import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;

/** A stateless Streams application that obeys a script. */
public final class ScriptedStreams {
    private ScriptedStreams() {}

    public static void main(String[] arguments) throws Exception {
        Properties settings = Script.settings(arguments);
        settings.put("application.id", settings.remove("group.id"));
        settings.put("commit.interval.ms", settings.remove("auto.commit.interval.ms"));
        settings.remove("enable.auto.commit");
        settings.remove("partition.assignment.strategy");
        Script.drive(topic -> {
            StreamsBuilder builder = new StreamsBuilder();
            builder.stream(topic, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray())).foreach((key, value) -> Script.handle());
            KafkaStreams streams = new KafkaStreams(builder.build(), settings);
            streams.start();
            // By default Streams keeps its place in the group when it closes.
            return () -> streams.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
        });
    }
}
