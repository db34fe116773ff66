package interop.host;

import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCMessage;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;

/** The connection of one WebSocket, which carries one message per text frame. */
public final class Socket {
  /** The code and reason with which a {@link Sink} closes a WebSocket that is still open. */
  public static final short POLICY_VIOLATION = 1008;

  public static final String UNREAD = "the client does not read";

  private final Connection connection;
  private final Outbox.Reader output;
  private CompletableFuture<Void> received = CompletableFuture.completedFuture(null);

  Socket(Connection connection) {
    this.connection = connection;
    output =
        connection.outbox(Connection.MAIN_STREAM).attach(UnaryOperator.identity()).orElseThrow();
  }

  public String id() {
    return connection.id;
  }

  public Outbox.Reader output() {
    return output;
  }

  /** Gives the agent a message. It blocks. */
  public void receive(String text) {
    try {
      connection.receive(Frames.read(text.getBytes(StandardCharsets.UTF_8)), this::send);
    } catch (Frames.Malformed malformed) {
      send(malformed.answer());
    }
  }

  /** For an event loop: gives the agent a message on another thread, after the earlier ones. */
  public synchronized CompletableFuture<Void> receiveLater(String text) {
    received = received.thenRunAsync(() -> receive(text), Endpoint.WORKERS);
    return received.copy();
  }

  private void send(JSONRPCMessage message) {
    connection.send(Connection.MAIN_STREAM, message);
  }

  public void end() {
    connection.end();
  }
}
