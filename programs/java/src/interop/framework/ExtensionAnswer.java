package interop.framework;

import com.agentclientprotocol.sdk.spec.AcpAgentTransport;
import com.agentclientprotocol.sdk.spec.AcpSchema;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCMessage;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCResponse;
import interop.Fixtures;
import interop.agent.TransportWrapper;
import java.util.function.Function;
import reactor.core.publisher.Mono;

/** Answers the catalogue's extension request ahead of the SDK, whose builder cannot serve one. */
final class ExtensionAnswer extends TransportWrapper {
  private static final String METHOD = Fixtures.text("ext/method");

  ExtensionAnswer(AcpAgentTransport inner) {
    super(inner);
  }

  @Override
  public Mono<Void> start(Function<Mono<JSONRPCMessage>, Mono<JSONRPCMessage>> handler) {
    return inner.start(
        incoming ->
            incoming.flatMap(
                message ->
                    message instanceof JSONRPCRequest request && METHOD.equals(request.method())
                        ? Mono.just(answer(request))
                        : handler.apply(Mono.just(message))));
  }

  private static JSONRPCMessage answer(JSONRPCRequest request) {
    return new JSONRPCResponse(
        AcpSchema.JSONRPC_VERSION, request.id(), Fixtures.json("ext/result"), null);
  }
}
