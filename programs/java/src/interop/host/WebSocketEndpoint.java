package interop.host;

import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCMessage;
import java.nio.charset.StandardCharsets;
import org.eclipse.jetty.websocket.api.Callback;
import org.eclipse.jetty.websocket.api.Session;
import org.eclipse.jetty.websocket.api.StatusCode;

/** One WebSocket, which carries one message per text frame. Jetty needs the class to be public. */
public final class WebSocketEndpoint implements Session.Listener.AutoDemanding {
  private final Connection connection;

  WebSocketEndpoint(Connection connection) {
    this.connection = connection;
  }

  @Override
  public void onWebSocketOpen(Session socket) {
    connection
        .outbox(Connection.MAIN_STREAM)
        .attach(
            new Outbox.Reader() {
              @Override
              public void write(byte[] frame, org.eclipse.jetty.util.Callback done) {
                socket.sendText(
                    new String(frame, StandardCharsets.UTF_8),
                    Callback.from(done::succeeded, done::failed));
              }

              @Override
              public void close() {
                socket.close(
                    StatusCode.POLICY_VIOLATION, "the client does not read", Callback.NOOP);
              }
            });
  }

  @Override
  public void onWebSocketText(String frame) {
    try {
      connection.receive(Frames.read(frame.getBytes(StandardCharsets.UTF_8)), this::send);
    } catch (Frames.Malformed malformed) {
      send(malformed.answer());
    }
  }

  private void send(JSONRPCMessage message) {
    connection.send(Connection.MAIN_STREAM, message);
  }

  @Override
  public void onWebSocketClose(int status, String reason, Callback done) {
    // The reply to the client's close frame goes first, so that it has the client's status.
    done.succeed();
    connection.end();
  }

  @Override
  public void onWebSocketError(Throwable cause) {
    // Jetty closes the socket with the status that fits, and then reports the close.
  }
}
