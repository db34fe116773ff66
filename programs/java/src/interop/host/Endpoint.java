package interop.host;

import com.agentclientprotocol.sdk.agent.AcpAsyncAgent;
import com.agentclientprotocol.sdk.spec.AcpAgentTransport;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.regex.Pattern;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;

/**
 * Serves SDK agents over Streamable HTTP and WebSocket, and knows no framework. The pinned SDK has
 * no such transport; this package supplies one through its public interface.
 */
public final class Endpoint implements AutoCloseable {
  public static final String PATH = "/acp";
  public static final String CONNECTION_ID = "Acp-Connection-Id";
  public static final String SESSION_ID = "Acp-Session-Id";
  public static final int MAX_MESSAGE_BYTES = 16 << 20;

  /** For work that blocks, and so must stay off an event loop. */
  public static final Executor WORKERS = Executors.newCachedThreadPool();

  private static final Duration SWEEP = Duration.ofSeconds(15);
  private static final Pattern LOCAL_ORIGIN =
      Pattern.compile("https?://(localhost|127\\.0\\.0\\.1|\\[::1])(:\\d+)?");

  private final Function<AcpAgentTransport, AcpAsyncAgent> agents;
  private final StreamableHttp http;
  private final Disposable sweeping;

  /** Each connection gets an agent of its own from {@code agents}. */
  public Endpoint(Function<AcpAgentTransport, AcpAsyncAgent> agents) {
    this.agents = agents;
    http = new StreamableHttp(agents);
    sweeping = Flux.interval(SWEEP).subscribe(tick -> http.sweep());
  }

  public static boolean isFromForeignOrigin(Head head) {
    String origin = head.header("Origin");
    return !origin.isEmpty() && !LOCAL_ORIGIN.matcher(origin).matches();
  }

  /** Whether to {@link #accept} the request as a WebSocket. Any other goes to {@link #serve}. */
  public static boolean upgrades(Head head) {
    return head.asksForWebSocket() && head.method().equals("GET") && refusal(head).isEmpty();
  }

  private static Optional<Reply> refusal(Head head) {
    if (isFromForeignOrigin(head)) {
      return Optional.of(Reply.refusal(403, "foreign Origin"));
    }
    return head.path().equals(PATH)
        ? Optional.empty()
        : Optional.of(Reply.refusal(404, "the endpoint is " + PATH));
  }

  /** Answers a request and logs it. It blocks, so keep it off an event loop. */
  public Reply serve(Head head, InputStream body) throws IOException {
    Optional<Reply> refusal = refusal(head);
    Reply reply = refusal.isPresent() ? refusal.get() : http.serve(head, body);
    head.log(reply.status());
    return reply;
  }

  /** Opens the connection of a WebSocket and logs the upgrade. The 101 is to carry its id. */
  public Socket accept(Head head) {
    head.log(101);
    return new Socket(new Connection(agents, false));
  }

  /** Ends the event streams, which would hold up a framework's shutdown. */
  @Override
  public void close() {
    sweeping.dispose();
    http.endAll();
  }
}
