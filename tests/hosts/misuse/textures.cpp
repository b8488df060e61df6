// Textures, images and read-backs.

#include <algorithm>

#include "misuse.hpp"

namespace {

constexpr uint32_t formats = KAKAN_FORMAT_ASTC_12X10_SRGB + 1;
// Room for any picture that is made with good values.
constexpr size_t ample = 1 << 15;

std::string files[2];

uint32_t side() { return slips() ? number(1, 2048) : one_of({8u, 8u, 8u, 16u, 16u, 1u, 5u}); }

// Good ones are enough in every format, and bad ones seldom.
size_t bytes_for(uint32_t width, uint32_t height, uint32_t pictures) {
    const uint64_t enough = 16ull * std::min(width + 3, 64u) * std::min(height + 3, 64u) * pictures;
    return slips() ? below(uint32_t(enough / 4)) : enough;
}

void create_texture() {
    kakan_texture_desc made{};
    made.width = side(), made.height = one_in(5) ? side() : std::min(made.width, 16u);
    if (slips()) made.width = 16384, made.height = 1;
    // It fills the shortest queue.
    const bool is_large = one_in(100);
    if (is_large) made.width = made.height = 512;
    made.format = one_in(2) ? choice(formats) : one_of({0u, 0u, 0u, 1u, 2u, 5u, 31u});
    const bool is_depth = made.format == KAKAN_FORMAT_DEPTH || made.format == KAKAN_FORMAT_DEPTH_STENCIL;
    const bool is_plain = made.format < KAKAN_FORMAT_BC1 ||
                          (made.format >= KAKAN_FORMAT_R8_UINT && made.format < KAKAN_FORMAT_BC6H);
    made.flags = is_plain ? flags(KAKAN_TEXTURE_TARGET) : flags(0);
    if (one_in(5)) made.flags |= one_in(4) ? KAKAN_TEXTURE_BOTTOM_UP : KAKAN_TEXTURE_GENERATE_MIPS;
    if (one_in(6) && (made.format == KAKAN_FORMAT_RGBA8 || slips())) made.flags |= KAKAN_TEXTURE_STORAGE;
    made.samples = made.flags == KAKAN_TEXTURE_TARGET && one_in(4) ? 4 : number(0, 1);
    made.kind = one_in(4) || slips() ? choice(4) : 0;
    made.layers = number(0, made.kind >= KAKAN_TEXTURE_KIND_ARRAY ? 3 : 0);
    made.mips = number(0, one_in(4) ? 3 : 0);
    made.row_pitch = slips() ? number(1, 300) : 0;
    if ((!is_depth && made.samples < 2 && one_in(2)) || slips()) {
        made.pixels_size = is_large ? 1 << 20 : bytes_for(made.width, made.height, made.kind ? 8 : 2);
        made.pixels = maybe(noise(made.pixels_size));
    }
    made.debug_label = label();
    Thing hints;
    hints.width = made.width, hints.height = made.height, hints.format = made.format;
    hints.flags = made.flags, hints.mips = std::max(made.mips, 1u),
    hints.samples = std::max(made.samples, 1u);
    hints.layers = made.kind == KAKAN_TEXTURE_KIND_CUBE ? 6 : std::max(made.layers, 1u);
    auto* texture = out<kakan_texture>();
    if (CALL(texture_create, context(), desc(made), texture)) keep(Texture, texture->id, hints);
}

kakan_image_file_desc file_desc(uint32_t known) {
    kakan_image_file_desc file{};
    file.flags = flags(known);
    const std::string sample = real_file({".ktx2", ".ktx2", ".dds", ".hdr", ".webp", ".jpg", ".tga", ".bmp"});
    if (one_in(2)) file.path = path({"picture.png", "picture.dds", sample.c_str()});
    if (!file.path || slips()) {
        const std::string bytes = damaged(one_in(3) ? files[below(2)] : read_file(sample.c_str()));
        file.data = maybe(copy(bytes.data(), file.data_size = bytes.size()));
    }
    file.debug_label = label();
    return file;
}

void load_texture() {
    const auto file = file_desc(KAKAN_TEXTURE_SRGB | KAKAN_TEXTURE_KEEP_PACKED | KAKAN_TEXTURE_GENERATE_MIPS |
                                KAKAN_TEXTURE_IN_BACKGROUND);
    auto* texture = out<kakan_texture>();
    if (CALL(texture_load, context(), desc(file), texture)) keep(Texture, texture->id);
}

// A texture that exists is described as it is.
void import_texture() {
    kakan_native_texture_desc native{};
    const bool exists = lends_gl && !slips();
    native.native = exists ? lent_texture() : one_of<uint64_t>({0, 0x7FFF0000, ~uint64_t(0)});
    native.width = exists ? 8 : side(), native.height = exists ? 8 : side();
    native.format = exists ? 0 : choice(formats);
    native.flags = flags(KAKAN_TEXTURE_TARGET | KAKAN_TEXTURE_BOTTOM_UP);
    native.vulkan_layout = number(0, 0), native.padding = padding(), native.debug_label = label();
    Thing hints;
    hints.width = native.width, hints.height = native.height, hints.flags = native.flags;
    auto* texture = out<kakan_texture>();
    if (CALL(texture_import, context(), desc(native), texture)) keep(Texture, texture->id, hints);
}

void write_texture() {
    const Thing texture = subject(Texture);
    const uint32_t mip = number(0, texture.mips - 1), shift = std::min(mip, 31u);
    const size_t size = bytes_for(texture.width, texture.height, 1);
    CALL(texture_write, texture, mip, number(0, texture.layers - 1),
         one_in(2) ? nullptr : copy(rect(texture.width >> shift, texture.height >> shift)),
         maybe(noise(size)), size, slips() ? number(1, 300) : 0);
}

void read_texture() {
    const Thing texture = subject(Texture);
    const size_t size = bytes_for(texture.width, texture.height, 1);
    CALL(texture_read, texture, number(0, texture.mips - 1), number(0, texture.layers - 1), out<char>(size),
         size, slips() ? number(1, 300) : 0);
}

void start_readback() {
    const Thing source = subject(Surface | Texture);
    auto* made = out<kakan_readback>();
    if (CALL(readback_start, source, number(0, source.mips - 1), number(0, source.layers - 1), made))
        keep(Readback, made->id);
}

kakan_image* image_room() {
    kakan_image empty{};
    empty.pixels_size = slips() ? below(256) : ample;
    empty.pixels = one_in(4) ? nullptr : output(empty.pixels_size);
    return record(empty);
}

kakan_image any_image() {
    return image(side(), side(), one_in(2) ? choice(formats) : one_of({0u, 23u, 25u}));
}

const Move table[] = {
    {"texture_create", 70, create_texture},
    {"texture_load", 15, load_texture},
    {"texture_import", 8, import_texture},
    {"texture_write", 40, write_texture},
    {"texture_read", 25, read_texture},
    MOVE(5, context_get_format_info, context(), choice(formats), record<kakan_format_info>()),
    MOVE(8, texture_get_info, subject(Texture), record<kakan_image>()),
    MOVE(5, texture_get_gl_name, subject(Texture), out<uint32_t>()),
    DESTROY(10, texture_destroy, Texture),
    MOVE(5, visual_save_png, subject(Surface | Texture), path({"other.png", "picture.png"})),
    MOVE(8, image_read, desc(file_desc(KAKAN_TEXTURE_SRGB | KAKAN_TEXTURE_KEEP_PACKED)), image_room()),
    MOVE(15, image_convert, desc(any_image()), choice(formats), image_room()),
    MOVE(8, image_write, desc(any_image()),
         path({"picture.png", "picture.dds", "cells/0_1.png", "cells/1_1.dds"})),
    {"readback_start", 20, start_readback},
    MOVE(20, readback_get, subject(Readback), image_room()),
    DESTROY(5, readback_destroy, Readback),
};
const Moves moves(General, table);

} // namespace

kakan_image image(uint32_t width, uint32_t height, uint32_t format) {
    kakan_image made{sizeof made, width, height, format, 0, 0, 0, padding(), nullptr, 0};
    if (slips()) made.kind = choice(4), made.layers = number(0, 3), made.mips = number(0, 3);
    made.pixels_size = bytes_for(width, height, made.kind ? 8 : 1);
    made.pixels = maybe(const_cast<void*>(noise(made.pixels_size)));
    return made;
}

void write_pictures() {
    for (const char* name : {"picture.png", "cells/0_0.png", "cells/0_0.splat.png"})
        MUST(image_write, desc(image(8, 8, KAKAN_FORMAT_RGBA8)), name);
    MUST(image_write, desc(image(8, 8, KAKAN_FORMAT_BC5)), "picture.dds");
    files[0] = read_file("picture.png"), files[1] = read_file("picture.dds");
}
