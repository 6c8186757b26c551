/* How the library marks its functions. */
#ifndef QUOIN_EXPORT_H
#define QUOIN_EXPORT_H

/* A static build defines this as empty, so that a host's shared library does not export Quoin. */
#ifndef QUOIN_API
#define QUOIN_API __attribute__((visibility("default")))
#endif

#endif
