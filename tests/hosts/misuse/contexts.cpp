// Contexts, surfaces, events, snapshots and modules.

#include <unistd.h>

#include <algorithm>

#include "misuse.hpp"

namespace {

// Flags of the model's own, beside a context's.
constexpr uint32_t is_lent = 1 << 30, may_be_lost = 1u << 31;

uint32_t other_backend() {
    if (slips()) return one_of({7u, 0xFFFFFFFFu});
    return backend == KAKAN_BACKEND_NULL || one_in(2) ? backend : between(0, KAKAN_BACKEND_NULL);
}

// No window is ever named, since its connection would have to be a real one.
kakan_surface_desc surface_desc() {
    kakan_surface_desc surface{};
    surface.window_system = slips() ? number(1, 4) : 0;
    if (lends_gl && one_in(4)) surface.window_system = KAKAN_WINDOW_GL_FRAMEBUFFER;
    surface.width = number(1, 48), surface.height = number(1, 48);
    if (slips()) surface.width = 16384, surface.height = 1;
    if (surface.window_system == KAKAN_WINDOW_GL_FRAMEBUFFER) surface.width = surface.height = 8;
    surface.vsync = choice(2);
    surface.samples = one_in(5) ? 4 : number(0, 1);
    surface.flags = flags(KAKAN_SURFACE_STENCIL | (one_in(4) ? KAKAN_SURFACE_TRANSIENT : 0));
    surface.padding = padding();
    surface.debug_label = label();
    return surface;
}

// It needs no `user`, which a short descriptor would cut off.
void* load_gl(const char* name, void*) { return lent_gl()->get_proc_address(name, lent_gl()->user); }

// The host's objects are real or missing.
template <class Desc>
void name_device(Desc& device, uint32_t wanted) {
    device.backend = wanted;
    device.device = slips() ? word({"no such device"}) : nullptr;
    if (lends_gl && wanted == backend)
        device.gl = inner(kakan_gl_host_desc{0, padding(), load_gl, nullptr});
    else if (slips())
        device.gl =
            inner(kakan_gl_host_desc{0, 0, [](const char*, void*) -> void* { return nullptr; }, nullptr});
    if (slips()) device.vulkan = inner(kakan_vulkan_host_desc{});
}

kakan_context_desc context_desc(uint32_t wanted) {
    kakan_context_desc made{};
    name_device(made, wanted);
    made.flags = flags(KAKAN_CONTEXT_NO_INSTANCING | KAKAN_CONTEXT_WATCH_FILES | KAKAN_CONTEXT_NO_CULLING) |
                 KAKAN_CONTEXT_DEBUG | KAKAN_CONTEXT_QUIET | (one_in(4) ? 0 : KAKAN_CONTEXT_RETAIN);
    made.clip_depth = choice(2);
    made.max_queued_frames = number(0, 4);
    made.max_queued_mebibytes = slips() ? 0xFFFFFFFF : one_in(10);
    made.surface = inner(surface_desc());
    made.cache_folder = one_in(4) ? path({"cache"}) : nullptr;
    return made;
}

// However short, it keeps the flag that asks for quiet.
const kakan_context_desc* quiet(const kakan_context_desc& made) {
    return static_cast<kakan_context_desc*>(
        sized(&made, sizeof made, Use::Input, offsetof(kakan_context_desc, clip_depth)));
}

void note_device(Thing of, bool has_lent_gl) {
    kakan_context_info info{};
    info.struct_size = sizeof info;
    if (!CALL(context_get_info, of, &info) || !find(of.id)) return;
    REQUIRE(info.validation || info.backend == KAKAN_BACKEND_NULL);
    Thing& own = *find(of.id);
    own.format = info.backend, own.flags = (own.flags & ~is_lent) | (has_lent_gl ? is_lent : 0);
}

void adopt(kakan_context made, const kakan_context_desc& given) {
    Thing hints;
    hints.flags = given.flags;
    keep(Context, turn->context = made.id, hints);
    hints.id = made.id;
    note_device(hints, given.gl);
    for (const char* name :
         {"context_get_surface", "recorder_create", "mesh_create", "texture_create", "uniform_intern",
          "uniform_intern", "world_create", "task_create", "voxels_create", "level_load", "font_load"})
        play(name);
}

void create_context(uint32_t wanted) {
    const kakan_context_desc given = context_desc(wanted);
    auto* made = out<kakan_context>();
    if (CALL(context_create, needed(quiet(given)), made)) adopt(*made, given);
}

bool load_context(const char* file, uint32_t wanted) {
    const kakan_context_desc given = context_desc(wanted);
    auto* made = out<kakan_context>();
    return CALL(context_load, quiet(given), path({file}), made) && (adopt(*made, given), true);
}

void on_event(const kakan_event* event, void* user) {
    const Callback inside(reinterpret_cast<uintptr_t>(user), event->visual.id);
    check_event(*event);
    if (inside.may_play() && one_in(20)) play(General);
}

void on_last_event(const kakan_event* event, void*) { check_event(*event); }

void destroy_context(Thing doomed) {
    const char* doom = turn->doom;
    CALL(event_set_callback, doomed, on_last_event, nullptr);
    turn->doom = doom;
    destroy(Context, doomed);
}

// Saves or captures a context, and goes on with what the file gives.
void reopen_context() {
    const Thing old = context();
    const bool is_capture = one_in(2);
    if (!(is_capture ? CALL(frame_capture, old, "context.kakan") : CALL(context_save, old, "context.kakan")))
        return;
    if (is_capture) play_frame();
    const std::vector<Thing> things = living(is_capture ? resources : resources | Recorder | Uniform, old.id);
    destroy_context(old);
    if (!load_context("context.kakan", old.format) || turn->context != old.id) return;
    uint32_t state;
    for (const Thing& thing : things)
        if (!(thing.kind & resources) || CALL(visual_get_state, thing, &state))
            keep(thing.kind, thing.id, thing);
}

void change_device() {
    kakan_device_desc device{};
    name_device(device, other_backend());
    const Thing changed = context();
    if (CALL(context_change_device, changed, desc(device)))
        note_device(changed, device.gl);
    else if (lends_gl && find(changed.id))
        find(changed.id)->flags |= may_be_lost;
}

void inject_fault() {
    const kakan_status fault =
        slips() ? number(0, 64)
                : one_of<kakan_status>({KAKAN_OK, KAKAN_ERROR_OUT_OF_MEMORY, KAKAN_ERROR_OUT_OF_MEMORY,
                                        KAKAN_ERROR_DEVICE_LOST});
    const Thing victim = context();
    // Only kakan's own device, with a copy of each resource, comes back by itself.
    Thing* own = find(victim.id);
    if (own && fault == KAKAN_ERROR_DEVICE_LOST && (lends_gl || !(own->flags & KAKAN_CONTEXT_RETAIN)))
        own->flags |= may_be_lost;
    CALL(context_inject_fault, victim, fault, number(0, 20));
}

// A red target whose left half is green, with nothing that the moves have made.
void check_known_frame(Thing tested) {
    const float corners[] = {-1, -1, 0, -1, -1, 1, 0, 1}, green[] = {0, 1, 0, 1};
    const kakan_attribute position = {"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0};
    const kakan_mesh_desc half = {sizeof half, KAKAN_TOPOLOGY_TRIANGLE_STRIP,
                                  4,           8,
                                  0,           0,
                                  1,           sizeof position,
                                  corners,     nullptr,
                                  &position,   nullptr,
                                  nullptr};
    kakan_texture_desc picture{};
    picture.struct_size = sizeof picture, picture.width = picture.height = 4,
    picture.flags = KAKAN_TEXTURE_TARGET;
    kakan_target_desc target{};
    target.struct_size = sizeof target, target.flags = KAKAN_TARGET_CLEAR_COLOR;
    target.clear_color[0] = target.clear_color[3] = 1;
    kakan_stats stats{};
    stats.struct_size = sizeof stats;
    kakan_context_info info{};
    info.struct_size = sizeof info;
    kakan_mesh mesh;
    kakan_recorder fresh;
    uint32_t pixels[16];

    MUST(mesh_create, tested, &half, &mesh);
    MUST(texture_create, tested, &picture, &target.colors[0].texture);
    MUST(recorder_create, tested, &fresh);
    MUST(target_new, fresh, &target, nullptr);
    MUST(job_draw, fresh, KAKAN_VISUAL(mesh), nullptr, green);
    MUST(frame_submit, tested, &fresh, 1u, 0u);
    MUST(frame_render, tested, 0u);
    MUST(context_get_stats, tested, &stats);
    MUST(context_get_info, tested, &info);
    MUST(texture_read, target.colors[0].texture, 0u, 0u, pixels, sizeof pixels, 0u);
    REQUIRE(stats.jobs == 1 && stats.draw_calls == 1 && stats.dropped_jobs == 0);
    for (int at = 0; info.backend != KAKAN_BACKEND_NULL && at < 16; at++)
        REQUIRE(pixels[at] == (at % 4 < 2 ? 0xFF00FF00 : 0xFF0000FF));
}

void rebuild_module(bool is_whole) {
    static bool is_second;
    const std::string build =
        read_file((is_second = !is_second) ? HOSTS "/libplugin2.so" : HOSTS "/libplugin1.so");
    write_file("game.so", is_whole ? build : build.substr(0, below(uint32_t(build.size()))));
}

void open_module() {
    rebuild_module(!slips());
    auto* made = out<kakan_module>();
    if (CALL(module_open, path({"game.so"}), made)) keep(Module, made->id);
}

// kakan takes a new build once the file has stopped changing.
void reload_module() {
    const Thing module = any(Module);
    rebuild_module(!slips());
    for (int tries = 0; tries < 100 && CALL(module_poll, module, nullptr).status == KAKAN_EMPTY; tries++)
        usleep(5000);
    CALL(module_reload, module);
}

void get_api() {
    const uint32_t size = slips() ? count(1, sizeof(kakan_api) + 8) : sizeof(kakan_api);
    CALL(get_api, number(1, 1), size, needed(static_cast<kakan_api*>(output(size))));
}

void read_surface() {
    const Thing surface = subject(Surface);
    const size_t size = slips() ? below(64) : 256 * 48;
    CALL(surface_read, surface, out<char>(size), size, one_in(2) ? 0 : number(192, 256));
}

// These two give a text, which must be there.
kakan_status kakan_named(kakan_status status) {
    return *kakan_status_name(status) ? KAKAN_OK : KAKAN_ERROR_PANIC;
}
kakan_status kakan_told() { return std::strlen(kakan_error_message()) < 2048 ? KAKAN_OK : KAKAN_ERROR_PANIC; }

const Move table[] = {
    {"get_api", 5, get_api},
    MOVE(2, library_get_version, optional_out<uint32_t>(), optional_out<uint32_t>(),
         optional_out<uint32_t>()),
    {"status_name", 5, [] { Call{"status_name", kakan_named, number(0, 70)}; }},
    {"error_message", 5, [] { Call{"error_message", kakan_told}; }},
    {"context_create", 1, [] { create_context(one_in(4) ? other_backend() : KAKAN_BACKEND_NULL); }},
    {"context_destroy", 1,
     [] {
         if (turn->odds || turn->callbacks) destroy_context(context());
     }},
    {"context_change_device", 3, change_device},
    {"context_inject_fault", 4, inject_fault},
    {"context_load", 1, [] { load_context(one_of({"context.kakan", "saved.kakan"}), KAKAN_BACKEND_NULL); }},
    {"context_load", 2, reopen_context},
    MOVE(3, context_save, context(), path({"saved.kakan"})),
    MOVE(3, frame_capture, context(), path({"saved.kakan"})),
    MOVE(1, backend_get_device, other_backend(), number(0, 1), record<kakan_context_info>()),
    MOVE(5, context_get_info, context(), record<kakan_context_info>()),
    MOVE(10, context_get_stats, context(), record<kakan_stats>()),
    MOVE(5, context_set_overlay, context(), one_in(3) ? flags(3) : 0),
    MOVE(40, context_flush, context()),
    MOVE(10, event_set_callback, context(), one_in(3) ? nullptr : on_event,
         reinterpret_cast<void*>(turn->context)),
    {"event_poll", 20,
     [] {
         auto* event = record<kakan_event>();
         if (CALL(event_poll, context(), event)) check_event(contents(event));
     }},
    {"surface_create", 8,
     [] {
         auto* made = out<kakan_surface>();
         if (CALL(surface_create, context(), desc(surface_desc()), made)) keep(Surface, made->id);
     }},
    {"context_get_surface", 5,
     [] {
         auto* first = out<kakan_surface>();
         if (CALL(context_get_surface, context(), first)) keep(Surface, first->id);
     }},
    DESTROY(2, surface_destroy, Surface),
    MOVE(15, surface_resize, subject(Surface), number(1, 48), number(0, 48)),
    MOVE(3, surface_get_info, subject(Surface), record<kakan_surface_info>()),
    MOVE(5, surface_set_vsync, subject(Surface), choice(2)),
    {"surface_read", 15, read_surface},
    MOVE(10, visual_get_state, subject(resources), out<uint32_t>()),
    MOVE(10, visual_check, subject(resources)),
    {"module_open", 2, open_module},
    MOVE(3, module_find, subject(Module), word({"plugin_start", "malloc"}), out<void*>()),
    MOVE(3, module_poll, subject(Module), one_in(2) ? nullptr : word({"plugin_start"})),
    {"module_poll", 1,
     [] { tally("module_reload").successes ? rebuild_module(one_in(2)) : reload_module(); }},
    MOVE(3, module_reload, subject(Module)),
    {"module_reload", 1, [] { tally("module_reload").successes ? open_module() : reload_module(); }},
    DESTROY(1, module_close, Module),
};
const Moves moves(General, table);

} // namespace

void take_events(Thing from) {
    kakan_event event{};
    event.struct_size = sizeof event;
    while (kakan_event_poll(from, &event) == KAKAN_OK) check_event(event);
}

void retire(Thing old) {
    Turn own(roll());
    own.context = old.id;
    // So deep that no callback plays a move in between.
    own.callbacks = most_callbacks;
    if (!is_racing) {
        MUST(event_set_callback, old, on_last_event, nullptr);
        MUST(context_inject_fault, old, kakan_status(KAKAN_OK), 0u);
        MUST(context_set_overlay, old, 0u);
        kakan_status status = KAKAN_OK;
        while (status == KAKAN_OK) status = CALL(frame_render, old, 0u).status;
        REQUIRE(status == KAKAN_EMPTY || (status == KAKAN_ERROR_DEVICE_LOST && old.flags & may_be_lost));
        CALL(deferred_run, old, uint32_t(KAKAN_WAIT_FOREVER));
        if (status == KAKAN_EMPTY) check_known_frame(old);
    }
    destroy_context(old);
}

uint64_t choose_context() {
    const auto is_tested = [](const Thing& each) {
        return each.format == backend && bool(each.flags & is_lent) == lends_gl;
    };
    for (const Thing& each : living(Context))
        if (find(each.id) &&
            ((each.flags & may_be_lost && one_in(30)) || (living(Context).size() > 3 && one_in(4))))
            retire(each);
    if (!any(Context, is_tested).id) create_context(backend);
    const std::vector<Thing> all = living(Context);
    const auto tested = std::find_if(all.begin(), all.end(), is_tested);
    return tested == all.end() || one_in(10) ? any(Context).id : tested->id;
}
