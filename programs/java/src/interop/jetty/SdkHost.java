package interop.jetty;

import com.agentclientprotocol.sdk.agent.AcpAsyncAgent;
import com.agentclientprotocol.sdk.json.AcpJsonMapper;
import com.agentclientprotocol.sdk.spec.AcpAgentTransport;
import interop.Json;
import interop.host.Endpoint;
import java.lang.reflect.Field;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.eclipse.jetty.http.HttpException;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.ServerConnector;
import reactor.core.publisher.Mono;

/** The SDK's own HTTP and WebSocket server. The pinned release lacks it, hence the reflection. */
public final class SdkHost {
  private static final String AGENT = "com.agentclientprotocol.sdk.agent.";
  private static final String SERVER = AGENT + "transport.StreamableHttpAcpAgentTransport";

  private SdkHost() {}

  public static boolean exists() {
    return SdkHost.class.getResource("/" + SERVER.replace('.', '/') + ".class") != null;
  }

  /** Starts the server, and returns the port that it bound. {@code agents} must not start them. */
  public static int start(int port, Function<AcpAgentTransport, AcpAsyncAgent> agents)
      throws Exception {
    var confined = new AtomicBoolean();
    Function<AcpAgentTransport, AcpAsyncAgent> onceConfined =
        transport -> {
          if (!confined.get()) {
            throw new IllegalStateException("the server is still starting");
          }
          return agents.apply(transport);
        };
    Class<?> factory = Class.forName(AGENT + "AcpAgentFactory");
    Class<?> type = Class.forName(SERVER);
    Object server =
        type.getConstructor(int.class, AcpJsonMapper.class, factory)
            .newInstance(
                port,
                Json.SDK_MAPPER,
                factory.getMethod("async", Function.class).invoke(null, onceConfined));
    ((Mono<?>) type.getMethod("start").invoke(server)).block();
    Field field = type.getDeclaredField("connector");
    field.setAccessible(true);
    var connector = (ServerConnector) field.get(server);
    confine(connector);
    confined.set(true);
    return connector.getLocalPort();
  }

  /**
   * The SDK binds every address, takes any Origin and logs no request, with no setting for that.
   */
  private static void confine(ServerConnector connector) throws Exception {
    connector.stop();
    connector.setHost("127.0.0.1");
    connector
        .getConnectionFactory(HttpConnectionFactory.class)
        .getHttpConfiguration()
        .addCustomizer(
            (request, headers) -> {
              if (Endpoint.isFromForeignOrigin(JettyHost.headOf(request))) {
                throw new HttpException.RuntimeException(
                    HttpStatus.FORBIDDEN_403, "foreign Origin");
              }
              return request;
            });
    connector
        .getServer()
        .setRequestLog((request, response) -> JettyHost.headOf(request).log(response.getStatus()));
    connector.start();
  }
}
