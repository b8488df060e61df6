// What is alive, and what was.

#include <algorithm>

#include "misuse.hpp"

namespace {

std::vector<Thing> alive, dead;

bool is_shared(Kind kind) { return kind & (Context | Module | Timeline); }

size_t most_of(Kind kind) {
    return kind & (Texture | Uniform) ? 24 : kind & (Surface | World | Recorder | Module | Timeline) ? 3 : 6;
}

template <class Test>
void remove(std::vector<Thing>& things, Test test) {
    things.erase(std::remove_if(things.begin(), things.end(), test), things.end());
}

template <class Test>
Thing draw(const std::vector<Thing>& things, Test test) {
    uint32_t left = below(uint32_t(std::count_if(things.begin(), things.end(), test)));
    for (const Thing& thing : things)
        if (test(thing) && left-- == 0) return thing;
    return {};
}

template <class Test>
void bury(Test test) {
    std::copy_if(alive.begin(), alive.end(), std::back_inserter(dead), test);
    remove(alive, test);
    if (dead.size() > 1000) dead.erase(dead.begin(), dead.end() - 500);
}

Thing invalid(uint32_t kinds) {
    Thing garbage;
    switch (below(5)) {
        case 0: return {};
        case 1: return garbage.id = one_of({roll(), uint64_t(1), ~uint64_t(0)}), garbage;
        case 2: return draw(alive, [&](const Thing& thing) { return !(thing.kind & kinds); });
        default: return draw(dead, [&](const Thing& thing) { return thing.kind & kinds; });
    }
}

Call call_destroy(Kind kind, Thing thing) {
    switch (kind) {
        case Context: return CALL(context_destroy, thing);
        case Surface: return CALL(surface_destroy, thing);
        case Texture: return CALL(texture_destroy, thing);
        case Shader: return CALL(shader_destroy, thing);
        case Mesh: return CALL(mesh_destroy, thing);
        case Instances: return CALL(instances_destroy, thing);
        case Tilemap: return CALL(tilemap_destroy, thing);
        case Readback: return CALL(readback_destroy, thing);
        case World: return CALL(world_destroy, thing);
        case Task: return CALL(task_destroy, thing);
        case Model: return CALL(model_destroy, thing);
        case Figure: return CALL(figure_destroy, thing);
        case Voxels: return CALL(voxels_destroy, thing);
        case Level: return CALL(level_destroy, thing);
        case Font: return CALL(font_destroy, thing);
        case Buffer: return CALL(buffer_destroy, thing);
        case Query: return CALL(query_destroy, thing);
        case Recorder: return CALL(recorder_destroy, thing);
        case Module: return CALL(module_close, thing);
        case Timeline: return CALL(timeline_destroy, thing);
        default: fail(__FILE__, __LINE__, "this kind has no destroy");
    }
}

} // namespace

std::vector<Thing> living(uint32_t kinds, uint64_t context) {
    std::vector<Thing> found;
    for (const Thing& thing : alive)
        if (thing.kind & kinds && (!context || thing.context == context)) found.push_back(thing);
    return found;
}

Thing* find(uint64_t id) {
    for (Thing& thing : alive)
        if (thing.id == id) return &thing;
    return nullptr;
}

Thing any(uint32_t kinds, bool (*fits)(const Thing&)) {
    return draw(alive, [&](const Thing& thing) {
        return thing.kind & kinds && (is_shared(thing.kind) || thing.context == turn->context) &&
               (!fits || (!thing.is_borrowed && fits(thing)));
    });
}

Thing or_bad(Thing usual, uint32_t kinds) {
    if (!slips()) return usual;
    return one_in(2) ? invalid(kinds) : draw(alive, [&](const Thing& thing) { return thing.kind & kinds; });
}

Thing pick(uint32_t kinds, bool (*fits)(const Thing&)) { return or_bad(any(kinds, fits), kinds); }

Thing subject(uint32_t kinds, Thing usual) {
    if (usual.id && !slips()) return usual;
    const Thing bad = invalid(kinds);
    // In a race, another thread may be loading the context that it was of.
    if (!is_racing || !(bad.kind & kinds) || !bad.context) turn->doom = "its handle is a bad one";
    return bad;
}

Thing subject(uint32_t kinds) { return subject(kinds, any(kinds)); }

Thing context() {
    const Thing* own = find(turn->context);
    return subject(Context, own ? *own : Thing{});
}

Thing recorder() {
    const std::vector<Thing> all = living(Recorder, turn->context);
    return subject(Recorder, all.empty() || one_in(30) ? any(Recorder) : all[0]);
}

Thing drawable() {
    constexpr uint32_t kinds =
        Mesh | Instances | Tilemap | World | Task | Model | Figure | Voxels | Level | Transient;
    return pick(one_in(3) ? uint32_t(Mesh) : kinds,
                [](const Thing& thing) { return !thing.parent || find(thing.parent); });
}

void keep(Kind kind, uint64_t id, Thing thing) {
    thing.id = id, thing.kind = kind,
    thing.context = kind == Context   ? id
                    : is_shared(kind) ? 0
                                      : turn->context;
    if (find(id) || !(is_shared(kind) || find(thing.context))) return;
    // A context that is loaded has its old handles again.
    remove(dead, [&](const Thing& old) { return old.id == id || old.context == id; });
    const std::vector<Thing> others = living(kind, thing.context);
    alive.push_back(thing);
    if (others.size() < most_of(kind)) return;
    const Thing old = others[below(uint32_t(others.size()))];
    if (!(kind & (Uniform | Target | Job | Transient))) destroy(kind, old);
    if (!is_shared(kind)) remove(alive, [&](const Thing& each) { return each.id == old.id; });
}

void destroy(Kind kind, Thing thing) {
    if (!call_destroy(kind, thing)) return;
    bury([&](const Thing& each) { return each.id == thing.id || each.context == thing.id; });
    forget_children(thing.id);
}

void forget_dead() { dead.clear(); }

void forget_children(uint64_t parent) {
    bury([&](const Thing& thing) {
        return thing.kind & (Target | Job | Transient) && thing.parent == parent;
    });
}
