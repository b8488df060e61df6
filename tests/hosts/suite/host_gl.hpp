// A GL context of the test's own, to lend to kakan.

#ifndef HOST_GL_HPP
#define HOST_GL_HPP

#include <kakan.h>

#include <map>
#include <set>
#include <string>

#define EGL_NO_X11
#include <EGL/egl.h>
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>

// Calls a function for the test itself, which gets any that Mesa has.
#define GL(name) reinterpret_cast<decltype(&gl##name)>(eglGetProcAddress("gl" #name))

// Has kakan call a function without captures in place of one of GL's.
#define STAND_IN(name, ...) \
    (HostGl::shared().stand_ins["gl" #name] = reinterpret_cast<void*>(decltype (&gl##name)(__VA_ARGS__)))

// Its default framebuffer has 8x8 pixels, with depth and stencil.
class HostGl {
public:
    // Made for the backend under test, and current on the thread that first asks.
    static HostGl& shared();

    kakan_gl_host_desc desc;
    bool is_es, is_old;
    // How often kakan has called glUseProgram, glBindTexture and glEnable, together.
    int state_changes = 0;
    // How many attachments it has invalidated. Each is then scribbled over.
    int invalidated = 0;
    // What the loader gives to later contexts in place of Mesa's functions. Null withholds one.
    std::map<std::string, void*> stand_ins;
    // What it gives for a function that an old tier lacks. Many loaders never answer null.
    void* unknown = nullptr;

private:
    HostGl();
    void* address(const std::string& name);

    // On the old tiers, all that the loader gives: Mesa itself would run newer functions too.
    std::set<std::string> offered_;
};

#endif
