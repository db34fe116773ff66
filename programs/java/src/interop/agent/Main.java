package interop.agent;

import interop.Flags;
import interop.host.Endpoint;
import interop.jetty.JettyHost;
import interop.jetty.SdkHost;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.UnaryOperator;

/** The agent program: on the SDK's own transports, or in our Jetty host if it has no server. */
public final class Main {
  private static final String USAGE =
      "agent.sh --transport stdio | --transport http|ws --port PORT";

  private Main() {}

  public static void main(String[] args) throws Exception {
    OptionalInt port = new Flags(USAGE, Set.of("--transport", "--port"), args).port();
    var agents = new Agents(UnaryOperator.identity());
    if (port.isEmpty()) {
      agents.serveStdio();
    } else if (SdkHost.exists()) {
      System.out.println("READY " + SdkHost.start(port.getAsInt(), agents::build));
    } else {
      System.out.println("READY " + JettyHost.start(port.getAsInt(), new Endpoint(agents::start)));
    }
  }
}
