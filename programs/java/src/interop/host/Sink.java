package interop.host;

import java.util.concurrent.CompletionStage;

/** A framework's open event stream or WebSocket. Neither method may block. */
public interface Sink {
  /** Writes an event or a text message. The next write comes once this one is complete. */
  CompletionStage<?> write(byte[] bytes);

  /** Ends the stream. A write may still be under way. */
  void close();
}
