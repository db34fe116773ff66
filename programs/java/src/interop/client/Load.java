package interop.client;

import interop.Flags;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Many SDK clients at once, each on its own connection. It prints the lines of `acp-run load`. */
public final class Load {
  private static final String USAGE = "load.sh --url URL --clients N --prompts N";
  private static final int LIMIT_SECONDS = 120;

  private final List<Run> clients = new ArrayList<>();
  private final AtomicInteger echoed = new AtomicInteger();
  private final AtomicInteger updates = new AtomicInteger();

  private Load() {}

  public static void main(String[] args) throws IOException, InterruptedException {
    var flags = new Flags(USAGE, Set.of("--url", "--clients", "--prompts"), args);
    var target = new Target(null, URI.create(flags.get("--url", "(http|ws)s?://\\S+")));
    int count = Integer.parseInt(flags.get("--clients", "[1-9]\\d{0,3}"));
    int prompts = Integer.parseInt(flags.get("--prompts", "\\d{1,5}"));
    var load = new Load();
    while (load.clients.size() < count) {
      load.clients.add(new Run(target));
    }
    int errors = load.forEach("ERROR", run -> load.prompt(run, prompts));
    System.out.printf(
        "RESULT expected=%d ok=%d errors=%d updates=%d%nPEAK_REACHED%n",
        count * prompts, load.echoed.get(), errors, load.updates.get());
    int closeErrors = load.forEach("CLOSE_ERROR", ConnectionSteps::close);
    System.out.printf("RESULT close_errors=%d%nCLOSED%n", closeErrors);
    for (Run run : load.clients) {
      run.close();
    }
    System.exit(0);
  }

  private String prompt(Run run, int prompts) throws InterruptedException {
    run.connect().block();
    Conversation session = run.session();
    for (int turn = 0; turn < prompts; turn++) {
      updates.addAndGet(session.echo(session.id() + " " + turn).updates().size());
      session.forgetUpdates();
      echoed.incrementAndGet();
    }
    return "echoed";
  }

  /** Plays a step on every client at once, and prints and counts the failures. */
  private int forEach(String marker, Step step) throws InterruptedException {
    var threads = Executors.newCachedThreadPool();
    List<Callable<String>> tasks =
        clients.stream().<Callable<String>>map(run -> () -> step.run(run)).toList();
    int failures = 0;
    for (Future<String> task : threads.invokeAll(tasks, LIMIT_SECONDS, TimeUnit.SECONDS)) {
      try {
        task.get();
      } catch (ExecutionException | CancellationException e) {
        failures++;
        String cause = task.isCancelled() ? "TIMEOUT" : Checks.describe(e.getCause());
        System.out.println(marker + " " + cause);
      }
    }
    return failures;
  }
}
