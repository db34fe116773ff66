package interop.host;

import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The head of an HTTP request, in any framework.
 *
 * @param version as the access log gives it: {@code HTTP/1.1} or {@code HTTP/2.0}
 * @param headers the values of a header, whose name may be in any case
 */
public record Head(
    String method, String path, String version, Function<String, List<String>> headers) {
  public boolean asksForWebSocket() {
    return header("Upgrade").equalsIgnoreCase("websocket");
  }

  /** A header's values, or the empty string. */
  String header(String name) {
    return String.join(", ", headers.apply(name));
  }

  /** Whether a header lists this media type, with or without parameters. */
  boolean lists(String header, String mediaType) {
    return Stream.of(header(header).split(","))
        .anyMatch(item -> item.split(";", 2)[0].strip().equalsIgnoreCase(mediaType));
  }

  /** Writes the request's line of the access log. */
  public void log(int status) {
    System.err.println(
        "[http] %s %s %s -> %d ct=\"%s\" accept=\"%s\" conn=\"%s\" sess=\"%s\" upgrade=\"%s\""
            .formatted(
                method,
                path,
                version,
                status,
                header("Content-Type"),
                header("Accept"),
                header(Endpoint.CONNECTION_ID),
                header(Endpoint.SESSION_ID),
                header("Upgrade")));
  }
}
