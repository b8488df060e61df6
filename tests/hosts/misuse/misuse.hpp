// What the moves of the misuse test are made of. docs/testing.md says what it checks.

#ifndef MISUSE_HPP
#define MISUSE_HPP

#include <kakan.h>

#include <cstring>
#include <initializer_list>
#include <string>
#include <vector>

// From the command line.
extern uint32_t backend;
extern bool lends_gl, is_racing;
// It may be null.
extern const char* data_folder;

// Prints the last calls, and ends the process.
[[noreturn]] void fail(const char* file, int line, const std::string& message);
#define REQUIRE(condition) ((condition) ? void() : fail(__FILE__, __LINE__, #condition))

// Moves: main.cpp

// One call or a few, of which `name` is the export that it is about.
struct Move {
    const char* name;
    uint32_t weight;
    void (*run)();
};

// A recording move is also played within frames, and a thinking one within a timeline's callback.
enum Area { General, Recording, Thinking };

struct Moves {
    template <size_t N>
    Moves(Area area, const Move (&table)[N]) : Moves(area, table, N) {}
    Moves(Area area, const Move* table, size_t count);
};

#define MOVE(weight, name, ...) {#name, weight, [] { CALL(name, __VA_ARGS__); }}

// Plays a move of this area, or of any for `General`, now and then on another thread.
void play(Area area);
// Plays a move of this name.
void play(const char* name);

// The state of a move that is being played. Only the thread that holds the model's lock runs one,
// and it gives that up during each call into kakan.
struct Turn {
    uint64_t dice;
    // One value in this many is a bad one, or none with 0.
    uint32_t odds = 0;
    uint64_t context = 0;
    // How many callbacks it is inside.
    int callbacks = 0;
    // Why the next call must not succeed, or null.
    const char* doom = nullptr;
    // The next call's outputs, with what they hold now.
    std::vector<std::pair<const char*, std::string>> outputs;
    std::vector<std::pair<char*, size_t>> blocks;
    Turn* outer;

    explicit Turn(uint64_t seed);
    ~Turn();
};
extern thread_local Turn* turn;

constexpr int most_callbacks = 2;

// The turn of a callback. One on a thread of kakan's plays moves only in a race.
class Callback {
public:
    Callback(uint64_t context, uint64_t seed);
    ~Callback();
    bool may_play() const { return turn_->callbacks <= most_callbacks && (turn_->outer || is_rival_); }

private:
    int traps_;
    bool is_rival_;
    Turn* turn_;
};

// Returns once no thread of kakan's plays any more.
void end_race();
// For after a race, in which one thread may have buried what another had just loaded again.
void forget_dead();

// Calls: calls.cpp

// Logs a call and judges what it did. The braces of `CALL` have the arguments made in their order.
class Call {
public:
    template <class Function, class... Arguments>
    Call(const char* name, Function function, Arguments... arguments) {
        begin(name, {bits(arguments)...});
        status = function(arguments...);
        end();
    }
    explicit operator bool() const { return status == KAKAN_OK; }

    kakan_status status;

private:
    template <class T>
    static uint64_t bits(const T& value) {
        uint64_t first = 0;
        std::memcpy(&first, &value, sizeof value < 8 ? sizeof value : 8);
        return first;
    }
    void begin(const char* name, std::initializer_list<uint64_t> arguments);
    void end();

    const char* name_;
    uint64_t number_;
    int traps_;
};
#define CALL(name, ...) (Call{#name, kakan_##name, __VA_ARGS__})
#define MUST(name, ...) REQUIRE(CALL(name, __VA_ARGS__))

struct Tally {
    uint64_t calls, successes;
};
Tally tally(const std::string& name);
uint64_t calls_made();
void lock_model();
void unlock_model();
void watch_for_crashes();
void check_event(const kakan_event& event);

// Values: values.cpp. These five are always as they say.

uint64_t roll();
uint32_t below(uint32_t end);
uint32_t between(uint32_t least, uint32_t most);
bool one_in(uint32_t count);
template <class T>
T one_of(std::initializer_list<T> all) {
    return all.begin()[below(uint32_t(all.size()))];
}

// Whether the next value is to be a bad one. Those below are when it says so.
bool slips();
uint32_t number(uint32_t least, uint32_t most);
int32_t signed_number(int32_t least, int32_t most);
int64_t wide_number(int64_t usual);
// A bad one is 0, or over every limit.
uint32_t count(uint32_t least, uint32_t most);
uint32_t choice(uint32_t choices);
uint32_t flags(uint32_t known);
uint32_t padding();
uint32_t timeout();
float real(float least, float most);
double wide_real(double usual);
// A bad one is never a sensible number.
float real_or_absurd(float usual);
void fill(float* values, size_t count, float least, float most);
template <size_t N>
void fill(float (&values)[N], float least, float most) {
    fill(values, N, least, most);
}
void fill_matrix(float* matrix);
kakan_rect rect(uint32_t width, uint32_t height);

// Memory: values.cpp. It lasts for the turn, and ends at a page that cannot be touched.

// Zeros. Over 1 GiB there are none: that passes a limit, and must be refused unread.
char* room(uint64_t size);
const void* copy(const void* bytes, size_t size);
const void* noise(uint64_t size, uint32_t most = 255);
const float* reals(uint64_t count, float least, float most);
const float* matrix();
// `count` matrices that are `stride` bytes apart.
const float* matrices(uint32_t count, uint32_t stride);
// The bytes of a file. Bad ones are cut short, or have a few changed.
std::string damaged(std::string bytes);
const char* string(const std::string& text);
const char* word(std::initializer_list<const char*> usual);
const char* label();
const char* path(std::initializer_list<const char*> usual);
std::string read_file(const char* path);
void write_file(const char* path, const std::string& bytes);

// Null for a bad one.
template <class T>
T* maybe(T* pointer) {
    return slips() ? nullptr : pointer;
}
// Likewise, and the call must then fail.
template <class T>
T* needed(T* pointer) {
    return slips() ? turn->doom = "a pointer is null", nullptr : pointer;
}
template <class T>
const T* copy(const T& value) {
    return static_cast<const T*>(copy(&value, sizeof value));
}

// A call that fails must leave these bytes as they are.
void* output(uint64_t size, const void* content = nullptr);
template <class T>
T* out(size_t count = 1) {
    return needed(static_cast<T*>(output(count * sizeof(T))));
}
template <class T>
T* optional_out(size_t count = 1) {
    return maybe(static_cast<T*>(output(count * sizeof(T))));
}
template <class T>
T* in_out(const T& value) {
    return static_cast<T*>(output(sizeof value, &value));
}

// A struct under its `struct_size`. A bad one is shorter but of `least` bytes, longer, or impossible.
enum class Use { Inner, Input, Output };
void* sized(const void* value, size_t size, Use use, size_t least = 4);
template <class T>
const T* inner(const T& value) {
    return maybe(static_cast<T*>(sized(&value, sizeof value, Use::Inner)));
}
template <class T>
const T* desc(const T& value) {
    return needed(static_cast<T*>(sized(&value, sizeof value, Use::Input)));
}
template <class T>
const T* optional_desc(const T& value) {
    return one_in(8) ? nullptr : static_cast<T*>(sized(&value, sizeof value, Use::Input));
}
template <class T>
T* record(const T& value = {}) {
    return needed(static_cast<T*>(sized(&value, sizeof value, Use::Output)));
}
// What a call has put into a record, however short.
template <class T>
T contents(const T* given) {
    T whole{};
    std::memcpy(&whole, given, given->struct_size < sizeof whole ? given->struct_size : sizeof whole);
    return whole;
}

uint32_t stride(size_t size);
// How many of `count` items there are in memory: only one, if that is over every limit.
uint32_t real_count(uint32_t count);
// `make` gives each item from its index.
template <class Make>
auto array(uint32_t count, uint32_t stride, Make make) {
    using Item = decltype(make(0u));
    char* items = room(uint64_t(real_count(count)) * stride);
    for (uint32_t index = 0; index < real_count(count); index++) {
        const Item item = make(index);
        std::memcpy(items + size_t(index) * stride, &item, stride < sizeof item ? stride : sizeof item);
    }
    return maybe(reinterpret_cast<const Item*>(items));
}

// Files: inputs.cpp

// The path of a whole file with one of these extensions, or nothing if there is none. It must not be written.
std::string real_file(std::initializer_list<const char*> extensions);

// The model of what is alive: model.cpp

enum Kind : uint32_t {
    Context = 1,
    Surface = 1 << 1,
    Texture = 1 << 2,
    Shader = 1 << 3,
    Mesh = 1 << 4,
    Instances = 1 << 5,
    Tilemap = 1 << 6,
    Readback = 1 << 7,
    World = 1 << 8,
    Task = 1 << 9,
    Model = 1 << 10,
    Figure = 1 << 11,
    Voxels = 1 << 12,
    Level = 1 << 13,
    Font = 1 << 14,
    Buffer = 1 << 15,
    Query = 1 << 16,
    Recorder = 1 << 17,
    Uniform = 1 << 18,
    Target = 1 << 19,
    Job = 1 << 20,
    Transient = 1 << 21,
    Module = 1 << 22,
    Timeline = 1 << 23,
};
constexpr uint32_t resources = Recorder - Surface;

// A handle of any type, with hints for making calls that fit it. No buffer's size rests on them.
struct Thing {
    uint64_t id = 0, context = 0;
    // What it cannot be used without.
    uint64_t parent = 0;
    Kind kind = Context;
    // Something else destroys it.
    bool is_borrowed = false;
    // Of a picture or a map; a mesh's vertices and indices; a model's bones and clips; a level's layers and
    // objects.
    uint32_t width = 1, height = 1;
    // Also a mesh's stride, a uniform's type, a context's backend, and the values of an instance.
    uint32_t format = 0;
    uint32_t flags = 0, mips = 1, layers = 1, samples = 1;
    // Where a world's observer is.
    kakan_cell cell{};

    template <class Handle, class = decltype(Handle::id)>
    operator Handle() const {
        return {id};
    }
};

std::vector<Thing> living(uint32_t kinds, uint64_t context = 0);
// Null if it is not alive. It lasts until the next call.
Thing* find(uint64_t id);
// One of the turn's context, or a null handle if none fits.
Thing any(uint32_t kinds, bool (*fits)(const Thing&) = nullptr);
// A bad one is null, stale, foreign, of a wrong kind or no handle at all.
Thing or_bad(Thing usual, uint32_t kinds);
Thing pick(uint32_t kinds, bool (*fits)(const Thing&) = nullptr);
// Likewise, for the handle that a call is about. With a bad one, it must fail.
Thing subject(uint32_t kinds, Thing usual);
Thing subject(uint32_t kinds);
Thing context();
// Most often the same one.
Thing recorder();
Thing drawable();

// Adds it to the turn's context, and destroys another if there are many.
void keep(Kind kind, uint64_t id, Thing hints = {});
void destroy(Kind kind, Thing thing);
#define DESTROY(weight, name, kind) {#name, weight, [] { destroy(kind, subject(kind)); }}
void forget_children(uint64_t parent);

// Shared by the areas.

// Gives a context for a move, and sees that one has the backend under test.
uint64_t choose_context();
// Checks that a context still draws, and destroys it.
void retire(Thing context);
void take_events(Thing context);
void play_frame();
void write_pictures();
kakan_blending blending();
kakan_stencil stencil();
kakan_rect area();
// An image of this size, with pixels.
kakan_image image(uint32_t width, uint32_t height, uint32_t format);
// Mostly null. Its levels, if it has any, are of so many vertices.
const kakan_detail_desc* detail_desc(uint32_t vertex_count);
kakan_instances_desc instances_desc();
kakan_tilemap_desc tilemap_desc(uint32_t width, uint32_t height);
kakan_tile_style tile_style();
std::string tiled_map();
kakan_voxels_desc voxels_desc(kakan_voxel_box area);
// The host's GL context, and one of its textures, which are 8 by 8.
const kakan_gl_host_desc* lent_gl();
uint32_t lent_texture();

#endif
