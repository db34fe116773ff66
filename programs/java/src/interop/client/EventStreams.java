package interop.client;

import interop.host.Endpoint;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The open event streams of one HTTP connection, each read by a thread of its own. */
final class EventStreams {
  private static final Logger LOG = LoggerFactory.getLogger(EventStreams.class);

  /** A server may hold a stream's head back until its first event. */
  private static final long HEAD_WAIT_MS = 1000;

  private final HttpClient http;
  private final BiConsumer<String, String> events;
  private final Map<String, Future<?>> readers = new ConcurrentHashMap<>();
  private volatile boolean closed;

  /** {@code events} is given the name of a stream, and the data of an event on it. */
  EventStreams(HttpClient http, BiConsumer<String, String> events) {
    this.http = http;
    this.events = events;
  }

  /** Opens a stream unless it is open. One that was refused or has ended is opened again. */
  void open(String name, HttpRequest get) throws InterruptedException {
    Future<?> earlier = readers.get(name);
    if (earlier != null && !earlier.isDone()) {
      return;
    }
    var answered = new CountDownLatch(1);
    var reader = new FutureTask<Void>(() -> read(name, get, answered), null);
    readers.put(name, reader);
    Endpoint.WORKERS.execute(reader);
    answered.await(HEAD_WAIT_MS, TimeUnit.MILLISECONDS);
  }

  void close() {
    closed = true;
    readers.values().forEach(reader -> reader.cancel(true));
  }

  private void read(String name, HttpRequest get, CountDownLatch answered) {
    try {
      // The JDK's own line subscriber takes many seconds for an event of some megabytes.
      var response = http.send(get, BodyHandlers.ofInputStream());
      answered.countDown();
      try (InputStream body = response.body()) {
        if (response.statusCode() != 200) {
          throw new IOException("its GET got HTTP " + response.statusCode());
        }
        parse(name, new BufferedReader(new InputStreamReader(body, StandardCharsets.UTF_8)));
      }
    } catch (IOException | InterruptedException e) {
      if (!closed) {
        LOG.warn("an event stream broke: {}", e.toString());
      }
    } finally {
      answered.countDown();
    }
  }

  private void parse(String name, BufferedReader lines) throws IOException {
    List<String> data = new ArrayList<>();
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      if (line.startsWith("data:")) {
        data.add(line.substring(line.startsWith("data: ") ? 6 : 5));
      } else if (line.isEmpty() && !data.isEmpty()) {
        events.accept(name, String.join("\n", data));
        data.clear();
      }
    }
  }
}
