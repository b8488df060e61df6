// Images in memory, read-backs, surfaces and textures. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_PICTURES_HPP
#define KAKAN_PICTURES_HPP

#include "core.hpp"

namespace kakan {

// One picture of a texture.
struct Level {
    uint32_t mip = 0;
    uint32_t layer = 0;
};

// Pictures in memory. The `pixels` and `pixels_size` of `info` do not count.
struct Image {
    kakan_image info = desc<kakan_image>();
    std::vector<uint8_t> pixels;

    static Image read(const kakan_image_file_desc& file) { return from(kakan_image_read, &file); }
    Image converted(uint32_t format) const {
        const kakan_image all = whole();
        return from(kakan_image_convert, &all, format);
    }
    void write(const char* path) const {
        const kakan_image all = whole();
        check(kakan_image_write(&all, path));
    }

    kakan_image whole() const {
        kakan_image all = info;
        all.pixels = const_cast<uint8_t*>(pixels.data());
        all.pixels_size = pixels.size();
        return all;
    }
    // Calls a function whose last argument is an image: for the size, and then for the pixels.
    template <class Function, class... Args>
    static Image from(Function function, Args... args) {
        Image image;
        image.pixels.resize(detail::get(image.info, function, args...).pixels_size);
        image.info = detail::get(image.whole(), function, args...);
        return image;
    }
};

class Readback : public detail::Resource<kakan_readback> {
public:
    Readback() = default;
    explicit Readback(kakan_visual visual, Level level = {})
        : Resource(detail::get(kakan_readback{}, kakan_readback_start, visual, level.mip, level.layer),
                   kakan_readback_destroy) {}
    Readback(kakan_buffer buffer, uint32_t offset, uint32_t size)
        : Resource(detail::get(kakan_readback{}, kakan_buffer_start_readback, buffer, offset, size),
                   kakan_readback_destroy) {}

    // Nothing until it has arrived.
    std::optional<Image> get() const {
        if (state() == KAKAN_RESOURCE_PENDING) return std::nullopt;
        return Image::from(kakan_readback_get, handle_);
    }
};

class Surface : public detail::Resource<kakan_surface> {
public:
    Surface() = default;
    Surface(kakan_context context, const kakan_surface_desc& desc)
        : Resource(detail::get(kakan_surface{}, kakan_surface_create, context, &desc),
                   kakan_surface_destroy) {}
    // Refers to a surface without owning it.
    explicit Surface(kakan_surface surface) : Resource(surface, nullptr) {}

    kakan_surface_info info() const {
        return detail::get(desc<kakan_surface_info>(), kakan_surface_get_info, handle_);
    }
    void resize(uint32_t width, uint32_t height) { check(kakan_surface_resize(handle_, width, height)); }
    void set_vsync(uint32_t vsync) { check(kakan_surface_set_vsync(handle_, vsync)); }
    void read(void* pixels, size_t size, uint32_t row_pitch = 0) const {
        check(kakan_surface_read(handle_, pixels, size, row_pitch));
    }
    void save_png(const char* path) const { check(kakan_visual_save_png(*this, path)); }
};

class Texture : public detail::Resource<kakan_texture> {
public:
    Texture() = default;
    Texture(kakan_context context, const kakan_texture_desc& desc)
        : Resource(detail::get(kakan_texture{}, kakan_texture_create, context, &desc),
                   kakan_texture_destroy) {}
    Texture(kakan_context context, const kakan_image_file_desc& desc)
        : Texture(detail::get(kakan_texture{}, kakan_texture_load, context, &desc)) {}
    static Texture borrow(kakan_context context, const kakan_native_texture_desc& desc) {
        return Texture(detail::get(kakan_texture{}, kakan_texture_import, context, &desc));
    }

    uint32_t gl_name() const { return detail::get(uint32_t{}, kakan_texture_get_gl_name, handle_); }
    kakan_image info() const { return detail::get(desc<kakan_image>(), kakan_texture_get_info, handle_); }
    void write(const kakan_rect* area, const void* pixels, size_t size, uint32_t row_pitch = 0,
               Level level = {}) {
        check(kakan_texture_write(handle_, level.mip, level.layer, area, pixels, size, row_pitch));
    }
    void read(void* pixels, size_t size, uint32_t row_pitch = 0, Level level = {}) const {
        check(kakan_texture_read(handle_, level.mip, level.layer, pixels, size, row_pitch));
    }
    void save_png(const char* path) const { check(kakan_visual_save_png(*this, path)); }

private:
    explicit Texture(kakan_texture texture) : Resource(texture, kakan_texture_destroy) {}
};

} // namespace kakan

#endif // KAKAN_PICTURES_HPP
