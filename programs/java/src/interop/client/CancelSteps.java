package interop.client;

import com.agentclientprotocol.sdk.spec.AcpSchema.PromptResponse;
import interop.StepLine;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;

/** The steps that cancel a turn or a single request. */
final class CancelSteps {
  private static final long CANCEL_AFTER_MS = 200;
  private static final Duration GRACE_LIMIT = Duration.ofSeconds(6);
  private static final Duration EARLIEST_CUTOFF = Duration.ofSeconds(7);
  private static final Duration LATEST_CUTOFF = Duration.ofSeconds(11);

  private CancelSteps() {}

  static void addTo(Map<String, Step> steps) {
    steps.put("cancel.prompt", CancelSteps::cancelTurn);
    steps.put("cancel.prompt-while-cancelling", CancelSteps::promptWhileCancelling);
    steps.put("cancel.grace", CancelSteps::grace);
    steps.put("cancel.max-duration", CancelSteps::maxDuration);
    steps.put("stdio.agent-exit", CancelSteps::killAgent);
    // The SDK hides request ids from callers and handlers, so neither can use the notification.
    for (String side : List.of("client", "agent", "unknown")) {
      steps.put("cancel-request." + side, Step.inexpressible("$/cancel_request"));
    }
  }

  private static String cancelTurn(Run run) throws InterruptedException {
    Conversation session = run.session();
    Future<PromptResponse> slow = session.startTicking("#slow");
    session.cancel().block();
    return Checks.equal("cancelled", Checks.outcome(slow, Checks.PROMPTLY));
  }

  private static String killAgent(Run run) throws InterruptedException {
    Future<PromptResponse> slow = run.session().startTicking("#slow");
    ProcessHandle.current().children().forEach(ProcessHandle::destroyForcibly);
    String outcome = Checks.outcome(slow, Checks.PROMPTLY);
    Checks.require(outcome.startsWith("error"), "an error", outcome);
    return outcome;
  }

  private static String promptWhileCancelling(Run run) throws InterruptedException {
    Conversation session = run.session();
    Future<PromptResponse> slow = session.startTicking("#slow grace=1000");
    session.cancel().block();
    Future<PromptResponse> during = session.start("during cancel");
    var outcomes =
        List.of(
            Checks.outcome(slow),
            Checks.outcome(during),
            Checks.outcome(session.start("after cancel")));
    return Checks.equal(List.of("cancelled", "error -32600", "end_turn"), outcomes);
  }

  private static String grace(Run run) throws InterruptedException {
    Conversation session = run.session();
    Future<PromptResponse> hang = session.start("#hang");
    Thread.sleep(CANCEL_AFTER_MS);
    session.cancel().block();
    return Checks.equal("cancelled", Checks.outcome(hang, GRACE_LIMIT));
  }

  private static String maxDuration(Run run) throws InterruptedException {
    Conversation session = run.session();
    long sent = System.nanoTime();
    Checks.equal("error -32800", Checks.outcome(session.start("#hang"), LATEST_CUTOFF));
    long millis = StepLine.millisSince(sent);
    Checks.require(
        millis >= EARLIEST_CUTOFF.toMillis(),
        "no answer before " + EARLIEST_CUTOFF.toMillis() + " ms",
        "one at " + millis + " ms");
    session.turn("after max-duration");
    return "error -32800 after " + millis + " ms";
  }
}
