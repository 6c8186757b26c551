import java.util.Map;
import quoin.QuoinDelegate;

/** Crosses JNI both ways. Run it with -ea. */
public final class DelegateTest {
  private static String refusal(Runnable action) {
    try {
      action.run();
      return "none";
    } catch (IllegalArgumentException | IllegalStateException error) {
      return error.getMessage();
    }
  }

  public static void main(String[] arguments) {
    QuoinDelegate delegate = new QuoinDelegate(Map.of("threads", "2", "exclude_ops", ""));
    assert delegate.getNativeHandle() != 0;
    delegate.close();
    delegate.close();
    assert refusal(delegate::getNativeHandle).contains("closed");
    new QuoinDelegate().close();
    String name = "sp\u00e9ed\ud83d\ude00";
    assert refusal(() -> new QuoinDelegate(Map.of(name, "1"))).contains("no option " + name);
    assert refusal(() -> new QuoinDelegate(Map.of("threads", "1\0"))).contains("NUL");
  }
}
