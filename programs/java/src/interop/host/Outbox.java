package interop.host;

import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;

/**
 * The frames of one stream, in order. They wait here while the stream has no reader, and leave only
 * once they are written.
 */
public final class Outbox {
  /** An empty frame only shows that the stream is alive. */
  private static final byte[] KEEP_ALIVE = {};

  private final Queue<byte[]> frames = new ArrayDeque<>();
  private final AtomicLong queuedBytes;
  private Reader reader;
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

  /** Takes a reader, unless there is one. It is given each frame as {@code framing} wraps it. */
  synchronized Optional<Reader> attach(UnaryOperator<byte[]> framing) {
    if (reader != null) {
      return Optional.empty();
    }
    reader = new Reader(framing);
    return Optional.of(reader);
  }

  /** Gives the reader a frame even if none is queued. Returns whether it is reading. */
  boolean keepAlive() {
    boolean reading;
    synchronized (this) {
      reading = reader != null && reader.sink != null;
      if (reader != null && frames.isEmpty()) {
        frames.add(KEEP_ALIVE);
      }
    }
    flush();
    return reading;
  }

  void close() {
    synchronized (this) {
      closed = true;
      frames.clear();
    }
    flush();
  }

  private void flush() {
    Reader current;
    boolean ended;
    synchronized (this) {
      current = reader;
      ended = closed;
    }
    if (current != null && ended) {
      current.leave();
    } else if (current != null) {
      current.pump();
    }
  }

  /** One client's hold on the stream. It gets no frame before it is started. */
  public final class Reader {
    private final UnaryOperator<byte[]> framing;
    private Sink sink;
    private boolean writing;

    private Reader(UnaryOperator<byte[]> framing) {
      this.framing = framing;
    }

    public void start(Sink opened) {
      boolean left;
      synchronized (Outbox.this) {
        sink = opened;
        left = reader != this;
      }
      if (left) {
        opened.close();
      } else {
        flush();
      }
    }

    /** Frees the stream for another reader, and closes the sink. */
    public void leave() {
      Sink opened;
      synchronized (Outbox.this) {
        if (reader != this) {
          return;
        }
        reader = null;
        opened = sink;
      }
      if (opened != null) {
        opened.close();
      }
    }

    /** A loop, since writes that complete at once would otherwise overflow the stack. */
    private void pump() {
      for (byte[] frame = take(); frame != null; frame = take()) {
        CompletableFuture<?> written = write(frame);
        if (!written.isDone()) {
          written.thenRun(this::pump);
          return;
        }
      }
    }

    private byte[] take() {
      synchronized (Outbox.this) {
        if (reader != this || sink == null || writing || frames.isEmpty()) {
          return null;
        }
        writing = true;
        return frames.peek();
      }
    }

    private CompletableFuture<?> write(byte[] frame) {
      return CompletableFuture.completedFuture(framing.apply(frame))
          .thenCompose(sink::write)
          .whenComplete(
              (result, failure) -> {
                if (failure != null) {
                  leave();
                } else {
                  written(frame);
                }
              });
    }

    private void written(byte[] frame) {
      synchronized (Outbox.this) {
        writing = false;
        if (frames.peek() == frame) {
          queuedBytes.addAndGet(-frames.remove().length);
        }
      }
    }
  }
}
