// Culling, lifting, shared buffers and multi-draw change no pixel of any scene.

#include "merging.hpp"

namespace {

constexpr int side = 48;
constexpr int frames = 10;
constexpr uint32_t triangles = 4;
// A mesh has this many vertices more than its indices name, for `base_vertex`.
constexpr uint32_t spare_vertices = 3;
constexpr uint32_t vertex_count = triangles * 3 + spare_vertices;

// Each layout starts with its position, and ends in a colour.
struct Layout {
    uint32_t position_format, floats;
};
constexpr Layout layouts[] = {
    {KAKAN_ATTRIBUTE_FLOAT3, 3}, {KAKAN_ATTRIBUTE_FLOAT2, 2}, {KAKAN_ATTRIBUTE_FLOAT3, 6}};

struct RandomMesh {
    kakan::Mesh mesh;
    Layout layout;
    // 0 if it has no indices.
    uint32_t index_bytes;
};

struct RandomSet {
    kakan::Instances instances;
    uint32_t count;
};

// Makes the same calls for the same seed, whatever the context's flags.
class RandomScene {
public:
    RandomScene(Scene& scene, unsigned seed, uint32_t clip_depth)
        : scene_(scene),
          recorder_(scene.recorder),
          random_(seed),
          least_depth_(clip_depth == KAKAN_CLIP_DEPTH_ZERO_TO_ONE ? 0 : -1) {
        for (uint32_t at = 0; at < 27; at++) {
            meshes_.push_back({{}, layouts[at % 3], at / 3 % 3 * 2});
            create_or_replace(meshes_.back(), false);
        }
        // The meshes of sets are the first, which are never destroyed.
        for (const uint32_t count : {5, 100, 300, 2500}) {
            const kakan::Mesh& mesh = meshes_[sets_.size()].mesh;
            sets_.push_back({{scene.context, set_desc(mesh, places(count), colors(count))}, count});
        }
        for (kakan::Texture& texture : textures_) {
            Picture picture(2, 2);
            for (Color& pixel : picture.pixels)
                pixel = {uint8_t(128 + below(128)), uint8_t(128 + below(128)), 255, 255};
            texture = scene.make_texture(picture);
        }
        swaying_ = scene.make_shader(
            "#define KAKAN_REACH 3.5\n"
            "attribute vec3 a_position; attribute vec4 a_color; uniform vec3 u_sway; uniform vec4 u_tint;"
            "varying vec4 v_color; void main() { gl_Position = kakan_clip(a_position + u_sway);"
            "v_color = (a_color + u_tint) * kakan_value(); }",
            "varying vec4 v_color; void main() { gl_FragColor = v_color; }");
        textured_ = scene.make_shader(
            "attribute vec3 a_position; varying vec4 v_color; varying vec2 v_at; void main() {"
            "gl_Position = kakan_clip(a_position); v_color = kakan_value(); v_at = a_position.xy; }",
            "uniform sampler2D u_texture; uniform vec4 u_tint; uniform int u_dims; varying vec4 v_color;"
            "varying vec2 v_at; void main() {"
            "gl_FragColor = texture2D(u_texture, v_at) * (v_color + u_tint * (u_dims == 1 ? 0.1 : 0.2)); }");
    }

    Picture frame(int number) {
        if (number > 0) edit();
        start_target(number);
        for (int at = 0; at < 5; at++) section(uint32_t(number + at) % 5);
        return scene_.frame();
    }

private:
    uint32_t below(size_t count) { return uint32_t(random_() % count); }
    bool one_in(uint32_t count) { return below(count) == 0; }
    float within(float limit) { return (float(below(20001)) / 10000 - 1) * limit; }

    // Sheared, and half of the time mirrored.
    Matrix transform(float size, float distance) {
        Matrix matrix = place(0, 0, 1, 1);
        for (const int at : {0, 1, 2, 4, 5, 6, 8, 9, 10}) matrix[at] = within(size);
        for (const int at : {12, 13, 14}) matrix[at] = within(distance);
        return matrix;
    }

    Matrix near_identity() {
        Matrix matrix = transform(0.4f, 8);
        for (const int at : {0, 5, 10}) matrix[at] += one_in(4) ? -1 : 1;
        return matrix;
    }

    // The more there are, the smaller each is, so that they do not hide the rest.
    std::vector<Matrix> places(uint32_t count) {
        std::vector<Matrix> all(count);
        for (Matrix& each : all) each = transform(count > 1000 ? 0.4f : 1.2f, 30);
        return all;
    }

    // Dim, so that sums of them seldom reach white.
    Vec4 color() { return {0.15f + within(0.1f), 0.15f + within(0.1f), 0.15f + within(0.1f), 0.6f}; }

    std::vector<Vec4> colors(uint32_t count) {
        std::vector<Vec4> all(count);
        for (Vec4& each : all) each = color();
        return all;
    }

    std::vector<uint32_t> vertices(Layout layout, uint32_t count, float size) {
        std::vector<uint32_t> words;
        const float offset = within(size);
        for (uint32_t vertex = 0; vertex < count; vertex++) {
            for (uint32_t at = 0; at < layout.floats; at++) {
                const float value = offset + within(size);
                std::memcpy(&words.emplace_back(), &value, sizeof value);
            }
            words.push_back(uint32_t(random_()) | 0xFF808080);
        }
        return words;
    }

    std::vector<uint8_t> indices(uint32_t index_bytes, uint32_t count) {
        std::vector<uint8_t> bytes(index_bytes * count);
        for (size_t at = 0; at < bytes.size(); at += index_bytes) bytes[at] = uint8_t(below(triangles * 3));
        return bytes;
    }

    void create_or_replace(RandomMesh& each, bool replaces) {
        const std::vector<uint32_t> words = vertices(each.layout, vertex_count, 1.5f);
        const std::vector<uint8_t> bytes = indices(each.index_bytes, triangles * 3);
        const kakan_attribute attributes[] = {{"a_position", each.layout.position_format, 0},
                                              {"a_color", KAKAN_ATTRIBUTE_UNORM8X4, each.layout.floats * 4}};
        auto desc = kakan::desc<kakan_mesh_desc>();
        desc.vertices = words.data();
        desc.vertex_count = vertex_count;
        desc.vertex_stride = each.layout.floats * 4 + 4;
        desc.indices = bytes.empty() ? nullptr : bytes.data();
        desc.index_count = bytes.empty() ? 0 : triangles * 3;
        desc.index_format = each.index_bytes == 4 ? KAKAN_INDEX_UINT32 : KAKAN_INDEX_UINT16;
        desc.attributes = attributes;
        desc.attribute_count = 2;
        desc.attribute_stride = sizeof *attributes;
        if (replaces)
            each.mesh.replace(desc);
        else
            each.mesh = kakan::Mesh(scene_.context, desc);
    }

    RandomMesh& any_mesh() { return meshes_[below(meshes_.size())]; }

    void edit() {
        create_or_replace(any_mesh(), true);
        create_or_replace(meshes_[sets_.size() + below(meshes_.size() - sets_.size())], false);

        RandomMesh& stretched = any_mesh();
        const std::vector<uint32_t> words = vertices(stretched.layout, 2, 4);
        stretched.mesh.write_vertices(below(vertex_count - 1), 2, words.data(), words.size() * 4);

        RandomMesh& rewired = any_mesh();
        const std::vector<uint8_t> bytes = indices(rewired.index_bytes, 3);
        if (!bytes.empty())
            rewired.mesh.write_indices(below(triangles * 3 - 2), 3, bytes.data(), bytes.size());

        for (RandomSet& set : sets_) {
            const uint32_t count = 1 + below(set.count / 20 + 1);
            const uint32_t first = below(set.count - count + 1);
            const std::vector<Matrix> moved = places(count);
            set.instances.write(first, set_desc({}, moved, colors(count)));
        }
    }

    void start_target(int number) {
        const bool is_reversed = number % 5 >= 3;
        const float far = number % 5 == 2 || number % 5 == 4 ? INFINITY : 25;
        Matrix projection = is_reversed ? perspective_between(2, far, 1, least_depth_)
                                        : perspective_between(2, far, least_depth_, 1);
        if (number % 5 == 1) {
            projection = place(0, 0, 0.06f, 0.06f, least_depth_);
            projection[10] = -0.05f;
        }
        if (number % 2 == 1) projection[0] *= -1;

        auto desc = kakan::desc<kakan_target_desc>();
        desc.flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH;
        if (is_reversed) desc.flags |= KAKAN_TARGET_REVERSED_DEPTH;
        recorder_.new_target(desc);
        const std::array<float, 3> eye{within(10), within(10), within(10)};
        const float yaw = within(3);
        recorder_.set_camera(look(eye, yaw, within(1)).data(), projection.data());
        depth_test_ = is_reversed ? KAKAN_DEPTH_TEST_GREATER_EQUAL : KAKAN_DEPTH_TEST_LESS_EQUAL;
    }

    void set_uniforms() {
        const float sway[] = {within(2), within(2), within(2)};
        const int32_t dims = int32_t(below(2));
        recorder_.set_uniform(scene_.context.uniform("u_sway"), KAKAN_UNIFORM_VEC3, sway);
        if (one_in(2))
            recorder_.set_uniform(scene_.context.uniform("u_tint"), KAKAN_UNIFORM_VEC4, color().data());
        if (one_in(4)) recorder_.set_uniform(scene_.context.uniform("u_dims"), KAKAN_UNIFORM_INT, &dims);
    }

    void set_matrix() {
        Matrix matrix = near_identity();
        if (one_in(3))
            for (const int at : {3, 7, 11}) matrix[at] = within(0.02f);
        recorder_.set_matrix(one_in(3) ? nullptr : matrix.data());
    }

    void draw_mesh(const RandomMesh& each) {
        const Matrix matrix = transform(1.5f, 20);
        const Vec4 value = color();
        auto desc = kakan::desc<kakan_job_desc>();
        desc.visual = each.mesh;
        desc.transform = matrix.data();
        desc.values = value.data();
        desc.value_count = 1;
        desc.sort_key = float(below(8));
        if (one_in(4)) {
            desc.first = 3 * below(triangles - 1);
            desc.count = 3 * below(3);
            desc.base_vertex = each.index_bytes > 0 ? below(spare_vertices + 1) : 0;
        }
        recorder_.new_job(desc);
    }

    void draw_set(const RandomSet& set) {
        const Matrix matrix = near_identity();
        auto desc = kakan::desc<kakan_job_desc>();
        desc.visual = set.instances;
        desc.transform = one_in(2) ? matrix.data() : nullptr;
        if (one_in(2)) {
            desc.first = below(set.count);
            desc.count = below(set.count - desc.first + 1);
        }
        recorder_.new_job(desc);
    }

    // Jobs under one shader and one order.
    void section(uint32_t order) {
        const kakan::Pushed pushed(recorder_);
        const kakan_shader shaders[] = {{}, swaying_, textured_};
        recorder_.set_shader(shaders[below(3)]);
        recorder_.set_order(order);
        // Free order leaves open which of two equal depths wins. So its jobs write none, and are added up.
        const bool is_free = order == KAKAN_ORDER_FREE;
        recorder_.set_blend(is_free ? KAKAN_BLEND_ADD : KAKAN_BLEND_PREMULTIPLIED);
        recorder_.set_depth(depth_test_, is_free ? KAKAN_DEPTH_WRITE_OFF : KAKAN_DEPTH_WRITE_ON);
        recorder_.set_texture(scene_.u_texture, textures_[0]);
        // Meshes of one layout and index format are 9 apart. Multi-draw needs a row of those.
        const size_t step = one_in(2) ? 9 : 1;
        size_t mesh = below(meshes_.size());
        int pushes = 0;
        for (int job = 0; job < 150; job++) {
            if (one_in(30)) {
                recorder_.push();
                pushes++;
            } else if (pushes > 0 && one_in(15)) {
                recorder_.pop();
                pushes--;
            }
            if (one_in(2)) set_uniforms();
            if (one_in(40)) set_matrix();
            if (one_in(40)) recorder_.set_texture(scene_.u_texture, textures_[below(2)]);
            if (one_in(3)) mesh = (mesh + step) % meshes_.size();
            if (one_in(150)) draw_set(sets_[below(sets_.size())]);
            if (one_in(150)) {
                const std::vector<Matrix> many = places(40);
                draw_in_bulk(scene_, meshes_[mesh].mesh, many, colors(40));
            }
            draw_mesh(meshes_[mesh]);
        }
        for (; pushes > 0; pushes--) recorder_.pop();
    }

    Scene& scene_;
    kakan::Recorder& recorder_;
    std::mt19937 random_;
    float least_depth_;
    uint32_t depth_test_ = 0;
    std::vector<RandomMesh> meshes_;
    std::vector<RandomSet> sets_;
    kakan::Texture textures_[2];
    kakan::Shader swaying_, textured_;
};

void compare_with_everything_off(unsigned seed, uint32_t clip_depth) {
    std::vector<Picture> expected;
    std::vector<uint32_t> all_instances;
    {
        Scene scene(side, side, KAKAN_CONTEXT_NO_CULLING | KAKAN_CONTEXT_NO_INSTANCING,
                    with_clip_depth(clip_depth));
        RandomScene random(scene, seed, clip_depth);
        for (int frame = 0; frame < frames; frame++) {
            expected.push_back(random.frame(frame));
            const kakan_stats stats = scene.stats();
            all_instances.push_back(stats.instances);
            CHECK(expected.back().count(nothing) < side * side * 9 / 10);
            CHECK_EQ(stats.culled_instances + stats.lifted_jobs, 0);
            CHECK_EQ(stats.draw_calls, stats.instances);
        }
    }
    Scene scene(side, side, 0, with_clip_depth(clip_depth));
    RandomScene random(scene, seed, clip_depth);
    bool has_culled_in_a_set = false;
    bool has_lifted = false;
    bool has_merged = false;
    bool has_joined_draws = false;
    for (int frame = 0; frame < frames; frame++) {
        const std::string difference = random.frame(frame).difference(expected[frame]);
        if (!difference.empty())
            fail(__FILE__, __LINE__, text("seed ", seed, ", frame ", frame, ": ", difference));
        const kakan_stats stats = scene.stats();
        CHECK(stats.culled_jobs > 0);
        CHECK_EQ(stats.instances + stats.culled_instances, all_instances[frame]);
        has_culled_in_a_set |= stats.culled_instances > stats.culled_jobs + 500;
        has_lifted |= stats.lifted_jobs > 0;
        has_merged |= stats.planned_draws < stats.instances;
        has_joined_draws |= stats.draw_calls < stats.planned_draws;
    }
    CHECK(has_culled_in_a_set);
    CHECK_EQ(has_lifted, scene.merges());
    CHECK(has_merged || !scene.merges());
    CHECK(has_joined_draws || !has_multi_draw(scene));
}

// To look for faults with other scenes, set SCENE_SEED. Without instancing GL runs another program, so with a
// rare seed llvmpipe rounds one channel of one pixel the other way.
unsigned seed_or(unsigned usual) {
    const char* given = std::getenv("SCENE_SEED");
    return given ? unsigned(std::stoul(given)) : usual;
}

} // namespace

CASE(draws, random_scenes_look_the_same_with_all_merging_on_and_off) {
    compare_with_everything_off(seed_or(1), KAKAN_CLIP_DEPTH_MINUS_ONE_TO_ONE);
}

CASE(draws, random_scenes_with_depth_from_zero_look_the_same_with_all_merging_on_and_off) {
    compare_with_everything_off(seed_or(2), KAKAN_CLIP_DEPTH_ZERO_TO_ONE);
}
