package interop.client;

import com.agentclientprotocol.sdk.json.TypeRef;
import com.agentclientprotocol.sdk.spec.AcpClientTransport;
import com.agentclientprotocol.sdk.spec.AcpSchema;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCMessage;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCResponse;
import interop.Json;
import interop.host.Endpoint;
import interop.host.Frames;
import interop.host.Reply;
import java.io.IOException;
import java.net.CookieManager;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Mono;

/**
 * The client's end of Streamable HTTP, which the pinned SDK lacks. It keeps the JDK's default of
 * offering every server an upgrade to h2c.
 */
final class HttpTransport implements AcpClientTransport {
  private static final Logger LOG = LoggerFactory.getLogger(HttpTransport.class);
  private static final String MAIN_STREAM = "";

  static {
    // Some servers close an idle socket after 5 s, and a POST that meets that cannot be repeated.
    System.setProperty("jdk.httpclient.keepalive.timeout", "3");
  }

  private final URI url;
  private final HttpClient http =
      HttpClient.newBuilder()
          .proxy(HttpClient.Builder.NO_PROXY)
          .cookieHandler(new CookieManager())
          .build();
  private final EventStreams streams = new EventStreams(http, this::receive);

  /** One request at a time, so that the messages keep their order. */
  private final ExecutorService sender = Executors.newSingleThreadExecutor();

  /** The session of each request from the agent that is still to be answered, by id. */
  private final Map<Object, String> asked = new ConcurrentHashMap<>();

  private Function<Mono<JSONRPCMessage>, Mono<JSONRPCMessage>> handler;
  private volatile String connectionId;

  private interface Exchange {
    void run() throws IOException, InterruptedException;
  }

  HttpTransport(URI url) {
    this.url = url;
  }

  @Override
  public Mono<Void> connect(Function<Mono<JSONRPCMessage>, Mono<JSONRPCMessage>> handler) {
    this.handler = handler;
    return Mono.empty();
  }

  @Override
  public Mono<Void> sendMessage(JSONRPCMessage message) {
    return inTurn(() -> post(message));
  }

  @Override
  public Mono<Void> closeGracefully() {
    return inTurn(this::delete)
        .doFinally(
            signal -> {
              streams.close();
              sender.shutdown();
            });
  }

  @Override
  public <T> T unmarshalFrom(Object data, TypeRef<T> type) {
    return Json.SDK_MAPPER.convertValue(data, type);
  }

  private Mono<Void> inTurn(Exchange exchange) {
    return Mono.create(
        done ->
            sender.execute(
                () -> {
                  try {
                    exchange.run();
                    done.success();
                  } catch (IOException | InterruptedException | RuntimeException e) {
                    done.error(e);
                  }
                }));
  }

  private void post(JSONRPCMessage message) throws IOException, InterruptedException {
    String session =
        message instanceof JSONRPCResponse response && response.id() != null
            ? asked.remove(response.id())
            : Frames.sessionOf(message);
    session = session == null ? MAIN_STREAM : session;
    if (connectionId != null) {
      openStream(session);
    }
    HttpResponse<String> response =
        send(
            request(session)
                .header("Content-Type", Reply.JSON)
                .header("Accept", Reply.JSON + ", " + Reply.EVENT_STREAM)
                .POST(BodyPublishers.ofString(Json.SDK_MAPPER.writeValueAsString(message))));
    if (connectionId == null) {
      response.headers().firstValue(Endpoint.CONNECTION_ID).ifPresent(id -> connectionId = id);
      if (connectionId != null) {
        openStream(MAIN_STREAM);
      }
    }
    if (response.statusCode() == 200 && !response.body().isEmpty()) {
      receive(MAIN_STREAM, response.body());
    }
  }

  private void openStream(String session) throws InterruptedException {
    streams.open(session, request(session).header("Accept", Reply.EVENT_STREAM).build());
  }

  private void delete() throws IOException, InterruptedException {
    if (connectionId != null) {
      send(request(MAIN_STREAM).DELETE());
    }
  }

  private HttpRequest.Builder request(String session) {
    var request = HttpRequest.newBuilder(url);
    if (connectionId != null) {
      request.header(Endpoint.CONNECTION_ID, connectionId);
    }
    return session.isEmpty() ? request : request.header(Endpoint.SESSION_ID, session);
  }

  private HttpResponse<String> send(HttpRequest.Builder builder)
      throws IOException, InterruptedException {
    HttpRequest request = builder.build();
    HttpResponse<String> response = http.send(request, BodyHandlers.ofString());
    if (response.statusCode() / 100 != 2) {
      throw new IOException(
          "the %s got HTTP %d %s"
              .formatted(request.method(), response.statusCode(), response.body().strip()));
    }
    return response;
  }

  /** Gives the SDK one message at a time, as its other transports do. */
  private synchronized void receive(String stream, String frame) {
    JSONRPCMessage message;
    try {
      message = AcpSchema.deserializeJsonRpcMessage(Json.SDK_MAPPER, frame);
    } catch (IOException | RuntimeException e) {
      LOG.warn("ignored an event that the SDK cannot read: {}", e.toString());
      return;
    }
    if (message instanceof JSONRPCRequest request && request.id() != null) {
      asked.put(request.id(), stream.isEmpty() ? Frames.sessionOf(request) : stream);
    }
    handler.apply(Mono.just(message)).subscribe();
  }
}
