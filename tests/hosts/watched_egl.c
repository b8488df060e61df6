// Stands in for libEGL. It counts calls, and like NVIDIA's driver refuses a config whose visual is not the
// window's.

#define _GNU_SOURCE
#include "watched_egl.h"

#include <X11/Xlib.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    EGL_NATIVE_VISUAL_ID = 0x302E,
    EGL_RENDERABLE_TYPE = 0x3040,
    EGL_OPENGL_BIT = 8,
    EGL_PLATFORM_X11 = 0x31D5,
};

// Every argument and result of these functions is an integer or a pointer, so one type serves all.
typedef uintptr_t Word;
#define PARAMETERS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h
#define ARGUMENTS a, b, c, d, e, f, g, h
typedef Word (*Call)(PARAMETERS);

Watched watched;

static Call real(const char* name) {
    static void* library;
    if (!library) library = dlopen(REAL_EGL, RTLD_NOW | RTLD_DEEPBIND);
    Call call;
    *(void**)&call = dlsym(library, name);
    return call;
}

#define FORWARD(name) \
    Word name(PARAMETERS) { return real(#name)(ARGUMENTS); }

// clang-format off
FORWARD(eglBindAPI) FORWARD(eglBindTexImage) FORWARD(eglChooseConfig) FORWARD(eglCopyBuffers)
FORWARD(eglCreateContext) FORWARD(eglCreatePbufferFromClientBuffer) FORWARD(eglCreatePbufferSurface)
FORWARD(eglCreatePixmapSurface) FORWARD(eglDestroyContext) FORWARD(eglDestroySurface) FORWARD(eglGetConfigs)
FORWARD(eglGetCurrentContext) FORWARD(eglGetCurrentDisplay) FORWARD(eglGetCurrentSurface) FORWARD(eglGetDisplay)
FORWARD(eglGetPlatformDisplay) FORWARD(eglInitialize) FORWARD(eglQueryAPI) FORWARD(eglQueryContext)
FORWARD(eglQueryString) FORWARD(eglQuerySurface) FORWARD(eglReleaseTexImage) FORWARD(eglReleaseThread)
FORWARD(eglSurfaceAttrib) FORWARD(eglSwapBuffers) FORWARD(eglSwapInterval) FORWARD(eglTerminate)
FORWARD(eglWaitClient) FORWARD(eglWaitGL) FORWARD(eglWaitNative)
    // clang-format on

    Word eglMakeCurrent(PARAMETERS) {
    watched.makes_current++;
    return real("eglMakeCurrent")(ARGUMENTS);
}

Word eglGetConfigAttrib(PARAMETERS) {
    const Word result = real("eglGetConfigAttrib")(ARGUMENTS);
    if (watched.lacks_es && (int)c == EGL_RENDERABLE_TYPE) *(int*)d &= EGL_OPENGL_BIT;
    return result;
}

static Display* x_display;
static Call real_get_display;
static int own_error;

static Word get_display(PARAMETERS) {
    if ((int)a == EGL_PLATFORM_X11) x_display = (Display*)b;
    return real_get_display(ARGUMENTS);
}

Word eglCreateWindowSurface(PARAMETERS) {
    XWindowAttributes window;
    int visual = 0;
    XGetWindowAttributes(x_display, c, &window);
    real("eglGetConfigAttrib")(a, b, EGL_NATIVE_VISUAL_ID, (Word)&visual, 0, 0, 0, 0);
    if (XVisualIDFromVisual(window.visual) == (VisualID)visual)
        return real("eglCreateWindowSurface")(ARGUMENTS);
    own_error = 0x3005; // EGL_BAD_CONFIG
    return 0;
}

Word eglGetError(PARAMETERS) {
    const int error = own_error;
    own_error = 0;
    return error ? (Word)error : real("eglGetError")(ARGUMENTS);
}

// Each query that is looked up gets one of these functions, which counts it and passes it on.
enum { QUERIES = 256 };
static struct {
    char* name;
    Call call;
} queries[QUERIES];

static Word count_query(int index, PARAMETERS) {
    watched.queries++;
    watched.last_query = queries[index].name;
    return queries[index].call(ARGUMENTS);
}

// clang-format off
#define SIXTEEN(X, high) \
    X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7) \
    X(high##8) X(high##9) X(high##A) X(high##B) X(high##C) X(high##D) X(high##E) X(high##F)
#define EACH_QUERY(X) \
    SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) \
    SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xA) SIXTEEN(X, 0xB) \
    SIXTEEN(X, 0xC) SIXTEEN(X, 0xD) SIXTEEN(X, 0xE) SIXTEEN(X, 0xF)
#define DEFINE_QUERY(index) static Word query_##index(PARAMETERS) { return count_query(index, ARGUMENTS); }
#define NAME_QUERY(index) query_##index,
EACH_QUERY(DEFINE_QUERY)
static const Call counters[QUERIES] = {EACH_QUERY(NAME_QUERY)};
// clang-format on

Call eglGetProcAddress(const char* name) {
    const Call call = (Call)real("eglGetProcAddress")((Word)name, 0, 0, 0, 0, 0, 0, 0);
    if (call && strcmp(name, "eglGetPlatformDisplayEXT") == 0) return real_get_display = call, get_display;
    if (!call || (strncmp(name, "glGet", 5) != 0 && strncmp(name, "glIs", 4) != 0)) return call;
    for (int index = 0; index < QUERIES; index++) {
        if (!queries[index].name) queries[index].name = strdup(name), queries[index].call = call;
        if (strcmp(queries[index].name, name) == 0) return counters[index];
    }
    abort();
}
