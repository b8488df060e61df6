// What a case can tell the stand-in for EGL, and learn from it.

#ifndef WATCHED_EGL_H
#define WATCHED_EGL_H

typedef struct {
    // How often eglMakeCurrent was called, and any function of GL whose name starts with glGet or glIs.
    int makes_current, queries;
    // The name of the last of those queries.
    const char* last_query;
    // Whether it poses as a driver with no OpenGL ES.
    int lacks_es;
} Watched;

#ifdef __cplusplus
#include <dlfcn.h>

#include <stdexcept>

inline Watched& watched_egl() {
    void* found = dlsym(RTLD_DEFAULT, "watched");
    return found ? *static_cast<Watched*>(found) : throw std::runtime_error("EGL is not the stand-in");
}
#endif

#endif
