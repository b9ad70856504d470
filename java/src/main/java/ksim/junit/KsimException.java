package ksim.junit;

/**
 * The cluster did not start or answer, or a step is wrong or cannot be done. A check that does not hold is an
 * {@link AssertionError} instead.
 */
public final class KsimException extends RuntimeException {
  private static final long serialVersionUID = 1;

  KsimException(String message) {
    super(message.strip());
  }

  KsimException(String message, Exception cause) {
    super(message + ": " + cause, cause);
  }
}
