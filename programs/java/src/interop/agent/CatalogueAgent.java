package interop.agent;

import com.agentclientprotocol.sdk.agent.AcpAgent;
import com.agentclientprotocol.sdk.agent.AcpAsyncAgent;
import com.agentclientprotocol.sdk.error.AcpErrorCodes;
import com.agentclientprotocol.sdk.error.AcpProtocolException;
import com.agentclientprotocol.sdk.spec.AcpAgentTransport;
import com.agentclientprotocol.sdk.spec.AcpSchema.AuthenticateRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.AuthenticateResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.CancelNotification;
import com.agentclientprotocol.sdk.spec.AcpSchema.ClientCapabilities;
import com.agentclientprotocol.sdk.spec.AcpSchema.CloseSessionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.CloseSessionResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.DeleteSessionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.DeleteSessionResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.ForkSessionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.ForkSessionResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.InitializeRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.InitializeResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.ListSessionsRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.ListSessionsResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.LoadSessionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.LoadSessionResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.LogoutResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.NewSessionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.NewSessionResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.PromptRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.PromptResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.ResumeSessionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.ResumeSessionResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.SessionInfo;
import com.agentclientprotocol.sdk.spec.AcpSchema.SetSessionConfigOptionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.SetSessionConfigOptionResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.SetSessionModeRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.SetSessionModeResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.TextContent;
import com.agentclientprotocol.sdk.spec.AcpSchema.UserMessageChunk;
import com.fasterxml.jackson.databind.JsonNode;
import interop.Fixtures;
import interop.Json;
import interop.StepLine;
import interop.Workarounds;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executors;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** The agent's methods for one connection, on the SDK's builder. */
final class CatalogueAgent {
  /** Directives block while they wait for the client; every other handler answers at once. */
  private static final Scheduler DIRECTIVES =
      Schedulers.fromExecutor(Executors.newCachedThreadPool());

  private final Sessions sessions;
  private final AcpAgentTransport transport;
  private final AcpAsyncAgent agent;
  private volatile ClientCapabilities clientCapabilities;

  static AcpAsyncAgent build(Sessions sessions, AcpAgentTransport transport) {
    return new CatalogueAgent(sessions, transport).agent;
  }

  private CatalogueAgent(Sessions sessions, AcpAgentTransport transport) {
    this.sessions = sessions;
    this.transport = transport;
    agent =
        AcpAgent.async(
                Workarounds.worksAround("prompt-gate") ? new OpenPromptGate(transport) : transport)
            .initializeHandler(request -> Mono.just(initialize(request)))
            .authenticateHandler(request -> Mono.just(authenticate(request)))
            .logoutHandler(request -> Mono.just(new LogoutResponse()))
            .newSessionHandler(request -> Mono.just(create(request)))
            .loadSessionHandler(request -> Mono.just(load(request)))
            .resumeSessionHandler(request -> Mono.just(resume(request)))
            .forkSessionHandler(request -> Mono.just(fork(request)))
            .listSessionsHandler(request -> Mono.just(new ListSessionsResponse(list(request))))
            .closeSessionHandler(request -> Mono.just(close(request)))
            .deleteSessionHandler(request -> Mono.just(delete(request)))
            .setSessionModeHandler(request -> Mono.just(setMode(request)))
            .setSessionConfigOptionHandler(request -> Mono.just(setOption(request)))
            .promptHandler((request, context) -> prompt(request))
            .cancelHandler(notification -> Mono.fromRunnable(() -> cancel(notification)))
            .build();
  }

  private InitializeResponse initialize(InitializeRequest request) {
    clientCapabilities = request.clientCapabilities();
    return Fixtures.record("agent", InitializeResponse.class);
  }

  private AuthenticateResponse authenticate(AuthenticateRequest request) {
    boolean offered = Fixtures.text("agent/authMethods/0/id").equals(request.methodId());
    report("auth.authenticate", offered, "methodId=" + request.methodId());
    return new AuthenticateResponse();
  }

  private NewSessionResponse create(NewSessionRequest request) {
    Session session = sessions.create(request.cwd());
    return new NewSessionResponse(session.id, session.modes(), null);
  }

  private LoadSessionResponse load(LoadSessionRequest request) {
    Session session = sessions.get(request.sessionId());
    for (String text : session.history) {
      agent
          .sendSessionUpdate(
              session.id, new UserMessageChunk("user_message_chunk", new TextContent(text)))
          .block();
      echo(session, text);
    }
    return new LoadSessionResponse(session.modes(), null);
  }

  private ResumeSessionResponse resume(ResumeSessionRequest request) {
    return new ResumeSessionResponse(sessions.get(request.sessionId()).modes(), null);
  }

  private ForkSessionResponse fork(ForkSessionRequest request) {
    List<String> history = sessions.get(request.sessionId()).history;
    Session fork = sessions.create(request.cwd());
    fork.history.addAll(history);
    return new ForkSessionResponse(fork.id, fork.modes(), null, fork.options(), null);
  }

  private List<SessionInfo> list(ListSessionsRequest request) {
    if (request.cursor() != null) {
      throw new AcpProtocolException(AcpErrorCodes.INVALID_PARAMS, "unknown cursor");
    }
    return sessions.list(request.cwd());
  }

  private CloseSessionResponse close(CloseSessionRequest request) {
    List<Turn> turns = end(request.sessionId());
    if (!turns.isEmpty()) {
      report("session.close", true, "cancelled the running turn");
    }
    return new CloseSessionResponse();
  }

  private DeleteSessionResponse delete(DeleteSessionRequest request) {
    end(request.sessionId());
    return new DeleteSessionResponse();
  }

  /** Forgets a session, if there is one, and returns the turns that this cancelled. */
  private List<Turn> end(String sessionId) {
    List<Turn> turns =
        sessions.remove(sessionId).map(session -> List.copyOf(session.turns)).orElse(List.of());
    turns.forEach(Turn::cancel);
    return turns;
  }

  private SetSessionModeResponse setMode(SetSessionModeRequest request) {
    if (!sessions.get(request.sessionId()).setMode(request.modeId())) {
      throw new AcpProtocolException(
          AcpErrorCodes.INVALID_PARAMS, "unknown mode " + request.modeId());
    }
    report(
        "mode.set",
        Fixtures.text("modes/availableModes/1/id").equals(request.modeId()),
        "modeId=" + request.modeId());
    return new SetSessionModeResponse();
  }

  private SetSessionConfigOptionResponse setOption(SetSessionConfigOptionRequest request) {
    Session session = sessions.get(request.sessionId());
    JsonNode value = Json.tree(request.value());
    session.setOption(request.configId(), value);
    if (Fixtures.text("groupedConfigOption/id").equals(request.configId())) {
      report(
          "config.grouped",
          value.equals(Fixtures.json("groupedConfigOption/options/1/options/1/value")),
          "value=" + value);
    }
    return new SetSessionConfigOptionResponse(session.options());
  }

  private Mono<PromptResponse> prompt(PromptRequest request) {
    Session session = sessions.get(request.sessionId());
    String text = request.text();
    if (!text.startsWith("#")) {
      session.history.add(text);
      echo(session, text);
      return Mono.just(PromptResponse.endTurn());
    }
    if (text.equals("#hang")) {
      return Mono.never();
    }
    var turn = new Turn(agent, session, request);
    session.turns.add(turn);
    return Mono.fromCallable(() -> Directives.run(turn, clientCapabilities, transport))
        .doOnTerminate(() -> session.turns.remove(turn))
        .subscribeOn(DIRECTIVES);
  }

  private void echo(Session session, String text) {
    agent.sendSessionUpdate(session.id, Turn.chunkOf("echo: ", null)).block();
    agent.sendSessionUpdate(session.id, Turn.chunkOf(text, null)).block();
  }

  private void cancel(CancelNotification notification) {
    for (Turn turn :
        sessions.find(notification.sessionId()).map(session -> session.turns).orElse(Set.of())) {
      if (turn.request.text().startsWith("#slow")) {
        turn.report("cancel.prompt", true, "session/cancel reached the running turn");
      }
      turn.cancel();
    }
  }

  private static void report(String step, boolean passed, String detail) {
    System.err.println(StepLine.format("agent." + step, passed, 0, detail));
  }
}
