package interop;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import reactor.core.scheduler.Schedulers;

/** A workaround hides a fault of the SDK. The runner switches one off to show that fault. */
public final class Workarounds {
  private static final Duration PAUSE = Duration.ofMillis(700);

  private Workarounds() {}

  public static boolean worksAround(String fault) {
    return !fault.equals(System.getenv("WITHOUT_WORKAROUND"));
  }

  /**
   * Plays a busy machine: the next thread that hands a message to the SDK's writer is put aside for
   * a moment. An SDK that is safe to call from several threads only gets slower.
   */
  public static void pauseNextSender() {
    var isDue = new AtomicBoolean(true);
    Schedulers.onScheduleHook(
        "pause",
        task -> {
          if (isDue.get() && isSending() && isDue.getAndSet(false)) {
            LockSupport.parkNanos(PAUSE.toNanos());
          }
          return task;
        });
  }

  private static boolean isSending() {
    return StackWalker.getInstance()
        .walk(calls -> calls.anyMatch(call -> call.getMethodName().equals("emitNext")));
  }
}
