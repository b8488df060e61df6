// The models that the crowd is made of: pilgrims in several colours, or one from a glTF file.

#ifndef CROWD_CAST_HPP
#define CROWD_CAST_HPP

#include "pilgrim.hpp"
#include "sample.h"

constexpr float figure_height = 1.9f;

struct Cast {
    std::vector<kakan::Model> models;
    kakan_material material = kakan::desc<kakan_material>();
    std::optional<uint32_t> walk, wave;
    // From the model's units to metres, and the point of it that is put on the ground.
    float scale = 1;
    std::array<float, 3> foot{};
    // In metres.
    float width = 0.9f, length = 0.9f;
};

inline Cast make_pilgrims(kakan_context context) {
    const Rgb dyes[] = {{204, 44, 52}, {48, 92, 204}, {236, 128, 36}, {136, 64, 180}, {228, 92, 148}};
    Cast cast;
    for (const Rgb& dye : dyes) cast.models.push_back(Pilgrim(dye).create(context));
    cast.walk = 0;
    cast.wave = 1;
    cast.material.roughness = 0.7f;
    cast.material.subsurface = 0.6f;
    return cast;
}

inline Cast load_cast(kakan_context context, const char* path) {
    Cast cast;
    auto desc = kakan::desc<kakan_model_desc>();
    desc.path = path;
    try {
        cast.models.emplace_back(context, desc);
    } catch (const kakan::Error& error) {
        sample_fail("--model: %s (%s)", error.what(), error.name());
    }
    const kakan::Model& model = cast.models[0];
    for (uint32_t index = 0; const auto clip = model.clip(index); index++)
        if (index == 0 || std::string(clip->name) == "Walk") cast.walk = index;

    const kakan_model_info info = model.info();
    const float width = info.high[0] - info.low[0];
    const float length = info.high[2] - info.low[2];
    // Something flat is scaled by its length instead.
    cast.scale = figure_height / std::max({info.high[1] - info.low[1], width / 3, length / 3});
    if (!std::isnormal(cast.scale)) sample_fail("--model: \"%s\" has no size", path);
    cast.foot = {info.low[0] + width / 2, info.low[1], info.low[2] + length / 2};
    cast.width = width * cast.scale;
    cast.length = length * cast.scale;
    cast.material.metalness = info.metalness;
    cast.material.roughness = info.roughness;
    cast.material.subsurface = 0.6f;
    cast.material.texture = info.texture;
    return cast;
}

#endif
