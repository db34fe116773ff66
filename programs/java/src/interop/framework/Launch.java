package interop.framework;

import interop.Flags;
import interop.agent.Agents;
import interop.client.FrameworkClient;
import interop.host.Endpoint;
import java.util.Arrays;
import java.util.OptionalInt;
import java.util.Set;

/**
 * What a framework's application is started for. The launch scripts put {@code agent} or {@code
 * client} before their own arguments.
 */
public final class Launch {
  private static final String USAGE =
      "agent.sh [--web servlet|reactive] --transport stdio | --transport http|ws --port PORT";
  private static final Agents AGENTS = new Agents(ExtensionAnswer::new);

  private final String[] args;
  private final boolean isClient;

  /** The port to serve on. Without one, the application is to start no server. */
  public final OptionalInt port;

  /** Which of Spring's web stacks to use. */
  public final String web;

  public Launch(String[] words) {
    isClient = words[0].equals("client");
    args = Arrays.copyOfRange(words, 1, words.length);
    var flags =
        new Flags(USAGE, Set.of("--transport", "--port", "--web"), isClient ? new String[0] : args);
    port = isClient ? OptionalInt.empty() : flags.port();
    web = flags.get("--web", "servlet|reactive", "servlet");
  }

  public static Endpoint endpoint() {
    return new Endpoint(AGENTS::start);
  }

  /** Plays the client, or serves stdio, and then ends the process. */
  public void runWithoutServer() throws Exception {
    if (isClient) {
      FrameworkClient.play(args);
    } else {
      AGENTS.serveStdio();
    }
  }
}
