import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Collection;
import java.util.Properties;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.kafka.common.TopicPartition;

/** The Java side of the line protocol that package clients describes. */
public final class Script {
    private Script() {}

    public static Properties settings(String[] arguments) {
        Properties settings = new Properties();
        for (String argument : arguments) {
            String[] pair = argument.split("=", 2);
            settings.put(pair[0], pair[1]);
        }
        settings.computeIfPresent("partition.assignment.strategy", (key, name) -> switch ((String) name) {
            case "range" -> "org.apache.kafka.clients.consumer.RangeAssignor";
            case "cooperative-sticky" -> "org.apache.kafka.clients.consumer.CooperativeStickyAssignor";
            default -> name;
        });
        return settings;
    }

    /** Returns the commands as they arrive, each split into its verb and argument. */
    public static BlockingQueue<String[]> commands() {
        BlockingQueue<String[]> commands = new LinkedBlockingQueue<>();
        Thread reader = new Thread(() -> {
            new BufferedReader(new InputStreamReader(System.in)).lines().forEach(line -> commands.add(line.split(" ", 2)));
            commands.add(new String[] {"close"});
        });
        reader.setDaemon(true);
        reader.start();
        return commands;
    }

    public static void done() {
        System.out.println("done");
    }

    public static void report(String change, Collection<TopicPartition> partitions) {
        StringBuilder line = new StringBuilder(change).append(' ').append(System.currentTimeMillis());
        partitions.forEach(p -> line.append(' ').append(p.topic()).append(':').append(p.partition()));
        System.out.println(line);
    }
}
