package interop.host;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicLong;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.IteratingCallback;

/**
 * The frames of one stream, in order. They wait here while the stream has no reader, and leave only
 * once they are written.
 */
final class Outbox {
  /** An open event stream or WebSocket. It is given one write at a time. */
  interface Reader {
    /** Writes a frame; an empty one only shows that the stream is alive. */
    void write(byte[] frame, Callback done);

    void close();
  }

  private static final byte[] KEEP_ALIVE = {};

  private final Queue<byte[]> frames = new ArrayDeque<>();
  private final AtomicLong queuedBytes;
  private Pump pump;
  private boolean closed;

  Outbox(AtomicLong queuedBytes) {
    this.queuedBytes = queuedBytes;
  }

  void add(byte[] frame) {
    synchronized (this) {
      if (!closed) {
        frames.add(frame);
      }
    }
    flush();
  }

  /** Takes a reader, unless there is one. Nothing is written to it before the next flush. */
  synchronized boolean attach(Reader reader) {
    if (pump != null) {
      return false;
    }
    pump = new Pump(reader);
    return true;
  }

  /** Lets go of a reader whose client has left. */
  void detach(Reader reader) {
    synchronized (this) {
      if (pump == null || pump.reader != reader) {
        return;
      }
      pump = null;
    }
    reader.close();
  }

  /** Writes to the reader even if nothing is queued. Returns false if there is none. */
  boolean keepAlive() {
    synchronized (this) {
      if (pump == null) {
        return false;
      }
      if (frames.isEmpty()) {
        frames.add(KEEP_ALIVE);
      }
    }
    flush();
    return true;
  }

  void close() {
    synchronized (this) {
      closed = true;
      frames.clear();
    }
    flush();
  }

  private void flush() {
    Pump current;
    boolean ended;
    synchronized (this) {
      current = pump;
      ended = closed;
    }
    if (current != null && ended) {
      detach(current.reader);
    } else if (current != null) {
      current.iterate();
    }
  }

  /** Feeds one reader, for as long as it is the attached one. */
  private final class Pump extends IteratingCallback {
    final Reader reader;
    private byte[] inFlight;

    Pump(Reader reader) {
      this.reader = reader;
    }

    @Override
    protected Action process() {
      synchronized (Outbox.this) {
        if (inFlight != null && frames.peek() == inFlight) {
          queuedBytes.addAndGet(-frames.remove().length);
        }
        inFlight = pump == this ? frames.peek() : null;
      }
      if (inFlight == null) {
        return Action.IDLE;
      }
      reader.write(inFlight, this);
      return Action.SCHEDULED;
    }

    @Override
    protected void onCompleteFailure(Throwable cause) {
      detach(reader);
    }
  }
}
