package interop;

/** A step needs something for which the SDK's builders and records have no API. */
public final class Inexpressible extends RuntimeException {
  private static final long serialVersionUID = 1;

  public Inexpressible(String what) {
    super("the SDK cannot express " + what);
  }
}
