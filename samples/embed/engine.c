#include "engine.h"

#define GL_GLEXT_PROTOTYPES
#include <SDL_opengl.h>

// The engine looks up its functions as it goes. Each is in both GL 2.1 and GL ES 2.0.
typedef void (*function)(void);
static function look_up(const char* name) {
    union {
        void* object;
        function code;
    } address = {SDL_GL_GetProcAddress(name)};
    return address.code;
}
#define GL(name, result, parameters) ((result(APIENTRY*) parameters)look_up("gl" #name))

static GLuint program, white;

static void compile(GLenum stage, const char* source) {
    const GLuint shader = GL(CreateShader, GLuint, (GLenum))(stage);
    GL(ShaderSource, void, (GLuint, GLsizei, const char* const*, const GLint*))(shader, 1, &source, NULL);
    GL(CompileShader, void, (GLuint))(shader);
    GL(AttachShader, void, (GLuint, GLuint))(program, shader);
}

static GLuint make_texture(int size, const void* pixels) {
    GLuint texture;
    GL(GenTextures, void, (GLsizei, GLuint*))(1, &texture);
    GL(BindTexture, void, (GLenum, GLuint))(GL_TEXTURE_2D, texture);
    GL(TexParameteri, void, (GLenum, GLenum, GLint))(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    GL(TexImage2D, void, (GLenum, GLint, GLint, GLsizei, GLsizei, GLint, GLenum, GLenum, const void*))(
        GL_TEXTURE_2D, 0, GL_RGBA, size, size, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    return texture;
}

SDL_Window* engine_start(const char* title, int width, int height, bool is_es, int major, int minor) {
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_PROFILE_MASK,
                        is_es ? SDL_GL_CONTEXT_PROFILE_ES : SDL_GL_CONTEXT_PROFILE_COMPATIBILITY);
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_MAJOR_VERSION, major);
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_MINOR_VERSION, minor);
    SDL_GL_SetAttribute(SDL_GL_RED_SIZE, 8);
    SDL_GL_SetAttribute(SDL_GL_DEPTH_SIZE, 24);
    SDL_Window* window =
        SDL_CreateWindow(title, SDL_WINDOWPOS_UNDEFINED, SDL_WINDOWPOS_UNDEFINED, width, height,
                         SDL_WINDOW_OPENGL | SDL_WINDOW_RESIZABLE | SDL_WINDOW_ALLOW_HIGHDPI);
    if (!window || !SDL_GL_CreateContext(window)) return NULL;
    SDL_GL_SetSwapInterval(1);

    program = GL(CreateProgram, GLuint, (void))();
    compile(
        GL_VERTEX_SHADER,
        "attribute vec2 corner; uniform vec4 u[3]; varying vec2 place; varying vec4 color; void main() {"
        "gl_Position = vec4(mix(u[0].xy, u[0].zw, corner), 0.0, 1.0); place = corner; color = mix(u[1], u[2], corner.y); }");
    compile(
        GL_FRAGMENT_SHADER,
        "#ifdef GL_ES\nprecision mediump float;\n#endif\nuniform sampler2D picture; varying vec2 place; varying vec4 color;"
        "void main() { gl_FragColor = color * texture2D(picture, place); }");
    GL(BindAttribLocation, void, (GLuint, GLuint, const char*))(program, 0, "corner");
    GL(LinkProgram, void, (GLuint))(program);
    white = make_texture(1, "\xFF\xFF\xFF\xFF");

    // All of this is set once, for good. Whoever else draws had better put it back.
    static const float corners[] = {0, 0, 1, 0, 0, 1, 1, 1};
    GL(UseProgram, void, (GLuint))(program);
    GL(VertexAttribPointer, void, (GLuint, GLint, GLenum, GLboolean, GLsizei, const void*))(
        0, 2, GL_FLOAT, GL_FALSE, 0, corners);
    GL(EnableVertexAttribArray, void, (GLuint))(0);
    GL(Enable, void, (GLenum))(GL_BLEND);
    GL(BlendFunc, void, (GLenum, GLenum))(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    return window;
}

unsigned engine_make_banner(void) {
    // A golden arrow that points up, on purple.
    Uint8 pixels[16][16][4];
    for (int y = 0; y < 16; y++) {
        for (int x = 0; x < 16; x++) {
            const int across = x < 8 ? 7 - x : x - 8;
            const bool is_gold = y >= 2 && (y < 8 ? across < 2 : across < 14 - y);
            SDL_memcpy(pixels[y][x], is_gold ? "\xFF\xD8\x50\xFF" : "\x80\x28\xA8\xFF", 4);
        }
    }
    return make_texture(16, pixels);
}

// `values` are its corners on screen, and its colours at the bottom and at the top.
static void draw_box(GLuint texture, const float values[12]) {
    GL(BindTexture, void, (GLenum, GLuint))(GL_TEXTURE_2D, texture);
    GL(Uniform4fv, void, (GLint, GLsizei, const float*))(
        GL(GetUniformLocation, GLint, (GLuint, const char*))(program, "u"), 3, values);
    GL(DrawArrays, void, (GLenum, GLint, GLsizei))(GL_TRIANGLE_STRIP, 0, 4);
}

void engine_draw_sky(int width, int height) {
    GL(Viewport, void, (GLint, GLint, GLsizei, GLsizei))(0, 0, width, height);
    GL(Clear, void, (GLbitfield))(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    draw_box(white, (float[]){-1, -1, 1, 1, 0.10f, 0.42f, 0.55f, 1, 0.38f, 0.70f, 0.84f, 1});
}

void engine_draw_hud(float aspect, unsigned mini_map) {
    const float right = 1 - 0.06f / aspect;
    const float left = right - 0.6f / aspect;
    draw_box(white, (float[]){-0.95f, -0.94f, -0.45f, -0.84f, 0, 0, 0, 0.6f, 0, 0, 0, 0.6f});
    draw_box(white, (float[]){-0.94f, -0.925f, -0.58f, -0.855f, 0.8f, 0.1f, 0.1f, 1, 1, 0.35f, 0.25f, 1});
    draw_box(mini_map, (float[]){left, 0.34f, right, 0.94f, 1, 1, 1, 1, 1, 1, 1, 1});
}
