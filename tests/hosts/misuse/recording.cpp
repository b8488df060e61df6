// Targets, states and jobs.

#include <algorithm>

#include "misuse.hpp"

namespace {

// A recorder's flag in the model: its target is of textures, so its jobs can be deferred.
constexpr uint32_t has_textures = 1;

bool is_depth(const Thing& texture) {
    return texture.format == KAKAN_FORMAT_DEPTH || texture.format == KAKAN_FORMAT_DEPTH_STENCIL;
}
bool is_color_target(const Thing& texture) {
    return texture.flags & KAKAN_TEXTURE_TARGET && !is_depth(texture);
}
bool is_no_target(const Thing& texture) { return !is_color_target(texture) && !is_depth(texture); }

kakan_attachment attachment(const Thing& texture, uint32_t mip) {
    return {or_bad(texture, Texture), number(mip, mip), number(0, texture.layers - 1)};
}

void new_target() {
    kakan_target_desc target{};
    target.flags = flags(KAKAN_TARGET_SCALED - 1) | (one_in(10) ? KAKAN_TARGET_WARM_UP : 0);
    if (one_in(10)) target.flags |= KAKAN_TARGET_TIMED;
    const Thing first = one_in(2)   ? any(Texture, is_color_target)
                        : one_in(5) ? any(Texture, is_depth)
                                    : Thing{};
    if (first.id) {
        (is_depth(first) ? target.depth : target.colors[0]) = attachment(first, below(first.mips));
        uint32_t colors = 1;
        for (const Thing& other : living(Texture, turn->context)) {
            const bool fits =
                other.width == first.width && other.height == first.height && other.samples == first.samples;
            if (other.id == first.id || is_depth(first) || target.colors[0].mip || !fits) continue;
            if (is_depth(other) && one_in(2)) target.depth = attachment(other, 0);
            if (is_color_target(other) && colors < 4 && one_in(4))
                target.colors[colors++] = attachment(other, 0);
        }
    }
    if (slips()) target.colors[below(4)] = attachment(any(Texture), 0);
    if ((!first.id && !one_in(4)) || slips()) target.surface = pick(Surface);
    if (!first.id && one_in(6)) target.flags |= KAKAN_TARGET_SCALED;
    if (one_in(10) && !is_depth(first) && !target.colors[1].texture.id) {
        target.flags |= flags(KAKAN_TARGET_FXAA | KAKAN_TARGET_DITHER), target.more_padding = padding();
        target.exposure = real(-2, 2), target.tone_mapping = choice(3), target.bloom = real(0, 1);
    }
    fill(target.clear_color, 0, 1);
    target.debug_label = label(), target.padding = padding();
    Thing hints;
    const Thing owner = recorder();
    hints.parent = owner.id;
    auto* made = optional_out<kakan_target>();
    const kakan_target_desc* given = optional_desc(target);
    if (!CALL(target_new, owner, given, made)) return;
    if (find(owner.id)) find(owner.id)->flags = first.id && given ? has_textures : 0;
    if (made) keep(Target, made->id, hints);
}

void new_state() {
    kakan_state_desc state{};
    state.fields = flags(2 * KAKAN_FIELD_QUERY - 1) & ~(uint32_t(roll()) & 0x1FFFF);
    state.shader = pick(Shader);
    state.components = flags(31), state.order = choice(5), state.blend = choice(6);
    state.depth_test = choice(6), state.depth_write = choice(2), state.cull = choice(3);
    state.scissor_on = choice(2), state.color_mask = flags(15);
    state.scissor = area(), state.viewport = area();
    for (float* each : {state.view, state.projection, state.matrix}) fill_matrix(each);
    state.stencil = stencil(), state.back_stencil = stencil(), state.blending = blending();
    state.raster = flags(one_in(4) ? 7 : 0), state.query = pick(Query), state.more_padding = padding();
    state.depth_bias = real(-2, 2), state.slope_bias = real(-2, 2), state.padding = padding();
    CALL(state_new, recorder(), desc(state));
}

void set_uniform() {
    const Thing name = pick(Uniform, [](const Thing& each) { return each.format <= KAKAN_UNIFORM_MAT4; });
    const uint32_t type = slips() ? choice(11) : name.format, total = slips() ? 300 : count(0, 5);
    const uint32_t sizes[] = {1, 2, 3, 4, 1, 2, 3, 4, 4, 9, 16};
    CALL(state_set_uniform, recorder(), name, type, maybe(reals(uint64_t(total) * sizes[type % 11], -1, 1)),
         total);
}

kakan_sampler_desc sampler() {
    return {0,
            flags(KAKAN_SAMPLER_PREVIOUS_FRAME),
            choice(2),
            choice(3),
            choice(3),
            choice(3),
            number(0, 16),
            choice(6),
            choice(3)};
}

Thing sampled() {
    return one_in(2) ? pick(Texture, is_no_target) : pick(Texture, [](const Thing&) { return true; });
}

void set_texture() {
    const Thing name = pick(Uniform, [](const Thing& each) { return each.format > KAKAN_UNIFORM_MAT4; });
    CALL(state_set_texture, recorder(), name, sampled(), optional_desc(sampler()));
}

void set_material() {
    const kakan_material material = {0,
                                     flags(KAKAN_MATERIAL_SIGNED_NORMALS),
                                     real(0, 1),
                                     real(0, 1),
                                     real(0, 1),
                                     padding(),
                                     one_in(2) ? Thing{} : pick(Texture, is_no_target),
                                     one_in(2) ? Thing{} : pick(Texture, is_no_target)};
    CALL(state_set_material, recorder(), desc(material));
}

void set_light() {
    kakan_light light{};
    light.flags = flags(KAKAN_LIGHT_LINEAR | KAKAN_LIGHT_SHADOWS | KAKAN_LIGHT_BACKGROUND);
    for (float* each : {light.sun, light.sun_color, light.sky_color, light.ground_color}) fill(each, 3, 0, 1);
    fill(light.up, 0, 1), fill(light.fog_color, 0, 1);
    light.sky_turn = real(-4, 4), light.sky_picture = one_in(4) ? pick(Texture, is_no_target) : Thing{};
    light.fog_start = real(0, 1), light.fog_end = real(2, 9);
    light.fog_density = real(0, 1), light.fog_height = real(-1, 1), light.fog_thickness = real(0, 1);
    light.shadow_distance = real(0, 9), light.shadow_bias = real(0, 2), light.origin[0] = wide_real(100);
    // A large map is valid, but takes a software driver long.
    light.shadow_cascades = number(0, 4), light.shadow_size = slips() ? one_of({1u, 65u, 8193u}) : 64;
    light.lamp_count = count(0, 3), light.lamp_stride = stride(sizeof(kakan_lamp)), light.padding = padding();
    light.lamps = array(std::min(light.lamp_count, KAKAN_MAX_LAMPS + 1u), light.lamp_stride, [](uint32_t) {
        kakan_lamp lamp{flags(KAKAN_LAMP_SHADOWS), {}, {}, real(0, 5), {}, real(0, 0.2f), real(0.3f, 1.5f)};
        fill(lamp.position, -1, 1), fill(lamp.color, 0, 1), fill(lamp.direction, -1, 1);
        return lamp;
    });
    CALL(state_set_light, recorder(), optional_desc(light));
}

template <class Desc>
void set_terms(Desc& job, const Thing& owner) {
    job.flags = flags(one_in(2) ? 0
                                : KAKAN_JOB_SKIPPABLE | KAKAN_JOB_NO_SHADOW |
                                      (owner.flags & has_textures ? KAKAN_JOB_DEFERRED : 0));
    job.priority = signed_number(-2, 2), job.quality_drop = real(0, 1),
    job.ticket = uint64_t(wide_number(below(3)));
    job.padding = padding();
}

// Hints of the visual may be out of date, and then the range reaches past its end.
void new_job() {
    const Thing visual = drawable(), owner = recorder();
    kakan_job_desc job{};
    job.visual = visual, job.transform = matrix();
    job.value_count = number(0, 4),
    job.values = job.value_count ? maybe(reals(4 * std::min(job.value_count, 4u), 0, 1)) : nullptr;
    job.sort_key = real(-9, 9);
    if (one_in(3) && (visual.kind & (Mesh | Transient | Instances) || slips()))
        job.first = number(0, 3), job.count = number(0, 3), job.base_vertex = number(0, one_in(3));
    set_terms(job, owner);
    Thing hints;
    hints.parent = owner.id;
    auto* made = one_in(2) ? nullptr : optional_out<kakan_job>();
    if (CALL(job_new, owner, desc(job), made) && made) keep(Job, made->id, hints);
}

void new_bulk() {
    const Thing visual = drawable(), owner = recorder();
    kakan_bulk_desc bulk{};
    bulk.visual = visual, bulk.count = count(1, visual.kind == Mesh && one_in(8) ? 200 : 4);
    bulk.value_count = number(0, 4);
    bulk.transform_stride = one_in(2) ? 0 : stride(64), bulk.value_stride = one_in(2) ? 0 : stride(64);
    bulk.sort_key_stride = one_in(2) ? 0 : stride(8);
    bulk.transforms = matrices(bulk.count, bulk.transform_stride);
    if (bulk.value_count) bulk.values = maybe(reals(real_count(bulk.count) * 32, 0, 1));
    if (one_in(2)) bulk.sort_keys = reals(real_count(bulk.count) * 18, -9, 9);
    set_terms(bulk, owner);
    CALL(job_new_bulk, owner, desc(bulk));
}

void copy_job() {
    const Thing source = pick(one_in(3) ? Surface : Texture);
    kakan_copy_desc job{};
    job.flags = flags(source.kind == Surface && one_in(4) ? KAKAN_COPY_DEPTH : 0), job.source = source;
    job.mip = number(0, source.mips - 1), job.layer = number(0, source.layers - 1);
    if (one_in(2)) job.source_area = rect(source.width, source.height);
    if (one_in(2)) job.area = area();
    job.filter = choice(2), job.padding = padding();
    CALL(job_copy, recorder(), desc(job));
}

kakan_text_desc text_desc() {
    kakan_text_desc text{};
    text.x = signed_number(-8, 16), text.y = signed_number(-8, 16), text.scale = number(0, 3),
    text.columns = number(0, 5);
    text.color = maybe(reals(4, 0, 1)), text.background = maybe(reals(4, 0, 1));
    text.padding = padding(), text.text = word({"kakan", "a\tb\r\nпривет\n"});
    return text;
}

kakan_rect_desc rect_desc() {
    kakan_rect_desc box{};
    box.padding = padding(), box.area = area(), box.color = maybe(reals(4, 0, 1));
    if (one_in(2)) box.texture = sampled(), box.sampler = inner(sampler());
    if (one_in(2)) fill(box.texcoords, -1, 2);
    return box;
}

const Move table[] = {
    {"target_new", 8, new_target},
    MOVE(3, target_select, recorder(), pick(Target)),
    {"state_new", 6, new_state},
    MOVE(2, state_reset, recorder()),
    MOVE(1, state_get, recorder(), record<kakan_state_desc>()),
    MOVE(4, state_push, recorder()),
    MOVE(3, state_pop, recorder()),
    MOVE(4, state_set_matrix, recorder(), matrix()),
    MOVE(5, state_set_camera, recorder(), matrix(), matrix()),
    MOVE(6, state_set_shader, recorder(), one_in(4) ? Thing{} : pick(Shader)),
    MOVE(4, state_set_order, recorder(), choice(5)),
    MOVE(2, state_set_blend, recorder(), choice(5)),
    MOVE(2, state_set_depth, recorder(), choice(6), choice(2)),
    MOVE(1, state_set_cull, recorder(), choice(3)),
    MOVE(1, state_set_color_mask, recorder(), flags(15)),
    MOVE(1, state_set_stencil, recorder(), maybe(copy(stencil()))),
    MOVE(1, state_set_back_stencil, recorder(), maybe(copy(stencil()))),
    MOVE(2, state_set_blending, recorder(), maybe(copy(blending()))),
    MOVE(1, state_set_raster, recorder(), flags(7)),
    MOVE(3, state_set_query, recorder(), one_in(4) ? Thing{} : pick(Query)),
    {"job_copy", 5, copy_job},
    MOVE(2, state_set_depth_bias, recorder(), real(-2, 2), real(-2, 2)),
    MOVE(3, state_set_scissor, recorder(), maybe(copy(area()))),
    MOVE(3, state_set_viewport, recorder(), maybe(copy(area()))),
    {"state_set_uniform", 6, set_uniform},
    {"state_set_texture", 12, set_texture},
    {"state_set_material", 2, set_material},
    {"state_set_light", 1, set_light},
    MOVE(25, job_draw, recorder(), drawable(), matrix(), maybe(reals(4, 0, 1))),
    {"job_new", 25, new_job},
    MOVE(4, job_share, recorder(), pick(Job)),
    {"job_new_bulk", 8, new_bulk},
    MOVE(2, job_text, recorder(), desc(text_desc())),
    MOVE(3, job_rect, recorder(), desc(rect_desc())),
    MOVE(1, text_measure, desc(text_desc()), optional_out<uint32_t>(), optional_out<uint32_t>()),
};
const Moves moves(Recording, table);

} // namespace

kakan_stencil stencil() {
    return {choice(8), number(0, 255), number(0, 255), number(0, 255), choice(8), choice(8), choice(8)};
}

kakan_rect area() {
    const auto start = [] {
        return slips() ? one_of({-32768, -16384, 16383, 32767}) : signed_number(-8, 16);
    };
    return {start(), start(), slips() ? 16384 : number(1, 64), number(1, 64)};
}

kakan_blending blending() {
    kakan_blending made{};
    made.color_count = number(0, one_in(3) ? 4 : 1);
    for (kakan_color_blending& color : made.colors)
        color = {choice(13), choice(12), choice(5), choice(13), choice(12), choice(5), flags(15)};
    fill(made.constant, 0, 1);
    return made;
}
