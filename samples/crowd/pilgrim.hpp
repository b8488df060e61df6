// The default model, built from arrays: a pilgrim in a cloak. It is in metres, and faces +Z.

#ifndef CROWD_PILGRIM_HPP
#define CROWD_PILGRIM_HPP

#include "clips.hpp"

using Rgb = std::array<uint8_t, 3>;

class Pilgrim {
public:
    explicit Pilgrim(Rgb dye) {
        const Rgb skin = {240, 184, 150};
        const Rgb linen = {232, 222, 196};
        const Rgb leather = {104, 70, 48};
        const Rgb wool = {70, 68, 84};
        add_tube(8, 0,
                 {{0.74f, 0.21f, hips, linen},
                  {0.93f, 0.15f, hips, linen},
                  {0.94f, 0.15f, hips, leather},
                  {1.00f, 0.15f, hips, leather},
                  {1.01f, 0.14f, chest, linen},
                  {1.28f, 0.17f, chest, linen}});
        add_tube(10, 0, {{1.20f, 0.32f, chest, dye}, {1.34f, 0.26f, chest, dye}, {1.42f, 0.07f, chest, dye}});
        add_tube(8, 0,
                 {{1.38f, 0.05f, head, skin},
                  {1.45f, 0.125f, head, skin, 0.01f},
                  {1.54f, 0.15f, head, skin},
                  {1.63f, 0.14f, head, skin}});
        add_tube(8, 0,
                 {{1.61f, 0.165f, head, dye},
                  {1.73f, 0.12f, head, dye, -0.02f},
                  {1.84f, 0.05f, cap, dye, -0.07f},
                  {1.92f, 0, cap, dye, -0.17f}});
        for (const auto& [side, arm, forearm, thigh, shin] : {left, right}) {
            add_tube(4, side * 0.055f,
                     {{1.51f, 0, head, wool, 0.135f},
                      {1.54f, 0.02f, head, wool, 0.135f},
                      {1.57f, 0, head, wool, 0.135f}});
            add_tube(5, side * 0.21f,
                     {{0.74f, 0, forearm, skin},
                      {0.80f, 0.05f, forearm, skin},
                      {0.86f, 0.03f, forearm, skin},
                      {0.86f, 0.06f, forearm, linen},
                      {1.04f, 0.05f, forearm, linen},
                      {1.10f, 0.05f, arm, linen},
                      {1.29f, 0.04f, arm, linen}});
            add_tube(5, side * 0.085f,
                     {{0, 0.10f, shin, leather, 0.04f},
                      {0.11f, 0.055f, shin, leather},
                      {0.32f, 0.07f, shin, leather},
                      {0.33f, 0.055f, shin, wool},
                      {0.47f, 0.065f, thigh, wool},
                      {0.80f, 0.07f, thigh, wool}});
            colliders_.push_back(
                {KAKAN_COLLIDER_CAPSULE, int32_t(arm), {0, -0.15f, 0}, {0, -0.4f, 0}, 0.09f});
            colliders_.push_back({KAKAN_COLLIDER_CAPSULE, int32_t(thigh), {}, {0, -0.42f, 0}, 0.13f});
            colliders_.push_back({KAKAN_COLLIDER_CAPSULE, int32_t(shin), {}, {0, -0.38f, 0}, 0.13f});
        }
        colliders_.push_back({KAKAN_COLLIDER_CAPSULE, hips, {0, -0.15f, 0}, {0, 0.15f, 0}, 0.235f});
        add_cloak(dye);
    }

    kakan::Model create(kakan_context context) const {
        const auto bones = skeleton();
        const Clip walk = walk_clip(), wave = wave_clip();
        const kakan_clip clips[] = {walk.describe("Walk"), wave.describe("Wave")};
        // Little stiffness lets the cloak hang, and much damping lets it trail in the air.
        const kakan_rag_bone rag_bones[] = {
            {cloak_top, {0, -0.35f, -0.04f}, 6, 2.5f, 0.02f},
            {cloak_middle, {0, -0.35f, -0.04f}, 3, 3.5f, 0.02f},
            {cloak_hem, {0, -0.35f, -0.04f}, 2, 5, 0.02f},
            {cap, {0, 0.17f, -0.14f}, 150, 5, 0},
        };
        auto desc = kakan::desc<kakan_model_desc>();
        point_at(bones, desc.bones, desc.bone_count, desc.bone_stride);
        point_at(clips, desc.clips, desc.clip_count, desc.clip_stride);
        point_at(vertices_, desc.vertices, desc.vertex_count, desc.vertex_stride);
        point_at(rag_bones, desc.rag_bones, desc.rag_bone_count, desc.rag_bone_stride);
        point_at(colliders_, desc.colliders, desc.collider_count, desc.collider_stride);
        desc.indices = indices_.data();
        desc.index_count = uint32_t(indices_.size());
        desc.debug_label = "pilgrim";
        return {context, desc};
    }

private:
    struct Ring {
        float y, radius;
        uint32_t bone;
        Rgb color;
        float z = 0;
    };

    template <class Array, class Item>
    static void point_at(const Array& array, const Item*& items, uint32_t& count, uint32_t& stride) {
        items = std::data(array);
        count = uint32_t(std::size(array));
        stride = sizeof(Item);
    }

    // The vertex's normal is left for kakan to work out.
    kakan_model_vertex& add_vertex(float x, float y, float z, Rgb color, uint32_t bone) {
        return vertices_.emplace_back(
            kakan_model_vertex{{x, y, z}, {}, {}, {color[0], color[1], color[2], 255}, {bone}, {1}, 0});
    }

    // Joins the latest vertices, which are in rows from the bottom up.
    void add_faces(uint32_t rows, uint32_t columns, bool is_closed) {
        const uint32_t first = uint32_t(vertices_.size()) - rows * columns;
        for (uint32_t row = first; row < first + (rows - 1) * columns; row += columns)
            for (uint32_t column = 0; column < (is_closed ? columns : columns - 1); column++) {
                const uint32_t a = row + column;
                const uint32_t b = row + (column + 1) % columns;
                indices_.insert(indices_.end(), {a, b, a + columns, a + columns, b, b + columns});
            }
    }

    void add_tube(uint32_t sides, float x, std::initializer_list<Ring> rings) {
        for (const Ring& ring : rings)
            for (uint32_t side = 0; side < sides; side++) {
                const float angle = full_turn * float(side) / float(sides);
                add_vertex(x + ring.radius * std::sin(angle), ring.y, ring.z + ring.radius * std::cos(angle),
                           ring.color, ring.bone);
            }
        add_faces(uint32_t(rings.size()), sides, true);
    }

    // Half a pleated cone. It is pinned to the shoulders, and has more slack toward the hem.
    void add_cloak(Rgb dye) {
        const Rgb gold = {244, 204, 104};
        const Rgb shade = {uint8_t(dye[0] * 4 / 5), uint8_t(dye[1] * 4 / 5), uint8_t(dye[2] * 4 / 5)};
        const float drops[] = {1, 0.94f, 0.93f, 0.75f, 0.57f, 0.38f, 0.19f, 0};
        const uint32_t chain[] = {chest, cloak_top, cloak_middle, cloak_hem, cloak_hem};
        const uint32_t columns = 13;
        for (const float drop : drops)
            for (uint32_t column = 0; column < columns; column++) {
                const float angle = full_turn * (0.27f + 0.46f * float(column) / (columns - 1));
                const float radius = 0.25f + drop * (column % 2 ? 0.09f : 0.17f);
                const float along = 3 * drop;
                const auto link = size_t(along);
                const Rgb color = drop > 0.935f ? gold : column % 2 ? shade : dye;
                auto& vertex = add_vertex(radius * std::sin(angle), 1.3f - drop,
                                          0.85f * radius * std::cos(angle), color, chain[link]);
                vertex.bones[1] = chain[link + 1];
                vertex.weights[1] = along - float(link);
                vertex.weights[0] = 1 - vertex.weights[1];
                vertex.slack = 0.3f * drop;
            }
        add_faces(uint32_t(std::size(drops)), columns, false);
    }

    std::vector<kakan_model_vertex> vertices_;
    std::vector<uint32_t> indices_;
    std::vector<kakan_collider> colliders_;
};

#endif
