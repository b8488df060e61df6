// Models, their animations and their figures.

#include <algorithm>

#include "misuse.hpp"

namespace {

// One triangle on a node that moves.
const char gltf[] = R"({"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": [0]}],
"nodes": [{"name": "bone", "children": [1], "extras": [1]}, {"mesh": 0}],
"cameras": [{"type": "perspective", "perspective": {"yfov": 1, "znear": 1}}],
"extensions": {"KHR_lights_punctual": {"lights": [{"type": "point"}]}},
"meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "targets": [{"POSITION": 0}], "material": 0}]}],
"materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
"textures": [{"source": 0}], "images": [{"uri": "picture.png"}],
"animations": [{"channels": [{"sampler": 0, "target": {"node": 1, "path": "translation"}}],
"samplers": [{"input": 1, "output": 2}]}],
"accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 0]},
{"bufferView": 0, "byteOffset": 8, "componentType": 5126, "count": 2, "type": "SCALAR", "min": [0], "max": [1]},
{"bufferView": 0, "componentType": 5126, "count": 2, "type": "VEC3"}],
"bufferViews": [{"buffer": 0, "byteLength": 36}], "buffers": [{"byteLength": 36,
"uri": "data:application/octet-stream;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAA"}]})";

uint32_t count_near_limit(uint32_t least, uint32_t most, uint32_t limit) {
    return one_in(40) ? limit + below(2) : count(least, most);
}

kakan_bone bone(uint32_t index, uint32_t bones) {
    kakan_bone made{};
    made.parent = slips() ? signed_number(-2, int32_t(bones & 0xFF)) : int32_t(below(index + 1)) - 1;
    fill(made.translation, -1, 1), fill(made.rotation, 0.1f, 1), fill(made.scale, 0.5, 2);
    if (one_in(2)) fill_matrix(made.inverse_bind);
    made.padding = padding(), made.name = word({"bone", "hand"});
    return made;
}

kakan_channel channel(uint32_t bones) {
    kakan_channel made = {number(0, bones - 1), choice(3), choice(3), count(1, 3), nullptr, nullptr};
    const uint32_t floats =
        (made.kind == KAKAN_CHANNEL_ROTATION ? 4 : 3) * (made.interpolation == KAKAN_KEYS_CUBIC ? 3 : 1);
    made.times = array(made.key_count, 4, [](uint32_t key) { return real(float(key), float(key) + 0.5f); });
    made.values = maybe(reals(uint64_t(made.key_count) * floats, 0.1f, 1));
    return made;
}

kakan_model_vertex vertex(uint32_t bones) {
    kakan_model_vertex made{};
    fill(made.position, -1, 1), fill(made.texcoord, 0, 1), fill(made.weights, 0, 1);
    if (one_in(2)) fill(made.normal, -1, 1);
    for (uint32_t& each : made.bones) each = below(bones);
    made.bones[0] = number(0, bones - 1), made.slack = one_in(3) ? real(0, 1) : 0;
    return made;
}

void add_arrays(kakan_model_desc& model) {
    const uint32_t bones = model.bone_count =
        count_near_limit(1, 4, one_of<uint32_t>({256, KAKAN_MAX_BONES}));
    model.bone_stride = stride(sizeof(kakan_bone));
    model.bones = array(bones, model.bone_stride, [&](uint32_t index) { return bone(index, bones); });
    model.clip_count = count(1, 2), model.clip_stride = stride(sizeof(kakan_clip));
    model.clips = array(model.clip_count, model.clip_stride, [&](uint32_t) {
        kakan_clip clip = {count(0, 2), stride(sizeof(kakan_channel)), nullptr, label()};
        clip.channels =
            array(clip.channel_count, clip.channel_stride, [&](uint32_t) { return channel(bones); });
        return clip;
    });
    model.vertex_count = bones > 4 ? 300 : count(3, 5),
    model.vertex_stride = stride(sizeof(kakan_model_vertex));
    model.vertices = array(model.vertex_count, model.vertex_stride, [&](uint32_t) { return vertex(bones); });
    model.index_count = slips() ? count(0, 7) : one_of({3u, 6u});
    model.indices = array(model.index_count, 4, [&](uint32_t) { return number(0, model.vertex_count - 1); });
}

void create_model() {
    const std::string sample = one_in(2) ? real_file({".gltf", ".glb"}) : "";
    const std::string file = damaged(sample.empty() ? gltf : read_file(sample.c_str()));
    // It has so many values that the usual odds would leave no bad one alone.
    turn->odds *= 5;
    kakan_model_desc model{};
    const uint32_t source = below(8);
    if (source < 3 || slips()) write_file("model.gltf", file), model.path = path({"model.gltf"});
    // Only there does it find the files that it names.
    if (source == 0 && !sample.empty()) model.path = path({sample.c_str()});
    if (source == 3 || slips()) model.data = maybe(copy(file.data(), model.data_size = file.size()));
    if (source > 3) add_arrays(model);
    const uint32_t bones = std::clamp(model.bone_count, 1u, 4u);
    model.flags = flags(KAKAN_MODEL_CPU_SKINNING | (one_in(4) ? KAKAN_MODEL_BACKGROUND : 0));
    model.scene = source > 3 ? 0 : number(0, 1);
    model.clip_model_count = one_in(8) ? count(1, 2) : 0;
    model.clip_models =
        array(model.clip_model_count, sizeof(kakan_model), [](uint32_t) { return kakan_model(pick(Model)); });
    model.rag_bone_count = count_near_limit(0, std::min(bones, 2u), KAKAN_MAX_RAG_BONES),
    model.rag_bone_stride = stride(sizeof(kakan_rag_bone));
    model.rag_bones = array(model.rag_bone_count, model.rag_bone_stride, [](uint32_t index) {
        return kakan_rag_bone{number(index, index),
                              {real(0.1f, 1), real(-1, 1), real(-1, 1)},
                              real(0, 50),
                              real(0, 2),
                              real(0, 1)};
    });
    model.collider_count = count_near_limit(0, 3, KAKAN_MAX_COLLIDERS),
    model.collider_stride = stride(sizeof(kakan_collider));
    model.colliders = array(model.collider_count, model.collider_stride, [&](uint32_t) {
        kakan_collider collider = {choice(3), signed_number(-1, int32_t(bones) - 1), {}, {}, real(0, 1)};
        return fill(collider.a, -1, 1), fill(collider.b, -1, 1), collider;
    });
    fill(model.gravity, -9, 9);
    model.detail = detail_desc(0);
    model.debug_label = label();
    Thing hints;
    hints.width = bones, hints.height = std::max(model.clip_count, 1u);
    auto* made = out<kakan_model>();
    if (!CALL(model_create, context(), desc(model), made)) return;
    kakan_model_info info{};
    info.struct_size = sizeof info;
    if (CALL(model_get_info, *made, &info)) hints.width = info.bone_count, hints.height = info.clip_count;
    keep(Model, made->id, hints);
}

// What the latest tick gave, with new layers. A bad one is not what a tick would give.
kakan_animation ticked;
kakan_animation animation(const Thing& model) {
    kakan_animation made = one_in(8) ? kakan_animation{} : ticked;
    for (kakan_animation_layer& layer : made.layers)
        layer = one_in(2) || !model.height
                    ? kakan_animation_layer{}
                    : kakan_animation_layer{number(0, model.height - 1), real(-1, 4), real(-2, 2), real(0, 1),
                                            flags(KAKAN_PLAY_ONCE)};
    if (slips())
        made.rag_seconds = real(0, 1), fill(made.owner_rotation, -1, 1), fill(made.owner_velocity, -9, 9);
    if (slips()) fill(made.rags[0].swing, -9, 9), fill(made.rags[0].velocity, -9, 9);
    made.reserved[7] = padding();
    return made;
}

void tick() {
    const Thing model = subject(Model);
    kakan_animation* state = needed(in_out(animation(model)));
    if (CALL(animation_tick, model, state, real(0, 0.2f), matrix())) ticked = *state;
}

void get_bone() {
    const Thing model = subject(Model);
    CALL(animation_get_bone, model, needed(copy(animation(model))), real(0, 0.2f), number(0, model.width - 1),
         out<float>(16));
}

void get_model_info() {
    auto* info = record<kakan_model_info>();
    Thing hints;
    hints.is_borrowed = true;
    if (CALL(model_get_info, subject(Model), info) && contents(info).texture.id)
        keep(Texture, info->texture.id, hints);
}

void create_figure() {
    Thing hints = subject(Model);
    auto* made = out<kakan_figure>();
    hints.parent = hints.id;
    if (CALL(figure_create, hints, made)) keep(Figure, made->id, hints);
}

void pose_figure() {
    const Thing figure = subject(Figure);
    CALL(figure_set_pose, figure, needed(copy(animation(figure))), real(0, 0.2f));
}

void get_text(bool of_extras) {
    const size_t size = one_of({0u, 1u, 40u});
    if (of_extras)
        CALL(model_get_extras, subject(Model), one_in(2) ? 0 : choice(9), number(0, 0),
             optional_out<char>(size), size, optional_out<size_t>());
    else
        CALL(model_get_name, subject(Model), choice(9), number(0, 1), optional_out<char>(size), size,
             optional_out<size_t>());
}

void get_triangles() {
    const uint32_t capacity = below(3);
    CALL(model_get_triangles, subject(Model), signed_number(-1, 0), optional_out<float>(9 * capacity),
         capacity, out<uint32_t>());
}

void set_material() {
    kakan_pbr material{};
    material.flags = flags(KAKAN_PBR_TWO_SIDED | KAKAN_PBR_UNLIT | KAKAN_PBR_SPECULAR),
    material.alpha_mode = choice(3);
    fill(material.base_color, 0, 1), fill(material.emissive, 0, 1), material.roughness = real(0, 1);
    for (kakan_pbr_map* map : {&material.base_map, &material.normal_map, &material.emissive_map})
        if (one_in(3))
            *map = {pick(Texture), choice(2), choice(2), choice(3), choice(3), number(0, 4), number(0, 4)};
    CALL(figure_set_material, subject(Figure), number(0, 0), optional_desc(material));
}

// For a call whose other arguments use `bone`, which is one that its model has.
#define ON_BONE(weight, name, kind, ...)                   \
    {#name, weight, [] {                                   \
         const Thing thing = subject(kind);                \
         const uint32_t bone = number(0, thing.width - 1); \
         CALL(name, thing, __VA_ARGS__);                   \
     }}

const Move table[] = {
    MOVE(3, model_count, subject(Model), choice(9), out<uint32_t>()),
    MOVE(5, model_find, subject(Model), one_in(2) ? 0 : choice(9), word({"bone"}), number(0, 1),
         out<uint32_t>()),
    {"model_get_name", 4, [] { get_text(false); }},
    {"model_get_extras", 6, [] { get_text(true); }},
    ON_BONE(3, model_get_node, Model, bone, record<kakan_model_node>()),
    MOVE(5, model_get_material, subject(Model), number(0, 1), record<kakan_pbr>()),
    MOVE(6, model_get_camera, subject(Model), number(0, 0), record<kakan_model_camera>()),
    MOVE(6, model_get_light, subject(Model), number(0, 0), record<kakan_model_light>()),
    {"model_get_triangles", 4, get_triangles},
    ON_BONE(5, figure_set_visible, Figure, bone, number(0, 1)),
    {"figure_set_material", 12, set_material},
    MOVE(10, figure_set_morph, subject(Figure), number(0, 0), maybe(reals(1, -1, 2))),
    ON_BONE(5, figure_set_bone, Figure, bone, maybe(reals(3, -1, 1)), maybe(reals(4, 0.1f, 1)),
            maybe(reals(3, -1, 2))),
    ON_BONE(4, figure_get_bone, Figure, bone, out<float>(16)),
    {"model_create", 15, create_model},
    DESTROY(2, model_destroy, Model),
    {"model_get_info", 8, get_model_info},
    MOVE(4, model_get_clip, subject(Model), number(0, 1), record<kakan_clip_info>()),
    MOVE(4, model_find_bone, subject(Model), word({"bone"}), out<uint32_t>()),
    {"animation_tick", 30, tick},
    {"animation_get_bone", 10, get_bone},
    {"figure_create", 20, create_figure},
    {"figure_set_pose", 30, pose_figure},
    DESTROY(4, figure_destroy, Figure),
};
const Moves moves(General, table);

} // namespace
