package interop.host;

import com.agentclientprotocol.sdk.agent.AcpAsyncAgent;
import com.agentclientprotocol.sdk.spec.AcpAgentTransport;
import com.agentclientprotocol.sdk.spec.AcpSchema;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCMessage;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCResponse;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.Content;

/** Routes the POST, GET and DELETE requests of the Streamable HTTP transport. */
final class StreamableHttp {
  private static final Duration ABANDONED_AFTER = Duration.ofSeconds(60);
  private static final int MAX_STREAMS = 4096;

  private final Function<AcpAgentTransport, AcpAsyncAgent> agents;
  private final Map<String, Connection> connections = new ConcurrentHashMap<>();

  /** A request that gets an error status. */
  private static final class Refusal extends Exception {
    private static final long serialVersionUID = 1;
    final int status;

    Refusal(int status, String reason) {
      super(reason);
      this.status = status;
    }
  }

  StreamableHttp(Function<AcpAgentTransport, AcpAsyncAgent> agents) {
    this.agents = agents;
  }

  void serve(Exchange exchange) {
    try {
      switch (exchange.request().getMethod()) {
        case "POST" -> post(exchange);
        case "GET" -> openStream(exchange);
        case "DELETE" -> {
          connectionOf(exchange).end();
          exchange.accept();
        }
        default -> {
          exchange.response().getHeaders().put("Allow", "GET, POST, DELETE");
          throw new Refusal(HttpStatus.METHOD_NOT_ALLOWED_405, "use GET, POST or DELETE");
        }
      }
    } catch (Refusal refusal) {
      exchange.refuse(refusal.status, refusal.getMessage());
    } catch (Frames.Malformed malformed) {
      int status = malformed.batch ? HttpStatus.NOT_IMPLEMENTED_501 : HttpStatus.BAD_REQUEST_400;
      exchange.respond(status, Exchange.JSON, Frames.write(malformed.answer()));
    } catch (IOException e) {
      exchange.callback().failed(e);
    }
  }

  /** Keeps open streams alive, and frees the connections whose clients have gone. */
  void sweep() {
    for (Connection connection : connections.values()) {
      if (connection.keepAlive().compareTo(ABANDONED_AFTER) > 0) {
        connection.end();
      }
    }
  }

  private void post(Exchange exchange) throws Refusal, Frames.Malformed, IOException {
    byte[] body = body(exchange);
    if (!exchange.lists("Content-Type", Exchange.JSON)) {
      throw new Refusal(HttpStatus.UNSUPPORTED_MEDIA_TYPE_415, "send " + Exchange.JSON);
    }
    JSONRPCMessage message = Frames.read(body);
    String method = message instanceof JSONRPCRequest request ? request.method() : "";
    if (method.equals(AcpSchema.METHOD_INITIALIZE)
        && exchange.header(Host.CONNECTION_ID).isEmpty()) {
      initialize(exchange, message);
      return;
    }
    Connection connection = connectionOf(exchange);
    String session = Frames.sessionOf(message);
    if (!session.isEmpty() && !session.equals(exchange.header(Host.SESSION_ID))) {
      throw new Refusal(
          HttpStatus.BAD_REQUEST_400, Host.SESSION_ID + " must name the message's session");
    }
    String stream = method.equals(AcpSchema.METHOD_SESSION_LOAD) ? Connection.MAIN_STREAM : session;
    requireRoom(connection, stream);
    // The agent has the message before the client has the 202, so that POSTs keep their order.
    connection.receive(message, answer -> connection.send(stream, answer));
    exchange.accept();
  }

  /**
   * Reads a body even to refuse it. Jetty closes a socket with unread input, and the reset can cost
   * the client this answer or its next request.
   */
  private static byte[] body(Exchange exchange) throws Refusal, IOException {
    InputStream body = Content.Source.asInputStream(exchange.request());
    byte[] bytes = body.readNBytes(Host.MAX_MESSAGE_BYTES + 1);
    if (bytes.length > Host.MAX_MESSAGE_BYTES) {
      body.skip(Host.MAX_MESSAGE_BYTES);
      throw new Refusal(
          HttpStatus.PAYLOAD_TOO_LARGE_413, "the limit is " + Host.MAX_MESSAGE_BYTES + " bytes");
    }
    return bytes;
  }

  private void initialize(Exchange exchange, JSONRPCMessage request) {
    var connection = new Connection(agents, true);
    connection.receive(
        request,
        answer -> {
          if (answer instanceof JSONRPCResponse response && response.error() == null) {
            connections.put(connection.id, connection);
            connection.whenEnded(() -> connections.remove(connection.id));
            exchange.response().getHeaders().put(Host.CONNECTION_ID, connection.id);
          } else {
            connection.end();
          }
          exchange.respond(HttpStatus.OK_200, Exchange.JSON, Frames.write(answer));
        });
  }

  /** Any session id gets a stream, because a client opens it before it loads the session. */
  private void openStream(Exchange exchange) throws Refusal {
    if (!exchange.lists("Accept", EventStream.MEDIA_TYPE)) {
      throw new Refusal(HttpStatus.NOT_ACCEPTABLE_406, "accept " + EventStream.MEDIA_TYPE);
    }
    Connection connection = connectionOf(exchange);
    String stream = exchange.header(Host.SESSION_ID);
    requireRoom(connection, stream);
    EventStream.open(exchange, connection.outbox(stream));
  }

  private static void requireRoom(Connection connection, String stream) throws Refusal {
    if (!connection.hasRoomFor(stream, MAX_STREAMS)) {
      throw new Refusal(
          HttpStatus.TOO_MANY_REQUESTS_429, "a connection has at most " + MAX_STREAMS + " streams");
    }
  }

  private Connection connectionOf(Exchange exchange) throws Refusal {
    String id = exchange.header(Host.CONNECTION_ID);
    if (id.isEmpty()) {
      throw new Refusal(HttpStatus.BAD_REQUEST_400, Host.CONNECTION_ID + " is missing");
    }
    Connection connection = connections.get(id);
    if (connection == null) {
      throw new Refusal(HttpStatus.NOT_FOUND_404, "unknown connection");
    }
    return connection;
  }
}
