package interop.host;

import com.agentclientprotocol.sdk.agent.AcpAsyncAgent;
import com.agentclientprotocol.sdk.json.TypeRef;
import com.agentclientprotocol.sdk.spec.AcpAgentTransport;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCMessage;
import interop.Json;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Mono;

/** One ACP connection: the transport that its agent sees, and the streams that carry its output. */
final class Connection implements AcpAgentTransport {
  /** The name of the connection's own stream; any other is named after its session. */
  static final String MAIN_STREAM = "";

  private static final Logger LOG = LoggerFactory.getLogger(Connection.class);

  /** A client that leaves more than this unread loses its connection. */
  private static final long MAX_QUEUED_BYTES = 64 << 20;

  final String id = UUID.randomUUID().toString();

  private final Map<String, Outbox> outboxes = new ConcurrentHashMap<>();
  private final AtomicLong queuedBytes = new AtomicLong();
  private final CompletableFuture<Void> closed = new CompletableFuture<>();
  private final boolean streamPerSession;
  private final Function<AcpAgentTransport, AcpAsyncAgent> agents;
  private AcpAsyncAgent agent;
  private Function<Mono<JSONRPCMessage>, Mono<JSONRPCMessage>> handler;
  private volatile long lastUsed = System.nanoTime();

  Connection(Function<AcpAgentTransport, AcpAsyncAgent> agents, boolean streamPerSession) {
    this.streamPerSession = streamPerSession;
    this.agents = agents;
  }

  /** Gives the agent a message; the answer to a request goes to {@code answers}. */
  synchronized void receive(JSONRPCMessage message, Consumer<JSONRPCMessage> answers) {
    lastUsed = System.nanoTime();
    // A WebSocket is accepted on an event loop, which making the agent would hold up.
    if (agent == null) {
      agent = agents.apply(this);
      whenEnded(agent::close);
    }
    handler
        .apply(Mono.just(message))
        .subscribe(answers, e -> LOG.warn("dropped a notification: {}", e.toString()));
  }

  void send(String stream, JSONRPCMessage message) {
    byte[] frame = Frames.write(message).getBytes(StandardCharsets.UTF_8);
    if (queuedBytes.addAndGet(frame.length) > MAX_QUEUED_BYTES) {
      end();
    } else {
      outbox(stream).add(frame);
    }
  }

  Outbox outbox(String stream) {
    Outbox outbox = outboxes.computeIfAbsent(stream, name -> new Outbox(queuedBytes));
    if (closed.isDone()) {
      outbox.close();
    }
    return outbox;
  }

  /** Whether this stream exists already, or there is room for it. */
  boolean hasRoomFor(String stream, int maxStreams) {
    return outboxes.size() < maxStreams || outboxes.containsKey(stream);
  }

  /** Keeps the open streams alive, and returns for how long the client has had none. */
  Duration keepAlive() {
    for (Outbox outbox : outboxes.values()) {
      if (outbox.keepAlive()) {
        lastUsed = System.nanoTime();
      }
    }
    return Duration.ofNanos(System.nanoTime() - lastUsed);
  }

  void whenEnded(Runnable action) {
    closed.thenRun(action);
  }

  void end() {
    if (closed.complete(null)) {
      outboxes.values().forEach(Outbox::close);
    }
  }

  @Override
  public Mono<Void> start(Function<Mono<JSONRPCMessage>, Mono<JSONRPCMessage>> handler) {
    this.handler = handler;
    return Mono.empty();
  }

  @Override
  public Mono<Void> sendMessage(JSONRPCMessage message) {
    return Mono.fromRunnable(
        () -> send(streamPerSession ? Frames.sessionOf(message) : MAIN_STREAM, message));
  }

  @Override
  public <T> T unmarshalFrom(Object data, TypeRef<T> type) {
    return Json.SDK_MAPPER.convertValue(data, type);
  }

  @Override
  public Mono<Void> awaitTermination() {
    return Mono.fromFuture(closed, true);
  }

  @Override
  public Mono<Void> closeGracefully() {
    return Mono.fromRunnable(this::end);
  }
}
