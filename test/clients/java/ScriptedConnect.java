import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.cli.ConnectDistributed;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.runtime.Connect;
import org.apache.kafka.connect.runtime.Herder;
import org.apache.kafka.connect.runtime.rest.entities.ConnectorInfo;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;
import org.apache.kafka.connect.util.FutureCallback;

/** A distributed Connect worker, alone in its cluster, whose one sink task obeys a script. */
public final class ScriptedConnect extends SinkConnector {
    public static void main(String[] arguments) throws Exception {
        Properties settings = Script.settings(arguments);
        settings.remove("enable.auto.commit");
        Connect<?> connect = new ConnectDistributed().startConnect(worker(settings));
        Script.drive(topic -> {
            Map<String, String> connector = new HashMap<>(
                Map.of("name", "orders-sink", "connector.class", ScriptedConnect.class.getName(), "topics", topic));
            settings.forEach((key, value) -> connector.put("consumer.override." + key, (String) value));
            FutureCallback<Herder.Created<ConnectorInfo>> created = new FutureCallback<>();
            connect.herder().putConnectorConfig("orders-sink", connector, false, created);
            created.get();
            return connect::stop;
        });
    }

    private static Map<String, String> worker(Properties settings) {
        String cluster = "workers-" + settings.get("client.id");
        Map<String, String> worker = new HashMap<>(Map.of(
            "bootstrap.servers", settings.getProperty("bootstrap.servers"),
            "group.id", cluster,
            "listeners", "http://127.0.0.1:0",
            "plugin.discovery", "service_load",
            "key.converter", "org.apache.kafka.connect.storage.StringConverter",
            "value.converter", "org.apache.kafka.connect.storage.StringConverter",
            "offset.flush.interval.ms", settings.getProperty("auto.commit.interval.ms"),
            "offset.storage.partitions", "1",
            "status.storage.partitions", "1"));
        for (String store : List.of("config", "offset", "status")) {
            worker.put(store + ".storage.topic", cluster + "-" + store);
            worker.put(store + ".storage.replication.factor", "1");
        }
        return worker;
    }

    @Override public String version() { return "1"; }
    @Override public ConfigDef config() { return new ConfigDef(); }
    @Override public Class<? extends Task> taskClass() { return Sink.class; }
    @Override public List<Map<String, String>> taskConfigs(int most) { return List.of(Map.of("topics", topics)); }
    @Override public void start(Map<String, String> settings) { topics = settings.get("topics"); }
    @Override public void stop() {}

    private String topics;

    public static final class Sink extends SinkTask {
        @Override public String version() { return "1"; }
        @Override public void start(Map<String, String> settings) {}
        @Override public void put(Collection<SinkRecord> records) { Script.handle(); }
        @Override public void stop() {}
    }
}
