// The ground's four materials, each with a detail texture and a normal map.

#ifndef WORLD_LAYERS_HPP
#define WORLD_LAYERS_HPP

#include "noise.hpp"

class Layers {
public:
    // Forest floor, meadow, rock and snow.
    std::array<kakan_terrain_layer, 4> all{};

    explicit Layers(kakan_context context) {
        const struct {
            Vector color;
            int grain;
            float contrast, roughness;
        } kinds[] = {
            {{0.25f, 0.38f, 0.20f}, 6, 0.13f, 0.7f},
            {{0.50f, 0.60f, 0.27f}, 10, 0.08f, 0.5f},
            {{0.50f, 0.47f, 0.46f}, 18, 0.13f, 2.0f},
            {{0.96f, 1.0f, 1.08f}, 22, 0.02f, 0.7f},
        };
        for (size_t at = 0; at < all.size(); at++) {
            const std::vector<float> relief = make_relief(kinds[at].grain, at);
            all[at].texture = textures_.emplace_back(make_detail(context, relief, kinds[at].contrast));
            all[at].normals = textures_.emplace_back(make_normals(context, relief, kinds[at].roughness));
            all[at].repeats = 3;
            std::copy_n(kinds[at].color.begin(), 3, all[at].color);
        }
    }

    // For ground with no splat map, which is from 0 to `top` high.
    void cover_by_rules(float top) {
        const auto cover = [&](size_t at, uint32_t rule, float threshold, float fade) {
            all[at].cover = rule;
            all[at].threshold = threshold;
            all[at].fade = fade;
        };
        cover(1, KAKAN_COVER_BELOW, 0.2f * top, 0.14f * top);
        cover(2, KAKAN_COVER_STEEP, 0.5f, 0.4f);
        cover(3, KAKAN_COVER_ABOVE, 0.66f * top, 0.1f * top);
    }

private:
    static constexpr int side = 128;

    static uint8_t to_byte(float value) { return uint8_t(std::clamp(value, 0.0f, 1.0f) * 255 + 0.5f); }

    // A small world that wraps is a texture that tiles.
    static std::vector<float> make_relief(int grain, uint64_t seed) {
        std::vector<float> relief;
        for (int at = 0; at < side * side; at++) {
            const GridPoint point = {{side / cell_quads, side / cell_quads}, {}, at % side, at / side};
            relief.push_back(0.7f * noise(point, grain, seed) + 0.45f * noise(point, grain / 2, seed + 4) +
                             0.25f * noise(point, 2, seed + 8));
        }
        return relief;
    }

    static kakan::Texture make_texture(kakan_context context, const kakan_image& image, uint32_t flags) {
        auto desc = kakan::desc<kakan_texture_desc>();
        desc.width = desc.height = side;
        desc.format = image.format;
        desc.flags = flags;
        desc.mips = image.mips;
        desc.pixels = image.pixels;
        desc.pixels_size = image.pixels_size;
        return {context, desc};
    }

    static kakan::Texture make_detail(kakan_context context, const std::vector<float>& relief,
                                      float contrast) {
        std::vector<std::array<uint8_t, 4>> pixels;
        for (const float height : relief) {
            const uint8_t grey = to_byte(0.87f + contrast * height);
            pixels.push_back({grey, grey, grey, 255});
        }
        return make_texture(context, square_image(pixels, side, KAKAN_FORMAT_RGBA8),
                            KAKAN_TEXTURE_GENERATE_MIPS);
    }

    // A compressed texture brings its own mips. Each has the slopes between samples that are farther apart.
    static kakan::Texture make_normals(kakan_context context, const std::vector<float>& relief,
                                       float roughness) {
        const auto height = [&](int x, int z) {
            return relief[size_t(z % side * side + x % side)] * roughness;
        };
        std::vector<std::array<uint8_t, 2>> pixels;
        uint32_t mips = 0;
        for (int step = 1; step <= side; step *= 2, mips++)
            for (int z = 0; z < side; z += step)
                for (int x = 0; x < side; x += step) {
                    const float east = height(x, z) - height(x + step, z);
                    const float south = height(x, z) - height(x, z + step);
                    const float length = 2 * std::hypot(east, south, float(step));
                    pixels.push_back({to_byte(0.5f + east / length), to_byte(0.5f + south / length)});
                }
        kakan_image plain = square_image(pixels, side, KAKAN_FORMAT_RG8);
        plain.mips = mips;
        const auto packed = kakan::Image::from(kakan_image_convert, &plain, uint32_t(KAKAN_FORMAT_BC5));
        return make_texture(context, packed.whole(), 0);
    }

    std::vector<kakan::Texture> textures_;
};

#endif
