// Worlds that keep their edits in a folder, through kills, full disks and damaged files.

#include <filesystem>

#ifdef __linux__
#include <sys/wait.h>
#include <unistd.h>

#include "full_disk.hpp"
#endif

#include "meadow.hpp"
#include "world.hpp"

namespace {

namespace fs = std::filesystem;

// One run of a game, in the cell of a column.
struct Run : Meadow {
    explicit Run(Scene& scene, int64_t column = 0, const kakan_residency& residency = rings({0, 1}))
        : Meadow(scene, residency) {
        world.set_save_folder("saves"), go(column);
    }
};

std::string files() {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator("saves"))
        if (entry.path().filename() != ".kakan-lock") names.push_back(entry.path().filename().string());
    std::sort(names.begin(), names.end());
    std::string all;
    for (const std::string& name : names) all += (all.empty() ? "" : " ") + name;
    return all;
}

std::string take_fault(Scene& scene, uint32_t kind, kakan_status status = KAKAN_ERROR_FILE) {
    return scene.context.flush(), scene.take_fault(kind, status);
}

} // namespace

CASE(null, saved_edits_come_back_in_the_next_run_as_differences) {
    Scene scene(8, 8);
    {
        Run run(scene);
        run.edit(5), run.go(-7), run.edit(6, {-7, 0});
        CHECK(run.world.save());
        CHECK_EQ(files(), "-7_0.edits 0_0.edits");
        CHECK(fs::file_size("saves/0_0.edits") < 500);
        CHECK_THROWS(run.world.set_save_folder("other"), KAKAN_ERROR_INVALID_VALUE, "already");
        // Destroying the world saves this.
        run.edit(7, {-7, 0});
    }
    CHECK_EQ(Run(scene).mark(), 5);
    CHECK_EQ(Run(scene, -7).mark({-7, 0}), 7);
    CHECK_EQ(Run(scene, 1).height(4, 8), 5);

    // The loader has changed, and the folder comes after the cell.
    Meadow later(scene);
    later.ground = [](kakan_cell, double, double) { return 3; };
    later.go(0), later.world.set_save_folder("saves");
    CHECK(later.height(4, 8) == 5 && later.height(5, 8) == 3 && later.props(1) == (Floats{2, 11}));
    CHECK_THROWS(Meadow(scene).world.set_save_folder("saves/0_0.edits"), KAKAN_ERROR_FILE, "cannot create");
}

CASE(null, a_save_folder_is_refused_until_the_world_that_has_it_is_destroyed) {
    Scene scene(8, 8);
    Meadow second(scene);
    second.go(0);
    {
        Run first(scene);
        first.edit(5), first.world.save();
        CHECK_THROWS(second.world.set_save_folder("./saves/../saves"), KAKAN_ERROR_FILE, "in use");
        CHECK_EQ(second.mark(), 0);
        first.edit(6);
    }
    second.world.set_save_folder("saves");
    CHECK_EQ(second.mark(), 6);
}

CASE(null, edits_that_are_undone_or_discarded_leave_no_file) {
    Scene scene(8, 8);
    Run run(scene);
    run.world.write_heights({}, {1, 1, 1, 1}, {4}), run.put_prop(1, 0, lying_at(3, 2, 3), red),
        run.world.save();
    CHECK_EQ(files(), "0_0.edits");
    run.world.write_heights({}, {1, 1, 1, 1}, {1}), run.put_prop(1, 0, lying_at(2, 2, 2), red),
        run.world.save();
    CHECK_EQ(files(), "");
    for (const int64_t column : {10, 20, 30}) run.go(column), run.edit(5, {column, 0});
    write_file("saves/notes.txt", "mine"), run.world.save();
    run.world.discard_edits({10, 0}), run.go(10);
    CHECK_EQ(run.mark({10, 0}), 0);
    run.world.save();
    CHECK_EQ(files(), "20_0.edits 30_0.edits notes.txt");
    run.world.discard_all_edits(), run.world.save();
    CHECK_EQ(files(), "notes.txt");
}

CASE(null, saved_cells_that_are_far_away_take_no_memory) {
    Scene scene(8, 8);
    Run run(scene, 0, rings({0}));
    int64_t column = 0;
    const auto walk = [&](int steps) {
        const uint64_t before = scene.stats().heap_bytes;
        for (int step = 0; step < steps; step++) {
            run.edit(uint32_t(column + 2), {column, 0});
            run.go(++column), scene.context.submit({}), scene.context.render();
        }
        run.world.save();
        return int64_t(scene.stats().heap_bytes - before) / steps;
    };
    walk(20);
    const int64_t bytes = walk(100);
    if (bytes >= 50) fail(__FILE__, __LINE__, text("each cell keeps ", bytes, " bytes"));
    for (column = 0; column < 120; column += 7) {
        run.go(column);
        CHECK_EQ(run.mark({column, 0}), uint32_t(column + 2));
    }
}

CASE(null, a_cell_that_comes_back_while_it_is_being_written_has_its_latest_edits) {
    Scene scene(8, 8);
    Meadow meadow(scene, rings({0}));
    Loader load = [&](auto& request) { meadow.load(request); };
    const kakan_loader_desc loader = callback_desc(load, 2);
    meadow.world.set_loader(&loader), meadow.world.set_save_folder("saves");
    for (uint32_t turn = 0; turn < 60; turn++) {
        const kakan_cell cell{turn % 2 * 9, 0};
        meadow.world.observe({cell, 8, 0, 8}), meadow.world.progress(KAKAN_WAIT_FOREVER);
        CHECK_EQ(meadow.mark(cell), turn < 2 ? 0 : turn);
        meadow.edit(turn + 2, cell);
    }
    meadow.world.set_loader(nullptr);
}

CASE(null, a_damaged_file_is_named_and_never_overwritten) {
    Scene scene(8, 8);
    Run(scene).edit(5);
    const std::string good = read_file("saves/0_0.edits");
    std::string flipped = good, newer = good;
    flipped[60] ^= 1, newer[8] = 2;
    for (const std::string& bad : {flipped, newer, good.substr(0, 100), std::string()}) {
        const kakan_status status = bad == newer ? KAKAN_ERROR_UNSUPPORTED : KAKAN_ERROR_FILE;
        write_file("saves/0_0.edits", bad);
        Run run(scene);
        CHECK_HAS(take_fault(scene, KAKAN_EVENT_SAVE_DAMAGED, status), " \"0_0.edits\"");
        CHECK_EQ(run.mark(), 0);
        run.edit(6), run.go(9), run.edit(7, {9, 0});
        CHECK_THROWS(run.world.save(), status, "0_0.edits");
        CHECK_HAS(take_fault(scene, KAKAN_EVENT_SAVE_FAILED, status), "0_0.edits");
        run.go(0);
        CHECK_EQ(run.mark(), 6);
        run.world.discard_all_edits(), run.world.save();
        CHECK(files() == "0_0.edits" && read_file("saves/0_0.edits") == bad);
    }

    // A file that is mended stays too, and one that is moved away makes room.
    Run run(scene);
    take_fault(scene, KAKAN_EVENT_SAVE_DAMAGED), run.edit(8), write_file("saves/0_0.edits", good);
    CHECK_THROWS(run.world.save(), KAKAN_ERROR_FILE, "was unusable");
    take_fault(scene, KAKAN_EVENT_SAVE_FAILED), fs::rename("saves/0_0.edits", "kept"), run.world.save();
    CHECK(read_file("kept") == good && saved_mark(scene) == 8);

    // So does one that is damaged after it was read.
    write_file("saves/0_0.edits", flipped), run.edit(9);
    CHECK_THROWS(run.world.save(), KAKAN_ERROR_FILE, "checksum");
    take_fault(scene, KAKAN_EVENT_SAVE_FAILED);
    CHECK(read_file("saves/0_0.edits") == flipped);
}

CASE(null, a_cell_whose_file_cannot_be_read_fails_and_is_not_taken_for_unedited) {
    Scene scene(8, 8);
    Run(scene).edit(5);
    Run run(scene, 9, rings({0}));
    // Windows renames no folder that is open, and the world's thread looks through it before its first write.
    run.edit(6, {9, 0}), run.world.save();
    fs::rename("saves", "away"), run.world.observe({{}, 8, 0, 8}), run.load(*run.world.take_request());
    CHECK_HAS(take_fault(scene, KAKAN_EVENT_CELL_FAILED), "save folder is not there");
    fs::rename("away", "saves"), run.world.reload({}), run.settle();
    CHECK_EQ(run.mark(), 5);
}

CASE(null, a_snapshot_names_no_save_folder_and_destroying_a_context_saves) {
    Scene scene(8, 8, KAKAN_CONTEXT_RETAIN);
    Run run(scene, 9, rings({0}));
    run.edit(5, {9, 0}), run.go(0), run.world.save(), run.edit(6);
    scene.context.save("run.kakan"), run.edit(7), scene.reopen("run.kakan");
    CHECK(read_file("run.kakan").find("saves") == std::string::npos);
    CHECK(run.mark() == 6 && saved_mark(scene) == 7);
    run.go(9);
    CHECK_HAS(take_fault(scene, KAKAN_EVENT_WARNING, KAKAN_ERROR_INVALID_VALUE),
              "kakan_world_set_save_folder");
    run.world.set_save_folder("saves"), run.world.save();
    CHECK(run.mark({9, 0}) == 5 && saved_mark(scene) == 6);
}

#ifdef __linux__
CASE(null, a_disk_that_fills_at_any_byte_leaves_the_old_file_and_loses_no_edit) {
    Scene scene(8, 8);
    Run run(scene, 0, rings({0}));
    run.edit(5), run.world.save();
    const std::string old = read_file("saves/0_0.edits");
    for (size_t room = 0; room < old.size(); room++) {
        {
            const FullDisk full(room);
            if (room == 0) run.edit(6), run.go(9);
            CHECK_THROWS(run.world.save(), KAKAN_ERROR_FILE, "cannot write \"0_0.edits\"");
        }
        CHECK(files() == "0_0.edits" && read_file("saves/0_0.edits") == old);
    }
    CHECK_HAS(take_fault(scene, KAKAN_EVENT_SAVE_FAILED), "cell 0,0");
    run.go(0);
    CHECK(run.mark() == 6 && saved_mark(scene) == 5);
    CHECK(run.world.save() && saved_mark(scene) == 6);
}

namespace {

const kakan_cell row[] = {{-1, 0}, {0, 0}, {1, 0}};

// Edits and saves without end, from `mark` on. It writes to `pipe` each mark that it has waited for. With
// `room`, the system then ends it in the write that passes so many bytes.
[[noreturn]] void play_until_killed(uint32_t mark, int pipe, std::optional<rlim_t> room) {
    // This is in case the test itself has gone.
    alarm(30);
    Scene scene(8, 8);
    Run run(scene, 0, rings({1}));
    for (uint32_t turn = 0;; turn++, mark++) {
        for (const kakan_cell cell : row) run.edit(mark, cell);
        if (!run.world.save(turn % 3 == 0 ? KAKAN_WAIT_FOREVER : 0)) continue;
        CHECK(write(pipe, &mark, sizeof mark) == sizeof mark);
        const rlimit no_core{}, limit{room.value_or(0), room.value_or(0)};
        if (room) setrlimit(RLIMIT_CORE, &no_core), setrlimit(RLIMIT_FSIZE, &limit);
    }
}

} // namespace

CASE(null, a_kill_at_any_moment_leaves_each_cell_at_an_old_or_a_new_state) {
    std::mt19937 random(28);
    uint32_t latest = 1;
    for (int round = 0; round < 16; round++) {
        const bool is_in_a_write = round % 2;
        const rlim_t room = random() % 300;
        int ends[2];
        CHECK_EQ(pipe(ends), 0);
        const pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0)
            play_until_killed(latest + 1, ends[1], is_in_a_write ? std::optional(room) : std::nullopt);
        close(ends[1]);
        uint32_t saved = 0;
        CHECK(read(ends[0], &saved, sizeof saved) == sizeof saved);
        if (!is_in_a_write) {
            // The child has the folder for as long as it lives.
            Scene scene(8, 8);
            CHECK_THROWS(Run{scene}, KAKAN_ERROR_FILE, "in use");
            usleep(random() % 20000), kill(child, SIGKILL);
        }
        int status = 0;
        CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
        CHECK_EQ(WTERMSIG(status), is_in_a_write ? SIGXFSZ : SIGKILL);
        while (read(ends[0], &saved, sizeof saved) > 0) {
        }
        close(ends[0]);
        if (is_in_a_write) CHECK_HAS(files(), ".partial");
        {
            Scene scene(8, 8);
            const Run run(scene, 0, rings({1}));
            for (const kakan_cell cell : row) {
                CHECK(run.mark(cell) >= saved);
                latest = std::max(latest, run.mark(cell));
            }
        }
        CHECK_EQ(files(), "-1_0.edits 0_0.edits 1_0.edits");
    }
}
#endif
