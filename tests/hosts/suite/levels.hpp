// Maps that the cases write for themselves.

#ifndef LEVELS_HPP
#define LEVELS_HPP

#include <filesystem>
#include <fstream>

#include "flat.hpp"
#include "texturing.hpp"

inline void write_text(const std::string& path, const std::string& content) {
    const auto file = std::filesystem::u8path(path);
    if (file.has_parent_path()) std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << content;
}

inline void write_png(const std::string& path, const Picture& picture) {
    write_text(path, "");
    image_of(picture).write(path.c_str());
}

// Its tiles 1 to 4 are red, green, blue and yellow squares of 4 pixels. `more` goes inside the tileset.
inline std::string four_colors(const std::string& more = "") {
    write_png("colors.png", quarters(8));
    return text(
        "<tileset firstgid='1' name='colors' tilewidth='4' tileheight='4'><image source='colors.png'/>", more,
        "</tileset>");
}

inline std::string tile_layer(int width, int height, const std::string& cells,
                              const std::string& attributes = "") {
    return text("<layer width='", width, "' height='", height, "' ", attributes, "><data encoding='csv'>",
                cells, "</data></layer>");
}

inline const char* write_map(int width, int height, const std::string& content,
                             const std::string& attributes = "orientation='orthogonal'") {
    write_text("map.tmx", text("<map ", attributes, " width='", width, "' height='", height,
                               "' tilewidth='4' tileheight='4'>", content, "</map>"));
    return "map.tmx";
}

inline Picture show_level(Scene& scene, const kakan::TiledLevel& level, double time = 0) {
    start_flat(scene);
    scene.recorder.level(level.job(time));
    return scene.frame();
}

#endif
