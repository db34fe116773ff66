package interop.hosttest;

import com.fasterxml.jackson.databind.JsonNode;
import interop.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;

/** One connection to the host, in plain HTTP with no SDK. */
final class Client {
  static final String SESSION_ID = "Acp-Session-Id";
  private static final String CONNECTION_ID = "Acp-Connection-Id";

  /** An open event stream. */
  record Events(HttpResponse<InputStream> response, BufferedReader lines) {
    JsonNode next() throws IOException {
      for (String line; (line = lines.readLine()) != null; ) {
        if (line.startsWith("data: ")) {
          return Json.parse(line.substring("data: ".length()));
        }
      }
      throw new IOException("the stream ended");
    }
  }

  private final HttpClient http;
  private final URI url;
  private String connection;
  private int requests;

  Client(URI url, HttpClient.Version version) throws IOException, InterruptedException {
    this.url = url;
    http = HttpClient.newBuilder().version(version).build();
    var response = send(post(call("initialize", Map.of("protocolVersion", 1))));
    connection = response.headers().firstValue(CONNECTION_ID).orElseThrow();
  }

  /** The text of a request with a new id. */
  String call(String method, Map<String, ?> params) {
    return Json.tree(Map.of("jsonrpc", "2.0", "id", ++requests, "method", method, "params", params))
        .toString();
  }

  HttpRequest.Builder request() {
    var request = HttpRequest.newBuilder(url);
    return connection == null ? request : request.header(CONNECTION_ID, connection);
  }

  HttpRequest.Builder post(String body) {
    return request().header("Content-Type", "application/json").POST(BodyPublishers.ofString(body));
  }

  HttpRequest.Builder prompt(String session, String text) {
    var blocks = List.of(Map.of("type", "text", "text", text));
    return post(call("session/prompt", Map.of("sessionId", session, "prompt", blocks)))
        .header(SESSION_ID, session);
  }

  HttpResponse<String> send(HttpRequest.Builder request) throws IOException, InterruptedException {
    return http.send(request.build(), BodyHandlers.ofString());
  }

  /** Opens the connection's stream, or with a session header that session's. */
  Events open(String... headers) throws IOException, InterruptedException {
    var request = request().header("Accept", "text/event-stream");
    if (headers.length > 0) {
      request.headers(headers);
    }
    var response = http.send(request.build(), BodyHandlers.ofInputStream());
    return new Events(
        response,
        new BufferedReader(new InputStreamReader(response.body(), StandardCharsets.UTF_8)));
  }

  /** Leaves the connection's stream open, so it can be called once. */
  String newSession() throws IOException, InterruptedException {
    send(post(call("session/new", Map.of("cwd", "/", "mcpServers", List.of()))));
    return open().next().requiredAt("/result/sessionId").asText();
  }
}
