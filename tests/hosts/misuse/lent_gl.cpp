// Textures in the GL context that the image suite lends.

#include "../suite/host_gl.hpp"
#include "misuse.hpp"

uint32_t lent_texture() {
    static GLuint names[3];
    if (!names[0] && eglGetCurrentContext()) {
        GL(GenTextures)(3, names);
        for (const GLuint name : names) {
            GL(BindTexture)(GL_TEXTURE_2D, name);
            GL(TexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
        }
    }
    return names[below(3)];
}
