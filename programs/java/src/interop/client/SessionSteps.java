package interop.client;

import com.agentclientprotocol.sdk.spec.AcpSchema.CloseSessionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.DeleteSessionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.ForkSessionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.ListSessionsRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.LoadSessionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.PromptResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.ResumeSessionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.SessionInfo;
import com.fasterxml.jackson.databind.JsonNode;
import interop.Fixtures;
import interop.Json;
import interop.Workarounds;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** The steps of a session's life: new, load, resume, list, close, delete and fork. */
final class SessionSteps {
  private static final int BURST = 20;
  private static final int MAX_PAGES = 10;

  private SessionSteps() {}

  static void addTo(Map<String, Step> steps) {
    steps.put("session.new", SessionSteps::create);
    steps.put("session.load", SessionSteps::loadAndPrompt);
    steps.put("session.load-replay", SessionSteps::replay);
    steps.put("session.resume", SessionSteps::resume);
    steps.put("session.list", SessionSteps::list);
    steps.put("session.close", SessionSteps::close);
    steps.put("session.delete", SessionSteps::delete);
    steps.put("session.multi", SessionSteps::multi);
    steps.put("session.burst", SessionSteps::burst);
    steps.put("session.fork", SessionSteps::fork);
  }

  private static String create(Run run) {
    String id = run.session().id();
    Checks.require(id != null && !id.isEmpty(), "a session id", Json.tree(id));
    return "sessionId=" + id;
  }

  static void load(Run run, Conversation session) {
    session.forgetUpdates();
    run.client()
        .loadSession(new LoadSessionRequest(session.id(), run.dir.toString(), List.of()))
        .block();
  }

  private static String loadAndPrompt(Run run) throws InterruptedException {
    Conversation session = run.session().turn("hello load");
    load(run, session);
    return "got "
        + session.turn("after load").expectChunk("after load", text -> text.contains("after load"));
  }

  private static String replay(Run run) throws InterruptedException {
    String text = "replay me";
    Conversation session = run.session().echo(text);
    load(run, session);
    JsonNode prompt = Conversation.chunk("user_message_chunk", text);
    boolean replayed =
        run.inbox.await(
            session.id(),
            Fixtures.convention("replayGraceMs"),
            updates ->
                updates.stream().anyMatch(update -> Json.contains(update, prompt))
                    && session.chunks().stream().anyMatch(chunk -> chunk.contains(text)));
    Checks.require(replayed, "the prompt and its echo", session.updates());
    return "replayed " + session.updates().size() + " updates";
  }

  private static String resume(Run run) throws InterruptedException {
    Conversation session = run.session().echo("before resume");
    session.forgetUpdates();
    run.client()
        .resumeSession(new ResumeSessionRequest(session.id(), run.dir.toString(), null))
        .block();
    boolean replayed =
        run.inbox.await(session.id(), Checks.UPDATE_GRACE, updates -> !updates.isEmpty());
    Checks.require(!replayed, "no update", session.updates());
    session.turn("after resume");
    return "resumed with no replay";
  }

  private static String list(Run run) throws IOException {
    Path cwd = Files.createDirectories(run.dir.resolve("list"));
    String id = run.create(cwd).block().sessionId();
    List<SessionInfo> listed = new ArrayList<>();
    String cursor = null;
    for (int page = 0; page < MAX_PAGES && (page == 0 || cursor != null); page++) {
      var response =
          run.client().listSessions(new ListSessionsRequest(cwd.toString(), cursor, null)).block();
      listed.addAll(response.sessions());
      cursor = response.nextCursor();
    }
    Checks.require(
        listed.stream()
            .anyMatch(info -> id.equals(info.sessionId()) && cwd.toString().equals(info.cwd())),
        id + " in " + cwd,
        Json.tree(listed));
    return "listed " + id;
  }

  private static String close(Run run) throws InterruptedException {
    Checks.has(run.initialized(), "/agentCapabilities/sessionCapabilities/close");
    Conversation session = run.session();
    Future<PromptResponse> slow = session.startTicking("#slow");
    run.client().closeSession(new CloseSessionRequest(session.id())).block();
    String ended = Checks.outcome(slow, Checks.PROMPTLY);
    Checks.require(
        ended.equals("cancelled") || ended.startsWith("error"), "cancelled or an error", ended);
    String after = Checks.outcome(session.start("after close"));
    Checks.require(after.startsWith("error"), "an error after the close", after);
    return ended + ", then " + after;
  }

  private static String delete(Run run) {
    Checks.has(run.initialized(), "/agentCapabilities/sessionCapabilities/delete");
    run.client().deleteSession(new DeleteSessionRequest(run.session().id())).block();
    run.client().deleteSession(new DeleteSessionRequest("no-such-session")).block();
    return "deleted a session and an unknown id";
  }

  private static String multi(Run run) throws InterruptedException {
    Conversation a = run.session();
    Conversation b = run.session();
    Future<PromptResponse> slow = a.startTicking("#slow");
    try {
      b.echo("multi B");
    } finally {
      a.cancel().block();
    }
    String ending = Checks.outcome(slow);
    Checks.require(!ending.equals("end_turn"), "the turns to overlap", ending);
    return Checks.equal(List.of("tick"), a.chunks().stream().distinct().toList());
  }

  private static String burst(Run run) throws InterruptedException, ExecutionException {
    List<Callable<Conversation>> turns = new ArrayList<>();
    while (turns.size() < BURST) {
      Conversation session = run.session();
      turns.add(() -> session.turn("#stop end_turn"));
    }
    Workarounds.pauseNextSender();
    ExecutorService threads = Executors.newCachedThreadPool();
    try {
      for (Future<Conversation> turn : threads.invokeAll(turns)) {
        turn.get();
      }
    } finally {
      threads.shutdownNow();
    }
    return "all " + BURST + " turns ended";
  }

  private static String fork(Run run) {
    String parent = run.session().turn("before fork").id();
    String id =
        run.client()
            .forkSession(new ForkSessionRequest(parent, run.dir.toString(), null))
            .block()
            .sessionId();
    Checks.require(!parent.equals(id), "a new session id", id);
    new Conversation(run, id).turn("in fork");
    return "sessionId=" + id;
  }
}
