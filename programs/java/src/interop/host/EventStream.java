package interop.host;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.HttpVersion;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.util.Callback;

/** The server-sent events that answer one GET. */
final class EventStream implements Outbox.Reader {
  static final String MEDIA_TYPE = "text/event-stream";

  private static final byte[] COMMENT = ": keep-alive\n\n".getBytes(StandardCharsets.UTF_8);
  private static final byte[] BEFORE = "data: ".getBytes(StandardCharsets.UTF_8);
  private static final byte[] AFTER = "\n\n".getBytes(StandardCharsets.UTF_8);

  private final Exchange exchange;
  private boolean writing;
  private boolean closed;

  private EventStream(Exchange exchange) {
    this.exchange = exchange;
  }

  static void open(Exchange exchange, Outbox outbox) {
    var stream = new EventStream(exchange);
    // The lock holds back a write from another thread until the headers are set.
    synchronized (stream) {
      if (!outbox.attach(stream)) {
        exchange.refuse(HttpStatus.CONFLICT_409, "this stream is open already");
        return;
      }
      exchange.setStatus(HttpStatus.OK_200);
      exchange
          .response()
          .getHeaders()
          .put("Content-Type", MEDIA_TYPE)
          .put("Cache-Control", "no-cache");
      stream.whenClientLeaves(() -> outbox.detach(stream));
    }
    // The first write sends the headers.
    outbox.keepAlive();
  }

  private void whenClientLeaves(Runnable action) {
    exchange.request().addFailureListener(failure -> action.run());
    if (isHttp1()) {
      // Jetty does not read during a response, so it would notice only when a write fails, and
      // until then the stream could not be reopened. The socket is readable only at its end.
      exchange.response().getHeaders().put("Connection", "close");
      // That alone would turn chunking off. Clients then read 8 KiB at a time, which takes the
      // Rust SDK's quadratic event parser many seconds for a large event.
      exchange.response().getHeaders().put("Transfer-Encoding", "chunked");
      socket().tryFillInterested(Callback.from(action));
    }
  }

  @Override
  public void write(byte[] frame, Callback done) {
    synchronized (this) {
      if (closed) {
        return;
      }
      writing = true;
    }
    ByteBuffer event =
        frame.length == 0
            ? ByteBuffer.wrap(COMMENT)
            : ByteBuffer.allocate(BEFORE.length + frame.length + AFTER.length)
                .put(BEFORE)
                .put(frame)
                .put(AFTER)
                .flip();
    exchange.response().write(false, event, Callback.from(this::written, done));
  }

  private void written() {
    synchronized (this) {
      writing = false;
      if (!closed) {
        return;
      }
    }
    finish();
  }

  /** Ends the response, after the write in progress if there is one. */
  @Override
  public void close() {
    synchronized (this) {
      closed = true;
      if (writing) {
        return;
      }
    }
    finish();
  }

  private void finish() {
    // Closing the socket withdraws the read that watched it, which Jetty would trip over.
    Runnable release = isHttp1() ? socket()::close : () -> {};
    exchange.response().write(true, null, Callback.from(release, exchange.callback()));
  }

  private boolean isHttp1() {
    return exchange.request().getConnectionMetaData().getHttpVersion() != HttpVersion.HTTP_2;
  }

  private EndPoint socket() {
    return exchange.request().getConnectionMetaData().getConnection().getEndPoint();
  }
}
