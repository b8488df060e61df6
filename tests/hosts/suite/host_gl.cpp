#include "host_gl.hpp"

#include <EGL/eglext.h>

#include <fstream>

#include "harness.hpp"

namespace {

// Adds the functions that a Khronos header declares for each version or extension that `has` takes.
void read_header(const char* path, const std::function<bool(const std::string&)>& has,
                 std::set<std::string>& functions) {
    std::ifstream file(text(GL_HEADERS, "/", path));
    CHECK(file.is_open());
    bool is_offered = false;
    for (std::string line; std::getline(file, line);) {
        const size_t name = line.find("APIENTRY gl");
        if (line.rfind("#ifndef GL_", 0) == 0)
            is_offered = has(line.substr(8));
        else if (is_offered && name != std::string::npos)
            functions.insert(line.substr(name + 9, line.find_first_of(" (", name + 9) - name - 9));
    }
}

// Only Mesa can be told to offer an old version. On any other driver the loader poses as one.
const char* posed_version;
// Mesa's ES 2.0 has no extension for instancing. So on ES 3, the loader poses as ES 2.0 with one.
bool adds_instancing;

// It also hides the extensions in HIDDEN_EXTENSIONS, which Mesa cannot turn off.
const GLubyte* get_string(GLenum name) {
    static std::string extensions;
    if (!eglGetCurrentContext()) return GL(GetString)(name);
    if (name == GL_VERSION && posed_version) return reinterpret_cast<const GLubyte*>(posed_version);
    if (name != GL_EXTENSIONS) return GL(GetString)(name);
    const std::string hidden =
        text(std::getenv("HIDDEN_EXTENSIONS") ? std::getenv("HIDDEN_EXTENSIONS") : "", " ");
    std::istringstream all(text(GL(GetString)(name)));
    extensions = adds_instancing ? "GL_ANGLE_instanced_arrays " : "";
    for (std::string each; all >> each;)
        if (hidden.find(each + " ") == std::string::npos) extensions += each + " ";
    return reinterpret_cast<const GLubyte*>(extensions.c_str());
}

void use_program(GLuint program) { HostGl::shared().state_changes++, GL(UseProgram)(program); }
void bind_texture(GLenum target, GLuint texture) {
    HostGl::shared().state_changes++, GL(BindTexture)(target, texture);
}
void enable(GLenum name) { HostGl::shared().state_changes++, GL(Enable)(name); }

// Mesa's software drivers keep what is invalidated, which would hide a mistake.
void invalidate(GLenum, GLsizei count, const GLenum* places) {
    HostGl::shared().invalidated += count;
    GLint second_color = GL_NONE, stencil_mask, stencil;
    GLboolean color_mask[4], depth_mask;
    GLfloat color[4], depth;
    if (!HostGl::shared().is_es || !HostGl::shared().is_old) GL(GetIntegerv)(GL_DRAW_BUFFER1, &second_color);
    GLbitfield mask = 0;
    for (const GLenum place : std::vector(places, places + count))
        mask |= place == GL_DEPTH_ATTACHMENT     ? GL_DEPTH_BUFFER_BIT
                : place == GL_STENCIL_ATTACHMENT ? GL_STENCIL_BUFFER_BIT
                : second_color == GL_NONE        ? GL_COLOR_BUFFER_BIT
                                                 : 0;
    // On ES 2.0, either half of a packed buffer takes the other with it.
    const GLbitfield packed = GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT;
    if (backend == KAKAN_BACKEND_GLES2 && mask & packed) mask |= packed;
    const bool has_scissor = GL(IsEnabled)(GL_SCISSOR_TEST);
    GL(GetBooleanv)(GL_COLOR_WRITEMASK, color_mask), GL(GetBooleanv)(GL_DEPTH_WRITEMASK, &depth_mask);
    GL(GetIntegerv)(GL_STENCIL_WRITEMASK, &stencil_mask), GL(GetIntegerv)(GL_STENCIL_CLEAR_VALUE, &stencil);
    GL(GetFloatv)(GL_COLOR_CLEAR_VALUE, color), GL(GetFloatv)(GL_DEPTH_CLEAR_VALUE, &depth);
    GL(Disable)(GL_SCISSOR_TEST), GL(ColorMask)(1, 1, 1, 1), GL(DepthMask)(1),
        GL(StencilMaskSeparate)(GL_FRONT, 255);
    GL(ClearColor)(1, 0, 1, 0.5f), GL(ClearDepthf)(0.25f), GL(ClearStencil)(0x55), GL(Clear)(mask);
    if (has_scissor) GL(Enable)(GL_SCISSOR_TEST);
    GL(ColorMask)(color_mask[0], color_mask[1], color_mask[2], color_mask[3]), GL(DepthMask)(depth_mask);
    GL(StencilMaskSeparate)(GL_FRONT, GLuint(stencil_mask)), GL(ClearStencil)(stencil);
    GL(ClearColor)(color[0], color[1], color[2], color[3]), GL(ClearDepthf)(depth);
}

} // namespace

HostGl& HostGl::shared() {
    static HostGl host;
    return host;
}

const kakan_gl_host_desc* lent_gl() { return &HostGl::shared().desc; }

HostGl::HostGl()
    : is_es(backend == KAKAN_BACKEND_GLES || backend == KAKAN_BACKEND_GLES2),
      is_old(backend >= KAKAN_BACKEND_GL21) {
    const EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
    const EGLint wanted[] = {EGL_SURFACE_TYPE,
                             EGL_PBUFFER_BIT,
                             EGL_RENDERABLE_TYPE,
                             is_es ? EGL_OPENGL_ES2_BIT : EGL_OPENGL_BIT,
                             EGL_RED_SIZE,
                             8,
                             EGL_ALPHA_SIZE,
                             8,
                             EGL_DEPTH_SIZE,
                             24,
                             EGL_STENCIL_SIZE,
                             8,
                             EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, 8, EGL_HEIGHT, 8, EGL_NONE},
                 version[] = {is_es ? EGL_CONTEXT_CLIENT_VERSION : EGL_NONE, 2, EGL_NONE};
    EGLConfig config;
    EGLint count = 0;
    CHECK(eglInitialize(display, nullptr, nullptr) && eglBindAPI(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
    CHECK(eglChooseConfig(display, wanted, &config, 1, &count) && count == 1);
    const EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    CHECK(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, nullptr, version)));
    desc = {sizeof desc, 0,
            [](const char* name, void* host) { return static_cast<HostGl*>(host)->address(name); }, this};
    if (!is_old) return;

    adds_instancing = text(GL(GetString)(GL_VERSION)).find("ES 3.") != std::string::npos;
    if (adds_instancing || text(GL(GetString)(GL_VERSION)).find("Mesa") == std::string::npos)
        posed_version = is_es ? "OpenGL ES 2.0" : "2.1 posed";
    CHECK_HAS(text(get_string(GL_VERSION)), is_es ? "ES 2.0" : "2.1 ");
    const std::string extensions = text(" ", get_string(GL_EXTENSIONS), " ");
    const auto has = [&](const std::string& section) {
        const bool is_core =
            section == "GL_ES_VERSION_2_0" || (section >= "GL_VERSION_1_0" && section <= "GL_VERSION_2_1");
        return is_core || extensions.find(" " + section + " ") != std::string::npos;
    };
    read_header(is_es ? "GLES2/gl2.h" : "GL/glcorearb.h", has, offered_);
    read_header(is_es ? "GLES2/gl2ext.h" : "GL/glext.h", has, offered_);
    // Of the fixed functions, which neither header has.
    if (!is_es) offered_.insert({"glPushClientAttrib", "glPopClientAttrib", "glDisableClientState"});
    // These extensions bring functions of later versions, under the same names.
    const std::tuple<const char*, const char*, const char*> borrowed[] = {
        {"GL_ARB_framebuffer_object", "GL_VERSION_3_0", "Framebuffer"},
        {"GL_ARB_framebuffer_object", "GL_VERSION_3_0", "Renderbuffer"},
        {"GL_ARB_framebuffer_object", "GL_VERSION_3_0", "GenerateMipmap"},
        {"GL_ARB_vertex_array_object", "GL_VERSION_3_0", "VertexArray"},
        {"GL_ARB_sampler_objects", "GL_VERSION_3_3", "Sampler"},
        {"GL_ARB_invalidate_subdata", "GL_VERSION_4_3", "InvalidateFramebuffer"},
        {"GL_ARB_clip_control", "GL_VERSION_4_5", "ClipControl"}};
    for (const auto& [extension, since, part] : borrowed) {
        std::set<std::string> later;
        read_header(
            "GL/glcorearb.h",
            [&, e = extension, s = since](const std::string& section) { return section == s && has(e); },
            later);
        for (const std::string& name : later)
            if (name.find(part) != std::string::npos) offered_.insert(name);
    }
    CHECK(offered_.count("glUseProgram") && !offered_.count("glDrawElementsInstanced") &&
          !offered_.count("glFenceSync"));
}

void* HostGl::address(const std::string& name) {
    if (is_old && !offered_.count(name)) return unknown;
    if (stand_ins.count(name)) return stand_ins[name];
    if (name == "glGetString") return reinterpret_cast<void*>(get_string);
    if (name == "glUseProgram") return reinterpret_cast<void*>(use_program);
    if (name == "glBindTexture") return reinterpret_cast<void*>(bind_texture);
    if (name == "glInvalidateFramebuffer" || name == "glDiscardFramebufferEXT")
        return reinterpret_cast<void*>(invalidate);
    if (name == "glEnable") return reinterpret_cast<void*>(enable);
    return reinterpret_cast<void*>(
        eglGetProcAddress(name.substr(0, adds_instancing ? name.find("ANGLE") : name.size()).c_str()));
}
