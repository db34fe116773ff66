package interop.quarkus;

import interop.framework.Launch;
import io.quarkus.runtime.Quarkus;
import io.quarkus.runtime.QuarkusApplication;
import io.quarkus.runtime.annotations.QuarkusMain;
import org.eclipse.microprofile.config.ConfigProvider;

/** A Quarkus application, with or without its server. */
@QuarkusMain
public class Application implements QuarkusApplication {
  private static final String PORT = "quarkus.http.port";

  public static void main(String[] args) {
    var port = new Launch(args).port;
    System.setProperty("quarkus.http.host-enabled", String.valueOf(port.isPresent()));
    port.ifPresent(number -> System.setProperty(PORT, String.valueOf(number)));
    Quarkus.run(Application.class, args);
  }

  @Override
  public int run(String... args) throws Exception {
    var launch = new Launch(args);
    if (launch.port.isEmpty()) {
      launch.runWithoutServer();
    } else {
      System.out.println("READY " + ConfigProvider.getConfig().getValue(PORT, String.class));
      Quarkus.waitForExit();
    }
    return 0;
  }
}
