package interop.hosttest;

import static interop.hosttest.Client.SESSION_ID;
import static java.net.http.HttpClient.Version.HTTP_1_1;
import static java.net.http.HttpClient.Version.HTTP_2;
import static java.nio.charset.StandardCharsets.US_ASCII;

import interop.Flags;
import interop.StepLine;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;

/** Tests what the Jetty host promises beyond the rules of `acp-run check agent`. */
public final class Main {
  private static final int MIB = 1 << 20;
  private static final long POLL_MS = 20;

  private final URI url;

  private Main(URI url) {
    this.url = url;
  }

  public static void main(String[] args) {
    var flags = new Flags("host-test.sh --url URL", Set.of("--url"), args);
    var test = new Main(URI.create(flags.get("--url", "http://\\S+")));
    report("host.refusals", test::refusals);
    report("host.refused-bodies", test::refusedBodies);
    report("host.chunked", test::chunked);
    report("host.h2c", test::h2c);
    report("host.reopen", test::reopen);
    report("host.queue-limit", test::queueLimit);
    System.exit(0);
  }

  private static void report(String id, Callable<String> test) {
    long started = System.nanoTime();
    boolean passed = false;
    String detail;
    try {
      detail = test.call();
      passed = true;
    } catch (Exception | AssertionError e) {
      detail = e.toString();
    }
    System.out.println(StepLine.format(id, passed, StepLine.millisSince(started), detail));
  }

  private static String equal(Object wanted, Object got) {
    if (!wanted.equals(got)) {
      throw new AssertionError("wanted " + wanted + ", got " + got);
    }
    return "got " + got;
  }

  private String refusals() throws Exception {
    var client = new Client(url, HTTP_1_1);
    var requests =
        List.of(
            client.request().header("Origin", "https://example.invalid").DELETE(),
            client.request().uri(url.resolve("/other")).DELETE(),
            client.request().PUT(BodyPublishers.noBody()),
            client.prompt("one", "hello").setHeader(SESSION_ID, "another"),
            client.post("[]"),
            client.request().header("Origin", "http://localhost:3000").DELETE());
    List<Integer> statuses = new ArrayList<>();
    for (var request : requests) {
      statuses.add(client.send(request).statusCode());
    }
    return equal(List.of(403, 404, 405, 400, 501, 202), statuses);
  }

  /** Each body outlasts the socket's buffers, and is sent whole before any answer is read. */
  private String refusedBodies() throws Exception {
    try (var socket = new Socket(url.getHost(), url.getPort())) {
      post(socket, "text/plain", 15 * MIB);
      post(socket, "application/json", 31 * MIB);
      var lines =
          new BufferedReader(new InputStreamReader(socket.getInputStream(), US_ASCII)).lines();
      var statuses = lines.filter(line -> line.startsWith("HTTP/")).map(line -> line.split(" ")[1]);
      return equal(List.of("415", "413"), statuses.limit(2).toList());
    }
  }

  private static void post(Socket socket, String type, int length) throws IOException {
    String head =
        "POST /acp HTTP/1.1\r\nHost: localhost\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n";
    socket.getOutputStream().write(head.formatted(type, length).getBytes(US_ASCII));
    socket.getOutputStream().write(new byte[length]);
  }

  private String chunked() throws Exception {
    var headers = new Client(url, HTTP_1_1).open().response().headers();
    return equal(Optional.of("chunked"), headers.firstValue("Transfer-Encoding"));
  }

  private String h2c() throws Exception {
    var client = new Client(url, HTTP_2);
    String session = client.newSession();
    client.send(client.prompt(session, "hello"));
    var events = client.open(SESSION_ID, session);
    equal("echo: ", textOf(events));
    return equal(HTTP_2, events.response().version());
  }

  /** A stream that its client dropped can be opened again, with nothing written to it first. */
  private String reopen() throws Exception {
    var client = new Client(url, HTTP_1_1);
    String session = client.newSession();
    client.open(SESSION_ID, session).response().body().close();
    Client.Events events;
    while ((events = client.open(SESSION_ID, session)).response().statusCode() == 409) {
      Thread.sleep(POLL_MS);
    }
    client.send(client.prompt(session, "hello"));
    equal(List.of("echo: ", "hello"), List.of(textOf(events), textOf(events)));
    return equal("end_turn", events.next().at("/result/stopReason").asText());
  }

  /**
   * Output that is read does not count towards the limit of 64 MiB. Unread, it ends the connection.
   */
  private String queueLimit() throws Exception {
    var client = new Client(url, HTTP_1_1);
    String session = client.newSession();
    String big = "#big " + 14 * MIB;
    var events = client.open(SESSION_ID, session);
    for (int turn = 0; turn < 5; turn++) {
      client.send(client.prompt(session, big));
      equal(14 * MIB, textOf(events).length());
      events.next();
    }
    client = new Client(url, HTTP_1_1);
    for (int turn = 0; turn < 5; turn++) {
      equal(202, client.send(client.prompt(session, big)).statusCode());
    }
    int status;
    while ((status = client.send(client.prompt(session, "hello")).statusCode()) == 202) {
      Thread.sleep(POLL_MS);
    }
    return equal(404, status);
  }

  private static String textOf(Client.Events events) throws Exception {
    return events.next().at("/params/update/content/text").asText();
  }
}
