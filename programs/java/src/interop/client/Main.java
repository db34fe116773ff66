package interop.client;

import interop.Fixtures;
import interop.Flags;
import interop.StepLine;
import interop.Workarounds;
import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.stream.Stream;

/** The client program: runs the steps named in STEPS, and prints a line for each. */
public final class Main {
  private static final String USAGE =
      "STEPS=ID,... [AGENT_CMD=COMMAND] client.sh --transport stdio|http|ws [--url URL] [--mode catalogue|raw]";

  private Main() {}

  public static void main(String[] args) throws Exception {
    play(args, Map.of());
  }

  /** Plays the steps and ends the process. Those in {@code others} take the place of its own. */
  static void play(String[] args, Map<String, Step> others) throws Exception {
    var flags = new Flags(USAGE, Set.of("--transport", "--url", "--mode"), args);
    boolean stdio = flags.get("--transport", "stdio|http|ws").equals("stdio");
    var target =
        stdio
            ? new Target(flags.environment("AGENT_CMD"), null)
            : new Target(null, URI.create(flags.get("--url", "(http|ws)s?://\\S+")));
    Map<String, Step> steps =
        steps(flags.get("--mode", "catalogue|raw", "catalogue").equals("raw"));
    steps.putAll(others);
    List<String> ids = items(flags.environment("STEPS"));
    Function<String, Duration> timeouts = timeouts(flags);

    int passed = 0;
    var run = new Run(target);
    try (run) {
      for (String id : ids) {
        passed += perform(run, id, steps.get(id), timeouts.apply(id)) ? 1 : 0;
      }
    }
    ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
    System.out.println(
        "RESULT pass=" + passed + " fail=" + (ids.size() - passed) + run.inbox.counts());
    System.exit(0);
  }

  private static Map<String, Step> steps(boolean raw) {
    Map<String, Step> steps = new HashMap<>();
    steps.put("init.initialize", ConnectionSteps::initialize);
    steps.put("conn.close", ConnectionSteps::close);
    if (raw) {
      RawSteps.addTo(steps);
    } else {
      ConnectionSteps.addTo(steps);
      SessionSteps.addTo(steps);
      UpdateSteps.addTo(steps);
      ConfigSteps.addTo(steps);
      CallbackSteps.addTo(steps);
      CancelSteps.addTo(steps);
      ExtensionSteps.addTo(steps);
    }
    return steps;
  }

  private static Function<String, Duration> timeouts(Flags flags) {
    String general = System.getenv().getOrDefault("STEP_TIMEOUT_MS", "");
    flags.require(general.matches("\\d{0,9}"), "STEP_TIMEOUT_MS cannot be " + general);
    Duration fallback =
        general.isEmpty()
            ? Fixtures.convention("stepTimeoutMs")
            : Duration.ofMillis(Long.parseLong(general));
    Map<String, Duration> overrides = new HashMap<>();
    for (String item : items(System.getenv().getOrDefault("STEP_TIMEOUTS", ""))) {
      flags.require(item.matches("[^=]+=\\d{1,9}"), "STEP_TIMEOUTS cannot hold " + item);
      String[] parts = item.split("=");
      overrides.put(parts[0], Duration.ofMillis(Long.parseLong(parts[1])));
    }
    return id -> overrides.getOrDefault(id, fallback);
  }

  private static List<String> items(String list) {
    return Stream.of(list.split(",")).map(String::strip).filter(item -> !item.isEmpty()).toList();
  }

  private static boolean perform(Run run, String id, Step step, Duration timeout)
      throws InterruptedException {
    if (step == null) {
      System.out.println(StepLine.format(id, false, 0, "unknown-step"));
      return false;
    }
    long started = System.nanoTime();
    var task = new FutureTask<>(() -> step.run(run));
    new Thread(task, id).start();
    boolean passed = false;
    String detail;
    try {
      detail = task.get(timeout.toMillis(), TimeUnit.MILLISECONDS);
      passed = true;
    } catch (ExecutionException e) {
      detail = Checks.describe(e.getCause());
    } catch (TimeoutException e) {
      task.cancel(true);
      detail = "TIMEOUT after " + timeout.toMillis() + " ms";
    }
    System.out.println(StepLine.format(id, passed, StepLine.millisSince(started), detail));
    if (!passed && detail.startsWith("TIMEOUT") && Workarounds.worksAround("reconnect")) {
      run.reconnectIfDead();
    }
    return passed;
  }
}
