package interop.host;

import com.agentclientprotocol.sdk.agent.AcpAsyncAgent;
import com.agentclientprotocol.sdk.spec.AcpAgentTransport;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http2.server.HTTP2CServerConnectionFactory;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.websocket.server.ServerWebSocketContainer;

/**
 * Serves an SDK agent on /acp, over Streamable HTTP (HTTP/1.1 and h2c) and WebSocket. The SDK
 * release has no server transport; this package supplies one through its public interface.
 */
public final class Host extends Handler.Abstract {
  static final String CONNECTION_ID = "Acp-Connection-Id";
  static final String SESSION_ID = "Acp-Session-Id";
  static final int MAX_MESSAGE_BYTES = 16 << 20;

  /** A connection needs one stream per session, and many may share one HTTP/2 socket. */
  private static final int MAX_H2_STREAMS = 4096;

  /** Longer than clients keep an idle socket, or a POST can meet one that is just closing. */
  private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(120);

  private static final int ACCEPT_QUEUE = 1024;
  private static final long SWEEP_SECONDS = 15;
  private static final Pattern LOCAL_ORIGIN =
      Pattern.compile("https?://(localhost|127\\.0\\.0\\.1|\\[::1])(:\\d+)?");

  private final Function<AcpAgentTransport, AcpAsyncAgent> agents;
  private final StreamableHttp http;
  private final ServerWebSocketContainer webSockets;

  /** Starts a server that makes one agent per connection, and returns the port that it bound. */
  public static int start(int port, Function<AcpAgentTransport, AcpAsyncAgent> agents)
      throws Exception {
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
    var host = new Host(server, agents);
    server.setHandler(host);
    server.start();
    Executors.newSingleThreadScheduledExecutor()
        .scheduleAtFixedRate(host.http::sweep, SWEEP_SECONDS, SWEEP_SECONDS, TimeUnit.SECONDS);
    return connector.getLocalPort();
  }

  private Host(Server server, Function<AcpAgentTransport, AcpAsyncAgent> agents) {
    this.agents = agents;
    http = new StreamableHttp(agents);
    webSockets = ServerWebSocketContainer.ensure(server);
    webSockets.setMaxTextMessageSize(MAX_MESSAGE_BYTES);
    webSockets.setMaxBinaryMessageSize(MAX_MESSAGE_BYTES);
    webSockets.setIdleTimeout(Duration.ZERO);
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) {
    var exchange = new Exchange(request, response, callback);
    String origin = exchange.header("Origin");
    if (!origin.isEmpty() && !LOCAL_ORIGIN.matcher(origin).matches()) {
      exchange.refuse(HttpStatus.FORBIDDEN_403, "foreign Origin");
    } else if (!request.getHttpURI().getPath().equals("/acp")) {
      exchange.refuse(HttpStatus.NOT_FOUND_404, "the endpoint is /acp");
    } else if (!exchange.header("Upgrade").equalsIgnoreCase("websocket")) {
      http.serve(exchange);
    } else if (!upgrade(exchange)) {
      exchange.refuse(HttpStatus.BAD_REQUEST_400, "bad WebSocket handshake");
    }
    return true;
  }

  private boolean upgrade(Exchange exchange) {
    return webSockets.upgrade(
        (request, response, callback) -> {
          var connection = new Connection(agents, false);
          response.getHeaders().put(CONNECTION_ID, connection.id);
          response.setExtensions(List.of());
          exchange.log(HttpStatus.SWITCHING_PROTOCOLS_101);
          return new WebSocketEndpoint(connection);
        },
        exchange.request(),
        exchange.response(),
        exchange.callback());
  }
}
