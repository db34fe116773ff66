package interop.host;

import com.agentclientprotocol.sdk.agent.AcpAsyncAgent;
import com.agentclientprotocol.sdk.spec.AcpAgentTransport;
import com.agentclientprotocol.sdk.spec.AcpSchema;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCMessage;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCResponse;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Routes the POST, GET and DELETE requests of the Streamable HTTP transport. */
final class StreamableHttp {
  private static final Duration ABANDONED_AFTER = Duration.ofSeconds(60);
  private static final int MAX_STREAMS = 4096;

  private static final byte[] COMMENT = ": keep-alive\n\n".getBytes(StandardCharsets.UTF_8);
  private static final byte[] BEFORE = "data: ".getBytes(StandardCharsets.UTF_8);
  private static final byte[] AFTER = "\n\n".getBytes(StandardCharsets.UTF_8);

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

  Reply serve(Head head, InputStream body) throws IOException {
    try {
      return switch (head.method()) {
        case "POST" -> post(head, read(body));
        case "GET" -> openStream(head);
        case "DELETE" -> {
          connectionOf(head).end();
          yield Reply.ACCEPTED;
        }
        default -> Reply.refusal(405, "use GET, POST or DELETE").with("Allow", "GET, POST, DELETE");
      };
    } catch (Refusal refusal) {
      return Reply.refusal(refusal.status, refusal.getMessage());
    } catch (Frames.Malformed malformed) {
      return Reply.of(malformed.batch ? 501 : 400, Reply.JSON, Frames.write(malformed.answer()));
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

  void endAll() {
    connections.values().forEach(Connection::end);
  }

  private Reply post(Head head, byte[] body) throws Refusal, Frames.Malformed {
    if (!head.lists("Content-Type", Reply.JSON)) {
      throw new Refusal(415, "send " + Reply.JSON);
    }
    JSONRPCMessage message = Frames.read(body);
    String method = message instanceof JSONRPCRequest request ? request.method() : "";
    if (method.equals(AcpSchema.METHOD_INITIALIZE)
        && head.header(Endpoint.CONNECTION_ID).isEmpty()) {
      return initialize(message);
    }
    Connection connection = connectionOf(head);
    String session = Frames.sessionOf(message);
    if (!session.isEmpty() && !session.equals(head.header(Endpoint.SESSION_ID))) {
      throw new Refusal(400, Endpoint.SESSION_ID + " must name the message's session");
    }
    String stream = method.equals(AcpSchema.METHOD_SESSION_LOAD) ? Connection.MAIN_STREAM : session;
    requireRoom(connection, stream);
    // The agent has the message before the client has the 202, so that POSTs keep their order.
    connection.receive(message, answer -> connection.send(stream, answer));
    return Reply.ACCEPTED;
  }

  /**
   * Reads a body even to refuse it. A server closes a socket with unread input, and the reset can
   * cost the client this answer or its next request.
   */
  private static byte[] read(InputStream body) throws Refusal, IOException {
    byte[] bytes = body.readNBytes(Endpoint.MAX_MESSAGE_BYTES + 1);
    if (bytes.length > Endpoint.MAX_MESSAGE_BYTES) {
      body.skip(Endpoint.MAX_MESSAGE_BYTES);
      throw new Refusal(413, "the limit is " + Endpoint.MAX_MESSAGE_BYTES + " bytes");
    }
    return bytes;
  }

  private Reply initialize(JSONRPCMessage request) {
    var connection = new Connection(agents, true);
    var answered = new CompletableFuture<JSONRPCMessage>();
    connection.receive(request, answered::complete);
    JSONRPCMessage answer = answered.join();
    Reply reply = Reply.of(200, Reply.JSON, Frames.write(answer));
    if (answer instanceof JSONRPCResponse response && response.error() == null) {
      connections.put(connection.id, connection);
      connection.whenEnded(() -> connections.remove(connection.id));
      return reply.with(Endpoint.CONNECTION_ID, connection.id);
    }
    connection.end();
    return reply;
  }

  /** Any session id gets a stream, because a client opens it before it loads the session. */
  private Reply openStream(Head head) throws Refusal {
    if (!head.lists("Accept", Reply.EVENT_STREAM)) {
      throw new Refusal(406, "accept " + Reply.EVENT_STREAM);
    }
    Connection connection = connectionOf(head);
    String stream = head.header(Endpoint.SESSION_ID);
    requireRoom(connection, stream);
    Outbox outbox = connection.outbox(stream);
    var reader = outbox.attach(StreamableHttp::event);
    // A new reader's first write sends the headers. Some servers notice only by a write that the
    // earlier reader has gone.
    outbox.keepAlive();
    return Reply.stream(reader.orElseThrow(() -> new Refusal(409, "this stream is open already")));
  }

  private static byte[] event(byte[] frame) {
    if (frame.length == 0) {
      return COMMENT;
    }
    var event = ByteBuffer.allocate(BEFORE.length + frame.length + AFTER.length);
    return event.put(BEFORE).put(frame).put(AFTER).array();
  }

  private static void requireRoom(Connection connection, String stream) throws Refusal {
    if (!connection.hasRoomFor(stream, MAX_STREAMS)) {
      throw new Refusal(429, "a connection has at most " + MAX_STREAMS + " streams");
    }
  }

  private Connection connectionOf(Head head) throws Refusal {
    String id = head.header(Endpoint.CONNECTION_ID);
    if (id.isEmpty()) {
      throw new Refusal(400, Endpoint.CONNECTION_ID + " is missing");
    }
    Connection connection = connections.get(id);
    if (connection == null) {
      throw new Refusal(404, "unknown connection");
    }
    return connection;
  }
}
