// Real files for the moves to load.

#include <algorithm>
#include <filesystem>
#include <map>

#include "misuse.hpp"

namespace {

namespace fs = std::filesystem;

// Larger ones would leave a run little time for anything else.
constexpr uintmax_t most_bytes = 300 << 10;

// By their extensions, and sorted, so that a seed repeats.
using Files = std::map<std::string, std::vector<std::string>>;

void add_files(Files& files, const char* folder, const std::string& prefix) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
        if (entry.is_regular_file() && entry.file_size() <= most_bytes &&
            entry.path().filename().string().rfind(prefix, 0) == 0)
            files[entry.path().extension()].push_back(entry.path());
}

Files list_files() {
    Files files;
    for (const char* folder : {INPUTS "/image", INPUTS "/gltf", INPUTS "/font", INPUTS "/edits"})
        add_files(files, folder, "good-");
    if (data_folder) add_files(files, data_folder, "");
    for (auto& [extension, paths] : files) std::sort(paths.begin(), paths.end());
    return files;
}

} // namespace

std::string real_file(std::initializer_list<const char*> extensions) {
    static Files files = list_files();
    const std::vector<std::string>& paths = files[one_of(extensions)];
    return paths.empty() ? "" : paths[below(uint32_t(paths.size()))];
}
