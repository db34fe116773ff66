package interop.micronaut;

import interop.framework.Launch;
import interop.host.Endpoint;
import io.micronaut.context.ApplicationContext;
import io.micronaut.context.annotation.Bean;
import io.micronaut.context.annotation.Factory;
import io.micronaut.runtime.Micronaut;
import io.micronaut.runtime.server.EmbeddedServer;
import jakarta.inject.Singleton;
import java.util.Map;

/** A Micronaut application, with or without its server. */
@Factory
public class Application {
  public static void main(String[] args) throws Exception {
    var launch = new Launch(args);
    if (launch.port.isEmpty()) {
      ApplicationContext.builder().banner(false).start();
      launch.runWithoutServer();
    } else {
      Map<String, Object> port = Map.of("micronaut.server.port", launch.port.getAsInt());
      var context = Micronaut.build(new String[0]).banner(false).properties(port).start();
      System.out.println("READY " + context.getBean(EmbeddedServer.class).getPort());
    }
  }

  @Singleton
  @Bean(preDestroy = "close")
  Endpoint endpoint() {
    return Launch.endpoint();
  }
}
