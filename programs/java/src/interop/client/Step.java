package interop.client;

import interop.Inexpressible;

/** A step returns the detail of its PASS line, or throws the reason why it failed. */
interface Step {
  String run(Run run) throws Exception;

  static Step inexpressible(String what) {
    return run -> {
      throw new Inexpressible(what);
    };
  }
}
