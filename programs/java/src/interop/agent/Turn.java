package interop.agent;

import com.agentclientprotocol.sdk.agent.AcpAsyncAgent;
import com.agentclientprotocol.sdk.spec.AcpSchema.AgentMessageChunk;
import com.agentclientprotocol.sdk.spec.AcpSchema.PromptRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.PromptResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.SessionUpdate;
import com.agentclientprotocol.sdk.spec.AcpSchema.TextContent;
import interop.StepLine;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** One prompt while it runs: what was asked, and the ways to answer. */
final class Turn {
  final AcpAsyncAgent agent;
  final Session session;
  final PromptRequest request;

  private final long started = System.nanoTime();
  private final CountDownLatch cancelled = new CountDownLatch(1);

  Turn(AcpAsyncAgent agent, Session session, PromptRequest request) {
    this.agent = agent;
    this.session = session;
    this.request = request;
  }

  static AgentMessageChunk chunkOf(String text, Map<String, Object> meta) {
    return new AgentMessageChunk("agent_message_chunk", new TextContent(text), null, meta);
  }

  void update(SessionUpdate update) {
    agent.sendSessionUpdate(session.id, update).block();
  }

  void chunk(String text) {
    update(chunkOf(text, null));
  }

  /** Sends a last chunk and ends the turn. */
  PromptResponse reply(String text) {
    chunk(text);
    return PromptResponse.endTurn();
  }

  /** Prints the agent's side of a step. */
  void report(String step, boolean passed, String detail) {
    System.err.println(
        StepLine.format("agent." + step, passed, StepLine.millisSince(started), detail));
  }

  void cancel() {
    cancelled.countDown();
  }

  boolean awaitCancel(long millis) throws InterruptedException {
    return cancelled.await(millis, TimeUnit.MILLISECONDS);
  }
}
