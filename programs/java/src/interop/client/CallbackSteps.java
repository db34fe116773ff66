package interop.client;

import com.agentclientprotocol.sdk.spec.AcpSchema;
import com.agentclientprotocol.sdk.spec.AcpSchema.PromptResponse;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import interop.Fixtures;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;

/** The steps in which the agent calls the client: perm, fs, term and elicit. */
final class CallbackSteps {
  private static final String FILE = Fixtures.text("fsReadContent");

  private CallbackSteps() {}

  static void addTo(Map<String, Step> steps) {
    steps.put("perm.selected", CallbackSteps::permissionSelected);
    steps.put("perm.cancelled", CallbackSteps::permissionCancelled);
    steps.put("fs.write", CallbackSteps::write);
    steps.put("fs.read", run -> run.session().turn("#fs read " + readable(run)).expectChunk(FILE));
    steps.put("fs.read-range", CallbackSteps::readRange);
    steps.put("fs.read-missing", CallbackSteps::readMissing);
    steps.put(
        "term.run",
        run -> run.session().turn("#terminal run echo hi").expectChunk("terminal: hi exit=0"));
    steps.put("term.kill", CallbackSteps::killTerminal);
    steps.put(
        "elicit.form",
        run ->
            Checks.equal(
                Fixtures.json("elicitation/formAnswer/content"),
                run.session().turn("#elicit form").expectJsonChunk("elicit: accept ")));
    steps.put("elicit.complete", CallbackSteps::elicitationComplete);
  }

  private static String permissionSelected(Run run) throws InterruptedException {
    Conversation session = run.session().turn("#permission allow");
    List<JsonNode> requests = run.inbox.items(Handlers.permissionsOf(session.id()));
    Checks.require(requests.size() == 1, "one permission request", requests);
    return session.expectChunk(
        "permission: selected " + Fixtures.text("permission/options/0/optionId"));
  }

  private static String permissionCancelled(Run run) throws InterruptedException {
    Conversation session = run.session();
    run.holding.add(session.id());
    Future<PromptResponse> prompt = session.start("#permission hold");
    boolean asked =
        run.inbox.await(
            Handlers.permissionsOf(session.id()),
            Fixtures.convention("stepTimeoutMs"),
            requests -> !requests.isEmpty());
    Checks.require(asked, "a permission request", "none");
    return Checks.equal("cancelled", Checks.outcome(prompt, Checks.PROMPTLY));
  }

  private static String write(Run run) throws InterruptedException, IOException {
    Path file = run.dir.resolve("fs-write.txt");
    String content = "interop write";
    run.session().turn("#fs write " + file + " " + content).expectChunk("fs write ok");
    return Checks.equal(content, Files.readString(file));
  }

  private static Path readable(Run run) throws IOException {
    return Files.writeString(run.dir.resolve("fs-read.txt"), FILE);
  }

  private static String readRange(Run run) throws InterruptedException, IOException {
    String line = FILE.split("\n")[1];
    return "got "
        + run.session()
            .turn("#fs read-range " + readable(run) + " line=2 limit=1")
            .expectChunk(line, text -> text.strip().equals(line));
  }

  private static String readMissing(Run run) throws InterruptedException {
    String error = "fs read error";
    return "got "
        + run.session()
            .turn("#fs read-missing " + run.dir.resolve("no-such-file.txt"))
            .expectChunk(error, text -> text.startsWith(error));
  }

  private static String killTerminal(Run run) throws InterruptedException {
    Conversation session = run.session();
    Checks.equal(
        "end_turn", Checks.outcome(session.start("#terminal kill sleep 30"), Checks.PROMPTLY));
    return session.expectChunk("terminal killed");
  }

  private static String elicitationComplete(Run run) throws InterruptedException {
    run.session().turn("#elicit url");
    return run.inbox.expect(
        AcpSchema.METHOD_ELICITATION_COMPLETE,
        ((ObjectNode) Fixtures.json("elicitation/url")).retain("elicitationId"));
  }
}
