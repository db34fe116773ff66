package interop.host;

import java.util.stream.Stream;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** One HTTP request with its response, and its line in the access log. */
record Exchange(Request request, Response response, Callback callback) {
  static final String JSON = "application/json";

  /** A request header's values, or the empty string. */
  String header(String name) {
    return String.join(", ", request.getHeaders().getValuesList(name));
  }

  /** Whether a header lists this media type, with or without parameters. */
  boolean lists(String header, String mediaType) {
    return Stream.of(header(header).split(","))
        .anyMatch(item -> item.split(";", 2)[0].strip().equalsIgnoreCase(mediaType));
  }

  void accept() {
    setStatus(HttpStatus.ACCEPTED_202);
    callback.succeeded();
  }

  void refuse(int status, String reason) {
    respond(status, "text/plain; charset=utf-8", reason + "\n");
  }

  void respond(int status, String contentType, String body) {
    setStatus(status);
    response.getHeaders().put("Content-Type", contentType);
    Content.Sink.write(response, true, body, callback);
  }

  void setStatus(int status) {
    response.setStatus(status);
    log(status);
  }

  void log(int status) {
    System.err.println(
        "[http] %s %s %s -> %d ct=\"%s\" accept=\"%s\" conn=\"%s\" sess=\"%s\" upgrade=\"%s\""
            .formatted(
                request.getMethod(),
                request.getHttpURI().getPath(),
                request.getConnectionMetaData().getHttpVersion(),
                status,
                header("Content-Type"),
                header("Accept"),
                header(Host.CONNECTION_ID),
                header(Host.SESSION_ID),
                header("Upgrade")));
  }
}
