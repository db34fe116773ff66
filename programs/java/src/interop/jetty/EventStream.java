package interop.jetty;

import interop.host.Outbox;
import interop.host.Sink;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.eclipse.jetty.http.HttpVersion;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** The server-sent events that answer one GET. */
final class EventStream implements Sink {
  private final Request request;
  private final Response response;
  private final Callback ended;
  private boolean writing;
  private boolean closed;

  EventStream(Request request, Response response, Callback ended) {
    this.request = request;
    this.response = response;
    this.ended = ended;
  }

  void carry(Outbox.Reader events) {
    request.addFailureListener(failure -> events.leave());
    if (isHttp1()) {
      // Jetty does not read during a response, so it would notice only when a write fails, and
      // until then the stream could not be reopened. The socket is readable only at its end.
      response.getHeaders().put("Connection", "close");
      // That alone would turn chunking off. Clients then read 8 KiB at a time, which takes the
      // Rust SDK's quadratic event parser many seconds for a large event.
      response.getHeaders().put("Transfer-Encoding", "chunked");
      socket().tryFillInterested(Callback.from(events::leave));
    }
    events.start(this);
  }

  @Override
  public CompletionStage<?> write(byte[] event) {
    synchronized (this) {
      if (closed) {
        return CompletableFuture.failedFuture(new ClosedChannelException());
      }
      writing = true;
    }
    var done = new Callback.Completable();
    response.write(false, ByteBuffer.wrap(event), Callback.from(this::written, done));
    return done;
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
    response.write(true, null, Callback.from(release, ended));
  }

  private boolean isHttp1() {
    return request.getConnectionMetaData().getHttpVersion() != HttpVersion.HTTP_2;
  }

  private EndPoint socket() {
    return request.getConnectionMetaData().getConnection().getEndPoint();
  }
}
