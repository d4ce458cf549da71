package shop;

import java.io.IOException;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** A web app that knows nothing of agents. It exits when its input ends. */
@SpringBootApplication
@RestController
public class Shop {
    public static void main(String[] args) throws IOException {
        ConfigurableApplicationContext context = SpringApplication.run(Shop.class, args);
        System.out.println("port " + context.getEnvironment().getProperty("local.server.port") + "\napp ready");
        System.in.readAllBytes();
        System.exit(0);
    }

    @GetMapping("/orders")
    String orders() {
        return "no orders";
    }
}
