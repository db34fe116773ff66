package interop.client;

import com.agentclientprotocol.sdk.client.transport.AgentParameters;
import com.agentclientprotocol.sdk.client.transport.StdioAcpClientTransport;
import com.agentclientprotocol.sdk.client.transport.WebSocketAcpClientTransport;
import com.agentclientprotocol.sdk.json.AcpJsonMapper;
import com.agentclientprotocol.sdk.spec.AcpClientTransport;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCMessage;
import interop.Json;
import interop.Workarounds;
import java.io.IOException;
import java.net.URI;
import java.util.function.Supplier;
import reactor.core.publisher.Mono;

/** The agent to connect to: a command on stdio, or else a URL. */
record Target(String command, URI url) {
  private static final String SDK_HTTP =
      "com.agentclientprotocol.sdk.client.transport.StreamableHttpAcpClientTransport";

  AcpClientTransport transport() {
    if (command == null && url.getScheme().startsWith("http")) {
      return overHttp();
    }
    if (command == null) {
      return new WebSocketAcpClientTransport(url, Json.SDK_MAPPER) {
        @Override
        public Mono<Void> sendMessage(JSONRPCMessage message) {
          return inTurn(this, () -> super.sendMessage(message));
        }
      };
    }
    var transport =
        new StdioAcpClientTransport(
            AgentParameters.builder("bash").args("-c", "exec " + command).build(),
            Json.SDK_MAPPER) {
          @Override
          public Mono<Void> sendMessage(JSONRPCMessage message) {
            return inTurn(this, () -> super.sendMessage(message));
          }
        };
    transport.setStdErrorHandler(Target::relay);
    return transport;
  }

  /** The SDK's own HTTP transport if this version has one, and otherwise ours. */
  private AcpClientTransport overHttp() {
    try {
      return Class.forName(SDK_HTTP)
          .asSubclass(AcpClientTransport.class)
          .getConstructor(URI.class, AcpJsonMapper.class)
          .newInstance(url, Json.SDK_MAPPER);
    } catch (ClassNotFoundException absent) {
      return new HttpTransport(url);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("cannot make a " + SDK_HTTP, e);
    }
  }

  /**
   * Sends one message at a time. The SDK waits only 100 ms for another thread's send, and then
   * drops the message. On a busy machine a thread can be put aside for longer.
   */
  private static Mono<Void> inTurn(Object transport, Supplier<Mono<Void>> send) {
    if (!Workarounds.worksAround("single-writer")) {
      return send.get();
    }
    return Mono.fromRunnable(
        () -> {
          synchronized (transport) {
            send.get().block();
          }
        });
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
