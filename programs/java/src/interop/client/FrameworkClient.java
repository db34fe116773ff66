package interop.client;

import com.agentclientprotocol.sdk.json.TypeRef;
import com.agentclientprotocol.sdk.spec.AcpClientSession;
import interop.Fixtures;
import interop.Json;
import java.time.Duration;
import java.util.Map;
import java.util.function.Function;

/**
 * The client inside a framework. Its tests have no expected failures, so it needs one more step.
 */
public final class FrameworkClient {
  private FrameworkClient() {}

  public static void play(String[] args) throws Exception {
    Main.play(args, Map.of("ext.client-request", FrameworkClient::extensionRequest));
  }

  /** The SDK's client cannot send an extension method, but the session layer below it can. */
  private static String extensionRequest(Run run) {
    var transport = run.target.transport();
    var session =
        new AcpClientSession(
            Duration.ofDays(1), transport, Map.of(), Map.of(), Function.identity());
    var any = new TypeRef<Object>() {};
    try {
      session.sendRequest("initialize", Fixtures.json("client"), any).block();
      var answer =
          session.sendRequest(Fixtures.text("ext/method"), Fixtures.json("ext/params"), any);
      return Checks.equal(Fixtures.json("ext/result"), Json.tree(answer.block()));
    } finally {
      transport.closeGracefully().block();
    }
  }
}
