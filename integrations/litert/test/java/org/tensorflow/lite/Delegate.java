package org.tensorflow.lite;

/** Stands in for the interface in LiteRT's Android library, which needs Android. */
public interface Delegate extends java.io.Closeable {
  long getNativeHandle();
}
