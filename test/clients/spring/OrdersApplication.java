import java.util.Properties;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.kafka.annotation.KafkaListener;

/** A Spring Boot application with one listener, and Boot's own logging and commits. */
@SpringBootConfiguration
@EnableAutoConfiguration
public class OrdersApplication {
    @KafkaListener(topics = "${topic}")
    public void handle(String order) {
        Script.handle();
    }

    public static void main(String[] arguments) throws Exception {
        System.setOut(System.err);
        Properties settings = Script.settings(arguments);
        settings.remove("enable.auto.commit");
        Properties boot = new Properties();
        boot.put("spring.application.name", "orders");
        boot.put("spring.kafka.bootstrap-servers", settings.remove("bootstrap.servers"));
        settings.forEach((key, value) -> boot.put("spring.kafka.consumer.properties." + key, value));
        Script.drive(topic -> new SpringApplicationBuilder(OrdersApplication.class).properties(boot).run("--topic=" + topic));
    }
}
