package interop.client;

import java.util.Map;

/** The steps of --mode raw, in which the raw agent answers a prompt with unusual frames. */
final class RawSteps {
  private RawSteps() {}

  static void addTo(Map<String, Step> steps) {
    steps.put("raw.error-no-message", run -> survive(run, "error-no-message", "error.*"));
    steps.put("raw.null-id-response", run -> survive(run, "null-id-response", "end_turn"));
    steps.put("raw.null-result", run -> survive(run, "null-result", ".*"));
    steps.put(
        "raw.unknown-update",
        run -> run.session().turn("#raw unknown-update").expectChunk("after-unknown"));
  }

  /** The prompt has to end as the pattern says, and to leave the connection usable. */
  private static String survive(Run run, String name, String pattern) throws InterruptedException {
    String outcome = Checks.outcome(run.session().start("#raw " + name));
    Checks.require(outcome.matches("(?s)" + pattern), pattern, outcome);
    return outcome + ", then session " + run.session().id();
  }
}
