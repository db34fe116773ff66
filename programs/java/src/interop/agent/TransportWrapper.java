package interop.agent;

import com.agentclientprotocol.sdk.json.TypeRef;
import com.agentclientprotocol.sdk.spec.AcpAgentTransport;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCMessage;
import reactor.core.publisher.Mono;

/** A transport that passes everything on to another. */
public abstract class TransportWrapper implements AcpAgentTransport {
  protected final AcpAgentTransport inner;

  protected TransportWrapper(AcpAgentTransport inner) {
    this.inner = inner;
  }

  @Override
  public Mono<Void> sendMessage(JSONRPCMessage message) {
    return inner.sendMessage(message);
  }

  @Override
  public <T> T unmarshalFrom(Object data, TypeRef<T> type) {
    return inner.unmarshalFrom(data, type);
  }

  @Override
  public Mono<Void> awaitTermination() {
    return inner.awaitTermination();
  }

  @Override
  public Mono<Void> closeGracefully() {
    return inner.closeGracefully();
  }
}
