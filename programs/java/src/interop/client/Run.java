package interop.client;

import com.agentclientprotocol.sdk.client.AcpAsyncClient;
import com.agentclientprotocol.sdk.spec.AcpClientSession;
import com.agentclientprotocol.sdk.spec.AcpSchema.InitializeRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.InitializeResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.NewSessionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.NewSessionResponse;
import com.fasterxml.jackson.databind.JsonNode;
import interop.Fixtures;
import interop.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;

/** What the steps of one run share: the scratch folder and the main connection. */
final class Run implements AutoCloseable {
  private static final Duration SIGN_OF_LIFE = Duration.ofSeconds(3);

  final Target target;
  final Path dir;
  final Inbox inbox = new Inbox();

  /** The sessions whose permission requests get a session/cancel and no choice. */
  final Set<String> holding = ConcurrentHashMap.newKeySet();

  private volatile AcpAsyncClient client;
  private volatile JsonNode initialized;

  Run(Target target) throws IOException {
    this.target = target;
    dir =
        Files.createTempDirectory(
            Path.of(System.getenv().getOrDefault("TMPDIR", "/tmp")).toAbsolutePath(),
            "interop-java-");
  }

  Mono<InitializeResponse> connect() {
    client = new Handlers(this, new Terminals(dir)).build(target.transport());
    return client
        .initialize(Fixtures.record("client", InitializeRequest.class))
        .doOnNext(response -> initialized = Json.tree(response));
  }

  /** The answer to initialize, as far as the SDK's records keep it. */
  JsonNode initialized() {
    Checks.require(initialized != null, "an answer to initialize", "none");
    return initialized;
  }

  AcpAsyncClient client() {
    Checks.require(client != null, "an open connection", "none");
    return client;
  }

  Mono<NewSessionResponse> create(Path cwd) {
    return client().newSession(new NewSessionRequest(cwd.toString(), List.of()));
  }

  Conversation session() {
    return new Conversation(this, create(dir).block().sessionId());
  }

  /** The SDK shows a lost connection only as silence, which would fail every later step too. */
  void reconnectIfDead() {
    if (client == null) {
      return;
    }
    var answered =
        create(dir).thenReturn(true).onErrorReturn(AcpClientSession.AcpError.class, true);
    if (!answered.timeout(SIGN_OF_LIFE).onErrorReturn(false).block()) {
      disconnect().timeout(SIGN_OF_LIFE).onErrorComplete().block();
      // After an agent that never answered, the later steps fail at once.
      if (initialized != null) {
        System.out.println("the agent no longer answers; opening a new connection");
        connect().timeout(Fixtures.convention("stepTimeoutMs")).onErrorComplete().block();
      }
    }
  }

  Mono<Void> disconnect() {
    AcpAsyncClient closing = client();
    client = null;
    return closing.closeGracefully();
  }

  @Override
  public void close() throws IOException {
    if (client != null) {
      disconnect().timeout(SIGN_OF_LIFE).onErrorComplete().block();
    }
    try (Stream<Path> paths = Files.walk(dir)) {
      paths.sorted(Comparator.reverseOrder()).forEach(path -> path.toFile().delete());
    }
  }
}
