package interop.agent;

import com.agentclientprotocol.sdk.spec.AcpAgentTransport;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCMessage;
import java.util.function.Function;
import reactor.core.publisher.Mono;

/**
 * Hands the SDK's stdio transport one message at a time. Left alone, it drops an answer that is
 * ready while another thread is sending.
 */
final class SingleWriter extends TransportWrapper {
  SingleWriter(AcpAgentTransport inner) {
    super(inner);
  }

  @Override
  public Mono<Void> start(Function<Mono<JSONRPCMessage>, Mono<JSONRPCMessage>> handler) {
    return inner.start(
        message -> handler.apply(message).flatMap(this::sendMessage).then(Mono.empty()));
  }

  @Override
  public Mono<Void> sendMessage(JSONRPCMessage message) {
    return Mono.fromRunnable(() -> send(message));
  }

  private synchronized void send(JSONRPCMessage message) {
    inner.sendMessage(message).subscribe();
  }
}
