package interop.agent;

import com.agentclientprotocol.sdk.agent.AcpAsyncAgent;
import com.agentclientprotocol.sdk.agent.transport.StdioAcpAgentTransport;
import com.agentclientprotocol.sdk.spec.AcpAgentTransport;
import interop.Json;
import interop.Workarounds;
import java.util.function.UnaryOperator;

/** Makes the agent of each connection. They share the sessions of the process. */
public final class Agents {
  private final Sessions sessions = new Sessions();
  private final UnaryOperator<AcpAgentTransport> wrap;

  /** Each agent sees its transport as {@code wrap} returns it. */
  public Agents(UnaryOperator<AcpAgentTransport> wrap) {
    this.wrap = wrap;
  }

  AcpAsyncAgent build(AcpAgentTransport transport) {
    return CatalogueAgent.build(sessions, wrap.apply(transport));
  }

  public AcpAsyncAgent start(AcpAgentTransport transport) {
    AcpAsyncAgent agent = build(transport);
    agent.start().subscribe();
    return agent;
  }

  /** Serves the SDK's stdio transport until its input ends, and then ends the process. */
  public void serveStdio() {
    AcpAgentTransport transport = new StdioAcpAgentTransport(Json.SDK_MAPPER);
    if (Workarounds.worksAround("single-writer")) {
      transport = new SingleWriter(transport);
    } else {
      Workarounds.pauseNextSender();
    }
    start(transport).awaitTermination().block();
    // The SDK may still be between a message and its newline, which it writes under this lock.
    // A framework's shutdown hook would wait for the same lock, so none is run.
    synchronized (System.out) {
      Runtime.getRuntime().halt(0);
    }
  }
}
