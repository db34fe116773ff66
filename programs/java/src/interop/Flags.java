package interop;

import java.util.HashMap;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;

/** The command line of either program. Bad usage ends the process with code 2. */
public final class Flags {
  private final String usage;
  private final Map<String, String> values = new HashMap<>();

  public Flags(String usage, Set<String> known, String[] args) {
    this.usage = usage;
    for (int i = 0; i < args.length; i += 2) {
      require(known.contains(args[i]), "unknown flag " + args[i]);
      require(i + 1 < args.length, args[i] + " needs a value");
      values.put(args[i], args[i + 1]);
    }
  }

  /** The value of a flag that has to be given, and to match a pattern. */
  public String get(String flag, String pattern) {
    require(values.containsKey(flag), flag + " is missing");
    return get(flag, pattern, null);
  }

  public String get(String flag, String pattern, String fallback) {
    String value = values.getOrDefault(flag, fallback);
    require(value.matches(pattern), flag + " cannot be " + value);
    return value;
  }

  /** The port to serve on, or nothing for stdio. */
  public OptionalInt port() {
    if (get("--transport", "stdio|http|ws").equals("stdio")) {
      return OptionalInt.empty();
    }
    int port = Integer.parseInt(get("--port", "\\d{1,5}"));
    require(port <= 65535, "--port cannot be " + port);
    return OptionalInt.of(port);
  }

  public String environment(String name) {
    String value = System.getenv().getOrDefault(name, "");
    require(!value.isBlank(), name + " is not set");
    return value;
  }

  public void require(boolean condition, String problem) {
    if (!condition) {
      System.err.println(problem + "\nusage: " + usage);
      System.exit(2);
    }
  }
}
