package interop.spring;

import interop.host.Endpoint;
import interop.host.Sink;
import interop.host.Socket;
import java.io.IOException;
import java.util.concurrent.CompletionStage;
import org.springframework.web.socket.CloseStatus;
import org.springframework.web.socket.TextMessage;
import org.springframework.web.socket.WebSocketSession;
import org.springframework.web.socket.handler.AbstractWebSocketHandler;

/** One WebSocket of Spring MVC. A TextWebSocketHandler would close it on a binary frame. */
final class MvcSocket extends AbstractWebSocketHandler implements Sink {
  private final Socket socket;
  private StringBuilder parts = new StringBuilder();
  private WebSocketSession session;

  MvcSocket(Socket socket) {
    this.socket = socket;
  }

  /** Tomcat would otherwise need a buffer of the largest message's size for each socket. */
  @Override
  public boolean supportsPartialMessages() {
    return true;
  }

  @Override
  public void afterConnectionEstablished(WebSocketSession opened) {
    session = opened;
    socket.output().start(this);
  }

  @Override
  protected void handleTextMessage(WebSocketSession from, TextMessage part) throws IOException {
    if (parts.length() > Endpoint.MAX_MESSAGE_BYTES) {
      return;
    }
    if (parts.append(part.getPayload()).length() > Endpoint.MAX_MESSAGE_BYTES) {
      session.close(CloseStatus.TOO_BIG_TO_PROCESS);
    } else if (part.isLast()) {
      socket.receive(parts.toString());
      parts = new StringBuilder();
    }
  }

  @Override
  public void afterConnectionClosed(WebSocketSession closed, CloseStatus status) {
    socket.end();
  }

  @Override
  public CompletionStage<?> write(byte[] bytes) {
    return Blocking.run(() -> session.sendMessage(new TextMessage(bytes)));
  }

  @Override
  public void close() {
    Blocking.run(() -> session.close(new CloseStatus(Socket.POLICY_VIOLATION, Socket.UNREAD)));
  }
}
