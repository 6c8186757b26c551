/* How the library marks its functions. */
#ifndef QUOIN_EXPORT_H
#define QUOIN_EXPORT_H

/* A static build defines this as empty, so that a host's shared library does not export Quoin, and
 * a DLL's build as dllexport. Callers on Windows need no mark, whichever library they link. */
#ifndef QUOIN_API
#if defined(_WIN32) || !defined(__GNUC__)
#define QUOIN_API
#else
#define QUOIN_API __attribute__((visibility("default")))
#endif
#endif

/* The same for libquoin_graph. */
#ifndef QUOIN_GRAPH_API
#define QUOIN_GRAPH_API QUOIN_API
#endif

#endif
