package interop.jetty;

import interop.host.Sink;
import interop.host.Socket;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletionStage;
import org.eclipse.jetty.websocket.api.Callback;
import org.eclipse.jetty.websocket.api.Session;

/** One WebSocket. Jetty needs the class to be public. */
public final class WebSocketEndpoint implements Session.Listener.AutoDemanding, Sink {
  private final Socket socket;
  private Session session;

  WebSocketEndpoint(Socket socket) {
    this.socket = socket;
  }

  @Override
  public void onWebSocketOpen(Session opened) {
    session = opened;
    socket.output().start(this);
  }

  @Override
  public void onWebSocketText(String text) {
    socket.receive(text);
  }

  @Override
  public void onWebSocketClose(int status, String reason, Callback done) {
    // The reply to the client's close frame goes first, so that it has the client's status.
    done.succeed();
    socket.end();
  }

  @Override
  public void onWebSocketError(Throwable cause) {
    // Jetty closes the socket with the status that fits, and then reports the close.
  }

  @Override
  public CompletionStage<?> write(byte[] bytes) {
    return Callback.Completable.with(
        done -> session.sendText(new String(bytes, StandardCharsets.UTF_8), done));
  }

  @Override
  public void close() {
    session.close(Socket.POLICY_VIOLATION, Socket.UNREAD, Callback.NOOP);
  }
}
