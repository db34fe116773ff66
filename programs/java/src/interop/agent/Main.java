package interop.agent;

import com.agentclientprotocol.sdk.agent.transport.StdioAcpAgentTransport;
import com.agentclientprotocol.sdk.spec.AcpAgentTransport;
import interop.Flags;
import interop.Json;
import interop.Workarounds;
import interop.host.Host;
import java.util.Set;

/** The agent program: the SDK's agent on its own stdio transport, or behind the Jetty host. */
public final class Main {
  private static final String USAGE =
      "agent.sh --transport stdio | --transport http|ws --port PORT";

  private Main() {}

  public static void main(String[] args) throws Exception {
    var flags = new Flags(USAGE, Set.of("--transport", "--port"), args);
    var sessions = new Sessions();
    if (flags.get("--transport", "stdio|http|ws").equals("stdio")) {
      AcpAgentTransport transport = new StdioAcpAgentTransport(Json.SDK_MAPPER);
      if (Workarounds.worksAround("single-writer")) {
        transport = new SingleWriter(transport);
      } else {
        Workarounds.pauseNextSender();
      }
      CatalogueAgent.start(sessions, transport).awaitTermination().block();
      // The SDK may still be between a message and its newline, which it writes under this lock.
      synchronized (System.out) {
        System.exit(0);
      }
    }
    int port = Integer.parseInt(flags.get("--port", "\\d{1,5}"));
    flags.require(port <= 65535, "--port cannot be " + port);
    System.out.println(
        "READY " + Host.start(port, transport -> CatalogueAgent.start(sessions, transport)));
  }
}
