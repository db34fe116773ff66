package interop.micronaut;

import interop.host.Endpoint;
import interop.host.Sink;
import interop.host.Socket;
import io.micronaut.http.HttpRequest;
import io.micronaut.http.MediaType;
import io.micronaut.http.server.netty.NettyHttpRequest;
import io.micronaut.websocket.CloseReason;
import io.micronaut.websocket.WebSocketSession;
import io.micronaut.websocket.annotation.OnClose;
import io.micronaut.websocket.annotation.OnMessage;
import io.micronaut.websocket.annotation.OnOpen;
import io.micronaut.websocket.annotation.ServerWebSocket;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.websocketx.BinaryWebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketFrameAggregator;
import io.netty.handler.codec.http.websocketx.WebSocketFrameDecoder;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletionStage;

/** The WebSockets of the endpoint. */
@ServerWebSocket(Endpoint.PATH)
public class AcpSocket {
  private record SessionSink(WebSocketSession session) implements Sink {
    @Override
    public CompletionStage<?> write(byte[] bytes) {
      return session.sendAsync(
          new String(bytes, StandardCharsets.UTF_8), MediaType.TEXT_PLAIN_TYPE);
    }

    @Override
    public void close() {
      session.close(new CloseReason(Socket.POLICY_VIOLATION, Socket.UNREAD));
    }
  }

  @OnOpen
  void open(WebSocketSession session, HttpRequest<?> request) {
    Socket socket = request.getAttribute(AcpFilter.SOCKET, Socket.class).orElseThrow();
    session.put(AcpFilter.SOCKET, socket);
    dropBinaryMessages((NettyHttpRequest<?>) request);
    socket.output().start(new SessionSink(session));
  }

  /** Micronaut would hand them to {@link #receive} as text. */
  private static void dropBinaryMessages(NettyHttpRequest<?> request) {
    var pipeline = request.getChannelHandlerContext().pipeline();
    String decoder = pipeline.context(WebSocketFrameDecoder.class).name();
    pipeline.addAfter(decoder, "whole", new WebSocketFrameAggregator(Endpoint.MAX_MESSAGE_BYTES));
    pipeline.addAfter(
        "whole",
        "text-only",
        new SimpleChannelInboundHandler<BinaryWebSocketFrame>() {
          @Override
          protected void channelRead0(ChannelHandlerContext context, BinaryWebSocketFrame frame) {}
        });
  }

  @OnMessage(maxPayloadLength = Endpoint.MAX_MESSAGE_BYTES)
  void receive(String text, WebSocketSession session) {
    socketOf(session).receiveLater(text);
  }

  @OnClose
  void close(WebSocketSession session) {
    // Micronaut itself answers no close frame, and only drops the socket.
    session.close(CloseReason.NORMAL);
    socketOf(session).end();
  }

  private static Socket socketOf(WebSocketSession session) {
    return session.get(AcpFilter.SOCKET, Socket.class).orElseThrow();
  }
}
