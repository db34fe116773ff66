package interop;

import java.util.concurrent.TimeUnit;

/** The line in which a program reports a step. */
public final class StepLine {
  private static final int MAX_DETAIL = 400;

  private StepLine() {}

  public static String format(String id, boolean passed, long millis, String detail) {
    String cut = detail.length() > MAX_DETAIL ? detail.substring(0, MAX_DETAIL) + "..." : detail;
    return "STEP "
        + id
        + (passed ? " PASS (" : " FAIL (")
        + millis
        + " ms) -> "
        + cut.replaceAll("\\R", " ");
  }

  public static long millisSince(long nanoTime) {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - nanoTime);
  }
}
