// Tile maps and their masks. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_TILES_HPP
#define KAKAN_TILES_HPP

#include "core.hpp"

namespace kakan {

struct Blob {
    uint32_t reduced;
    uint32_t pattern;
};

inline Blob mask_reduce(uint32_t connected) {
    Blob blob{};
    check(kakan_mask_reduce(connected, &blob.reduced, &blob.pattern));
    return blob;
}

class Tilemap : public detail::Resource<kakan_tilemap> {
public:
    Tilemap() = default;
    Tilemap(kakan_context context, const kakan_tilemap_desc& desc)
        : Resource(detail::get(kakan_tilemap{}, kakan_tilemap_create, context, &desc),
                   kakan_tilemap_destroy) {}
    Tilemap(kakan_context context, const kakan_tiled_desc& desc)
        : Resource(detail::get(kakan_tilemap{}, kakan_tilemap_load, context, &desc), kakan_tilemap_destroy) {}
    Tilemap(kakan_level level, uint32_t layer, const kakan_tile_style* style)
        : Resource(detail::get(kakan_tilemap{}, kakan_level_create_tilemap, level, layer, style),
                   kakan_tilemap_destroy) {}
    // Refers to that of a cell without owning it.
    explicit Tilemap(kakan_tilemap tilemap) : Resource(tilemap, nullptr) {}

    kakan_tilemap_info info() const {
        return detail::get(desc<kakan_tilemap_info>(), kakan_tilemap_get_info, handle_);
    }
    void set_style(const kakan_tile_style& style) { check(kakan_tilemap_set_style(handle_, &style)); }
    void set_tile(int32_t x, int32_t y, uint32_t kind) { check(kakan_tilemap_set_tile(handle_, x, y, kind)); }
    void write(const kakan_rect* area, const uint32_t* kinds, size_t count) {
        check(kakan_tilemap_write(handle_, area, kinds, count));
    }
    void read(const kakan_rect* area, uint32_t* kinds, uint8_t* connected, uint8_t* walls,
              size_t capacity) const {
        check(kakan_tilemap_read(handle_, area, kinds, connected, walls, capacity));
    }
    void write_flips(const kakan_rect* area, const uint8_t* flips, size_t count) {
        check(kakan_tilemap_write_flips(handle_, area, flips, count));
    }
    void read_flips(const kakan_rect* area, uint8_t* flips, size_t capacity) const {
        check(kakan_tilemap_read_flips(handle_, area, flips, capacity));
    }
    std::optional<float> height(float x, float z, float* normal = nullptr) const {
        float y = 0;
        return detail::unless(KAKAN_EMPTY, kakan_tilemap_get_height(handle_, x, z, &y, normal))
                   ? std::optional(y)
                   : std::nullopt;
    }
    std::optional<kakan_hit> cast(const kakan_ray& ray) const {
        return detail::find(desc<kakan_hit>(), kakan_tilemap_cast_ray, handle_, &ray);
    }
    void link(uint32_t side, kakan_tilemap other) { check(kakan_tilemap_link(handle_, side, other)); }
};

} // namespace kakan

#endif // KAKAN_TILES_HPP
