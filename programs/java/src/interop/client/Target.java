package interop.client;

import com.agentclientprotocol.sdk.client.transport.AgentParameters;
import com.agentclientprotocol.sdk.client.transport.StdioAcpClientTransport;
import com.agentclientprotocol.sdk.client.transport.WebSocketAcpClientTransport;
import com.agentclientprotocol.sdk.spec.AcpClientTransport;
import interop.Json;
import java.io.IOException;
import java.net.URI;

/** The agent to connect to: a command on stdio, or else a WebSocket URL. */
record Target(String command, URI url) {
  AcpClientTransport transport() {
    if (command == null) {
      return new WebSocketAcpClientTransport(url, Json.SDK_MAPPER);
    }
    var transport =
        new StdioAcpClientTransport(
            AgentParameters.builder("bash").args("-c", "exec " + command).build(), Json.SDK_MAPPER);
    transport.setStdErrorHandler(Target::relay);
    return transport;
  }

  /** Starts the agent without the SDK, which cannot close a child's stdin and leave it running. */
  Process spawn() throws IOException {
    Process agent = new ProcessBuilder("bash", "-c", "exec " + command).start();
    new Thread(() -> agent.errorReader().lines().forEach(Target::relay)).start();
    return agent;
  }

  private static void relay(String line) {
    System.out.println(line.startsWith("STEP ") ? line : "agent| " + line);
  }
}
