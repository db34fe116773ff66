package interop.agent;

import com.agentclientprotocol.sdk.spec.AcpAgentTransport;
import com.agentclientprotocol.sdk.spec.AcpSchema;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCMessage;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCNotification;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCRequest;
import interop.Json;
import java.util.Map;
import java.util.function.Function;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Keeps the SDK's prompt gate open. The gate admits one prompt per connection, reopens only after
 * the answer is out, and stays shut after a prompt with bad params, so it refuses prompts by
 * chance.
 *
 * <p>A session/cancel for the admitted prompt's session reopens it. The gate reads a session id
 * only from params that are a map, so a prompt given as a JSON tree is matched by a cancel that
 * names no session, and which therefore cancels no turn.
 */
final class OpenPromptGate extends TransportWrapper {
  private static final JSONRPCMessage REOPEN =
      new JSONRPCNotification(AcpSchema.METHOD_SESSION_CANCEL, Map.of());

  OpenPromptGate(AcpAgentTransport inner) {
    super(inner);
  }

  @Override
  public Mono<Void> start(Function<Mono<JSONRPCMessage>, Mono<JSONRPCMessage>> handler) {
    return inner.start(
        incoming ->
            incoming.flatMap(
                message -> {
                  if (message instanceof JSONRPCRequest request
                      && AcpSchema.METHOD_SESSION_PROMPT.equals(request.method())) {
                    var prompt =
                        new JSONRPCRequest(
                            request.method(), request.id(), Json.tree(request.params()));
                    return Flux.merge(
                            handler.apply(Mono.just(prompt)), handler.apply(Mono.just(REOPEN)))
                        .singleOrEmpty();
                  }
                  return handler.apply(Mono.just(message));
                }));
  }
}
