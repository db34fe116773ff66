package interop.jetty;

import interop.host.Endpoint;
import interop.host.Head;
import interop.host.Reply;
import interop.host.Socket;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http2.server.HTTP2CServerConnectionFactory;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.websocket.server.ServerWebSocketContainer;

/** Mounts an {@link Endpoint} in Jetty, on HTTP/1.1, h2c and WebSocket. */
public final class JettyHost extends Handler.Abstract {
  /** A connection needs one stream per session, and many may share one HTTP/2 socket. */
  private static final int MAX_H2_STREAMS = 4096;

  /** Longer than clients keep an idle socket, or a POST can meet one that is just closing. */
  private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(120);

  private static final int ACCEPT_QUEUE = 1024;

  private final Endpoint endpoint;
  private final ServerWebSocketContainer webSockets;

  /** Starts a server, and returns the port that it bound. */
  public static int start(int port, Endpoint endpoint) throws Exception {
    var server = new Server();
    var configuration = new HttpConfiguration();
    // The cache costs about 100 KiB for each HTTP/1.1 socket, and a client holds three.
    configuration.setHeaderCacheSize(0);
    var h2c = new HTTP2CServerConnectionFactory(configuration);
    h2c.setMaxConcurrentStreams(MAX_H2_STREAMS);
    var connector = new ServerConnector(server, new HttpConnectionFactory(configuration), h2c);
    connector.setHost("127.0.0.1");
    connector.setPort(port);
    connector.setAcceptQueueSize(ACCEPT_QUEUE);
    connector.setIdleTimeout(IDLE_TIMEOUT.toMillis());
    server.addConnector(connector);
    server.setHandler(new JettyHost(server, endpoint));
    server.start();
    return connector.getLocalPort();
  }

  private JettyHost(Server server, Endpoint endpoint) {
    this.endpoint = endpoint;
    webSockets = ServerWebSocketContainer.ensure(server);
    webSockets.setMaxTextMessageSize(Endpoint.MAX_MESSAGE_BYTES);
    webSockets.setMaxBinaryMessageSize(Endpoint.MAX_MESSAGE_BYTES);
    webSockets.setIdleTimeout(Duration.ZERO);
  }

  static Head headOf(Request request) {
    return new Head(
        request.getMethod(),
        request.getHttpURI().getPath(),
        request.getConnectionMetaData().getHttpVersion().toString(),
        request.getHeaders()::getValuesList);
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) {
    Head head = headOf(request);
    if (Endpoint.upgrades(head)) {
      upgrade(head, request, response, callback);
      return true;
    }
    try {
      Reply reply = endpoint.serve(head, Content.Source.asInputStream(request));
      response.setStatus(reply.status());
      reply.headers().forEach(response.getHeaders()::put);
      if (reply.events() == null) {
        response.write(true, ByteBuffer.wrap(reply.body()), callback);
      } else {
        new EventStream(request, response, callback).carry(reply.events());
      }
    } catch (IOException e) {
      callback.failed(e);
    }
    return true;
  }

  private void upgrade(Head head, Request request, Response response, Callback callback) {
    boolean upgraded =
        webSockets.upgrade(
            (asked, answer, done) -> {
              Socket socket = endpoint.accept(head);
              answer.getHeaders().put(Endpoint.CONNECTION_ID, socket.id());
              answer.setExtensions(List.of());
              return new WebSocketEndpoint(socket);
            },
            request,
            response,
            callback);
    if (!upgraded) {
      head.log(HttpStatus.BAD_REQUEST_400);
      Response.writeError(request, response, callback, HttpStatus.BAD_REQUEST_400);
    }
  }
}
