// A GL context of the test's own, to lend to kakan.

#ifndef HOST_GL_HPP
#define HOST_GL_HPP

#include <kakan.h>

#include <set>
#include <string>

#define EGL_NO_X11
#include <EGL/egl.h>
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>

// Calls a function for the test itself, which gets any that Mesa has.
#define GL(name) reinterpret_cast<decltype(&gl##name)>(eglGetProcAddress("gl" #name))

// Its default framebuffer has 8x8 pixels, with depth and stencil.
class HostGl {
public:
    // Made for the backend under test, and current on the thread that first asks.
    static HostGl& shared();

    kakan_gl_host_desc desc;
    bool is_es, is_old;
    // How often kakan has called glUseProgram, glBindTexture and glEnable, together.
    int state_changes = 0;

private:
    HostGl();
    void* address(const std::string& name);

    // On the old tiers, all that the loader gives: Mesa itself would run newer functions too.
    std::set<std::string> offered_;
};

#endif
