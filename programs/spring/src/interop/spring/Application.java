package interop.spring;

import interop.framework.Launch;
import interop.host.Endpoint;
import java.util.Locale;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.reactor.netty.NettyReactiveWebServerFactory;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.ContextClosedEvent;

/** A Spring Boot application, on MVC, on WebFlux or with no server. */
@SpringBootApplication(proxyBeanMethods = false)
public class Application {
  public static void main(String[] args) throws Exception {
    var launch = new Launch(args);
    var application = new SpringApplicationBuilder(Application.class);
    if (launch.port.isEmpty()) {
      application.web(WebApplicationType.NONE).run();
      launch.runWithoutServer();
    } else {
      application.web(WebApplicationType.valueOf(launch.web.toUpperCase(Locale.ROOT)));
      var context = application.run("--server.port=" + launch.port.getAsInt());
      System.out.println("READY " + context.getEnvironment().getProperty("local.server.port"));
    }
  }

  @Bean
  Endpoint endpoint() {
    return Launch.endpoint();
  }

  /** The server's graceful shutdown would wait 30 s for open event streams. */
  @Bean
  ApplicationListener<ContextClosedEvent> endStreams(Endpoint endpoint) {
    return event -> endpoint.close();
  }

  /** With both on the class path, Spring would run WebFlux on Tomcat. */
  @Bean
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
  NettyReactiveWebServerFactory netty() {
    return new NettyReactiveWebServerFactory();
  }
}
