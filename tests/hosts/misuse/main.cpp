// Random calls over the whole API, good and bad: `misuse BACKEND SEED CALLS [own|lent] [race] [data]
// [counts]`.

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "misuse.hpp"

uint32_t backend;
bool lends_gl, is_racing;
const char* data_folder;

namespace {

struct Entry : Move {
    const Move* table;
    // How many times its weight it has for now.
    uint32_t favor = 1;
};

std::vector<Entry>& moves_of(Area area) {
    static std::vector<Entry> all[3];
    return all[area];
}

// For a while, a few tables and moves are played much more, so that rare ones meet.
void change_favorites(uint64_t seed) {
    Turn own(~seed);
    for (const Area area : {General, Recording, Thinking}) {
        const Move* table = nullptr;
        uint32_t favor = 1;
        for (Entry& move : moves_of(area)) {
            if (move.table != table) table = move.table, favor = one_in(5) ? 6 : 1;
            move.favor = one_in(10) ? 12 * favor : favor;
        }
    }
}

template <class Test>
Move choose(const std::vector<Entry>& moves, Test test) {
    const auto weight = [&](const Entry& move) { return test(move) ? move.weight * move.favor : 0; };
    uint32_t total = 0;
    for (const Entry& move : moves) total += weight(move);
    uint32_t left = below(total);
    for (const Entry& move : moves) {
        if (left < weight(move)) return move;
        left -= weight(move);
    }
    fail(__FILE__, __LINE__, "no move fits");
}

// The thread goes on with the caller's turn, while that waits.
void on_another_thread(void (*run)()) {
    unlock_model();
    std::thread([run, own = turn] {
        lock_model();
        turn = own;
        run();
        unlock_model();
    }).join();
    lock_model();
}

void play_move(const Move& move) {
    Turn own(roll());
    own.odds = one_in(3) ? one_of({4u, 10u, 10u, 30u, 30u, 100u}) : 0;
    // A callback that waited for a thread which waits for it would be the host's own deadlock.
    own.callbacks == 0 && one_in(50) ? on_another_thread(move.run) : move.run();
}

// Each step has dice of its own, so that what kakan's threads do changes little of a seed's run.
template <class Play>
void step(uint64_t seed, uint64_t number, Play play_it) {
    if (number % 500 == 499) change_favorites(seed << 32 ^ number);
    Turn own(seed << 32 ^ number);
    own.dice = roll();
    own.context = choose_context();
    play_it();
    if (const Thing* used = find(own.context); used && one_in(8)) take_events(*used);
}

std::vector<std::string> exports_in_header() {
    const std::string header = read_file(KAKAN_HEADER), mark = "(kakan_attached.";
    std::vector<std::string> names;
    for (size_t at = header.find(mark); at != std::string::npos; at = header.find(mark, at)) {
        at += mark.size();
        names.push_back(header.substr(at, header.find(')', at) - at));
    }
    REQUIRE(names.size() > 100);
    return names;
}

// Drivers are too slow for a short run to get to everything, so that is asked of the null backend.
bool must_succeed(const std::string& name) {
    const bool needs_lent_gl = name == "texture_import" || name == "texture_get_gl_name";
    return needs_lent_gl ? lends_gl : backend == KAKAN_BACKEND_NULL;
}

// Chance may have passed an export by, so each that is owed a success gets many more tries.
void catch_up(uint64_t seed, const std::string& name) {
    const auto is_it = [&](const Move& move) { return name == move.name; };
    const std::vector<Entry>& moves = moves_of(General);
    if (std::none_of(moves.begin(), moves.end(), is_it))
        fail(__FILE__, __LINE__, "no move calls kakan_" + name);
    const auto is_owed = [&] {
        return must_succeed(name) ? !tally(name).successes
                                  : backend == KAKAN_BACKEND_NULL && !tally(name).calls;
    };
    for (int tries = 0; is_owed(); tries++) {
        if (tries == 20000) fail(__FILE__, __LINE__, "kakan_" + name + " never succeeds");
        // A move may make no call, and would then be drawn again for good by the count of calls alone.
        step(~seed, calls_made() * 20000 + uint64_t(tries),
             [&] { tries % 4 ? play(General) : play(name.c_str()); });
    }
}

} // namespace

Moves::Moves(Area area, const Move* table, size_t count) {
    for (const Move* move = table; move < table + count; move++) {
        if (area != General) moves_of(area).push_back({*move, table});
        // Out of their frame, most recording moves only spoil the next one.
        moves_of(General).push_back(
            {{move->name, move->weight * (area == Recording ? 1 : 10), move->run}, table});
    }
}

void play(Area area) {
    play_move(choose(moves_of(area), [](const Move&) { return true; }));
}

void play(const char* name) {
    play_move(choose(moves_of(General), [&](const Move& move) { return !std::strcmp(move.name, name); }));
}

int main(int argc, char** argv) {
    if (argc < 4)
        return std::fputs("usage: misuse BACKEND SEED CALLS [own|lent] [race] [data] [counts]\n", stderr), 1;
    const auto has = [&](const std::string& wanted) { return std::count(argv + 4, argv + argc, wanted) > 0; };
    const uint64_t seed = std::strtoull(argv[2], nullptr, 10), calls = std::strtoull(argv[3], nullptr, 10);
    backend = uint32_t(std::atoi(argv[1])), lends_gl = has("lent"), is_racing = has("race");
    if (has("data")) REQUIRE((data_folder = std::getenv("KAKAN_TEST_DATA")) && data_folder[0] == '/');
    if (backend == KAKAN_BACKEND_NULL) setenv("KAKAN_BACKEND", "null", 1);
    // One level down, so that even a file that is put beside "." is within the working folder.
    char folder[] = "misuse-XXXXXX";
    REQUIRE(mkdtemp(folder) && chdir(folder) == 0 && mkdir("cells", 0777) == 0);
    watch_for_crashes();
    if (lends_gl) lent_gl();

    const auto run = [&](uint64_t own_seed) {
        lock_model();
        for (uint64_t number = 0; calls_made() < calls; number++)
            step(own_seed, number, [] { play(General); });
        unlock_model();
    };
    lock_model();
    step(seed, 0, write_pictures);
    unlock_model();
    std::vector<std::thread> rivals;
    for (uint64_t rival = 1; is_racing && rival <= 2; rival++) rivals.emplace_back(run, seed + (rival << 24));
    run(seed);
    for (std::thread& rival : rivals) rival.join();

    lock_model();
    end_race();
    const std::vector<std::string> names = exports_in_header();
    for (const std::string& name : names) catch_up(seed, name);
    step(seed, 0, [] {
        while (!living(Context).empty()) retire(living(Context)[0]);
        for (const Thing& thing : living(Module | Timeline)) destroy(thing.kind, thing);
    });
    uint64_t successes = 0, succeeded = 0;
    for (const std::string& name : names) {
        const Tally each = tally(name);
        successes += each.successes, succeeded += each.successes > 0;
        if (has("counts"))
            std::printf("%-24s %8" PRIu64 " of %8" PRIu64 "\n", name.c_str(), each.successes, each.calls);
    }
    std::printf("%" PRIu64 " calls, of which %" PRIu64 " succeeded, in %" PRIu64 " of %zu exports\n",
                calls_made(), successes, succeeded, names.size());
}
