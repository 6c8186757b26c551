package quoin;

import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.Map;
import org.tensorflow.lite.Delegate;

/** Runs a model on Quoin. Give it to {@code addDelegate}, and close it after its interpreters. */
public final class QuoinDelegate implements Delegate {
  static {
    System.loadLibrary("quoin_litert");
  }

  private long handle;

  public QuoinDelegate() {
    this(Collections.<String, String>emptyMap());
  }

  /**
   * @param options as in docs/litert.md
   * @throws IllegalArgumentException if one of them is wrong
   */
  public QuoinDelegate(Map<String, String> options) {
    StringBuilder text = new StringBuilder();
    for (Map.Entry<String, String> option : options.entrySet()) {
      if (option.getKey().indexOf(0) >= 0 || option.getValue().indexOf(0) >= 0) {
        throw new IllegalArgumentException("an option holds a NUL");
      }
      text.append(option.getKey()).append('\0').append(option.getValue()).append('\0');
    }
    // Bytes cross JNI, since its strings are not quite UTF-8.
    byte[] message = new byte[256];
    handle = create(text.toString().getBytes(StandardCharsets.UTF_8), message);
    if (handle == 0) {
      throw new IllegalArgumentException(new String(message, StandardCharsets.UTF_8).trim());
    }
  }

  @Override
  public synchronized long getNativeHandle() {
    if (handle == 0) {
      throw new IllegalStateException("the delegate is closed");
    }
    return handle;
  }

  @Override
  public synchronized void close() {
    delete(handle);
    handle = 0;
  }

  private static native long create(byte[] options, byte[] message);

  private static native void delete(long handle);
}
