package ksim.junit;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Lets a test's timeout end a wait. A read from a socket or a pipe ignores interrupts, so another thread does it. */
final class Interruptible {
  private static final ExecutorService READERS = Executors.newCachedThreadPool(work -> {
    Thread thread = new Thread(work, "ksim-reader");
    thread.setDaemon(true);
    return thread;
  });

  private Interruptible() {}

  static void check() {
    if (Thread.currentThread().isInterrupted()) {
      throw interrupted(new InterruptedException());
    }
  }

  static <T> T call(Callable<T> read) throws IOException {
    try {
      return READERS.submit(read).get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw interrupted(e);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof IOException failure ? failure : new IOException(e.getCause());
    }
  }

  /** Does work without waiting for it. */
  static void leave(Runnable work) {
    READERS.execute(work);
  }

  /** Returns a stream whose reads of arrays are interruptible. */
  static InputStream stream(InputStream source) {
    return new FilterInputStream(source) {
      @Override
      public int read(byte[] bytes, int offset, int length) throws IOException {
        return call(() -> source.read(bytes, offset, length));
      }
    };
  }

  private static KsimException interrupted(InterruptedException cause) {
    return new KsimException("interrupted while waiting for the cluster", cause);
  }
}
