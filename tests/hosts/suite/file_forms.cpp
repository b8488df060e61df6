// Files as other systems and editors save them, which must all load alike.

#include "fonts.hpp"
#include "gltf.hpp"
#include "levels.hpp"
#include "meadow.hpp"

namespace {

namespace fs = std::filesystem;

// Its backslash separates two folders on Windows, and is part of one name elsewhere.
const std::string home = "Мои игры 100%\\遊び हिंदी/";

const std::string mark = "\xEF\xBB\xBF";

std::string with_line_ends(const std::string& file, const std::string& end) {
    std::string changed;
    for (const char letter : file) changed += letter == '\n' ? end : std::string(1, letter);
    return changed;
}

std::string as_utf16(const std::string& file, bool is_big_endian) {
    std::string bytes;
    for (const char16_t unit : fs::u8path(mark + file).u16string())
        for (const bool is_high : {is_big_endian, !is_big_endian}) bytes += char(is_high ? unit >> 8 : unit);
    return bytes;
}

using Form = std::string (*)(const std::string&);
const Form forms[] = {
    [](const std::string& file) { return file; },
    [](const std::string& file) { return mark + with_line_ends(file + "\n", "\r\n"); },
    [](const std::string& file) { return with_line_ends(file, "\r"); },
    [](const std::string& file) { return as_utf16(with_line_ends(file, "\r\n"), false); },
    [](const std::string& file) { return as_utf16(file, true); },
};

std::string replaced(std::string whole, const std::string& old, const std::string& part) {
    CHECK_HAS(whole, old);
    return whole.replace(whole.find(old), old.size(), part);
}

void move_file(const std::string& from, const std::string& to) {
    fs::rename(fs::u8path(from), fs::u8path(to));
}

const char* const xml_map = R"(<?xml version="1.0" encoding="UTF-8"?>
<map orientation="orthogonal" width="2" height="2" tilewidth="4" tileheight="4">
 <properties><property name="story">Once
more</property><property name="song" value="La
la"/><property name="next" type="file" value="maps\Два.TMX"/></properties>
 <tileset firstgid="1" source="..\Art Ü\Плитки 1.TSX"/>
 <layer width="2" height="2"><data encoding="csv">
1,2,
3,0
</data></layer>
 <objectgroup><object id="1" template="..\Art Ü\型\Bat.TX" x="4" y="8"/></objectgroup>
</map>)";

const char* const json_map = R"({"orientation": "orthogonal", "width": 2, "height": 2,
 "tilewidth": 4, "tileheight": 4,
 "properties": [{"name": "story", "value": "Once\nmore"}, {"name": "song", "value": "La\nla"},
  {"name": "next", "type": "file", "value": "maps\\Два.TMX"}],
 "tilesets": [{"firstgid": 1, "source": "..\\Art \u00dc\\Плитки 1.TSX"}],
 "layers": [{"type": "tilelayer", "width": 2, "height": 2, "data": [1, 2,
  3, 0]},
  {"type": "objectgroup", "objects": [{"id": 1, "template": "..\/Art Ü\/型\/Bat.TX", "x": 4, "y": 8}]}]})";

const char* const tileset = R"(<tileset tilewidth="4" tileheight="4">
 <image source=".\画 %20 #1\Tiles &amp; more.PNG"/>
</tileset>)";

const char* const bat = R"(<template>
 <tileset firstgid="1" source="..\Плитки 1.TSX"/>
 <object gid="4" width="4" height="4"/>
</template>)";

} // namespace

CASE(draws, a_level_is_the_same_however_its_files_are_saved_and_named) {
    Scene scene(8, 8);
    write_png(home + "Art Ü/画 %20 #1/Tiles & more.PNG", quarters(8));
    for (const auto& [name, map] : {std::pair{"Карта 1.TMX", xml_map}, {"Карта 1.TMJ", json_map}}) {
        for (const Form saved : forms) {
            const std::string path = home + "maps/" + name;
            write_text(home + "Art Ü/Плитки 1.TSX", saved(tileset));
            write_text(home + "Art Ü/型/Bat.TX", saved(bat));
            write_text(path, saved(map));
            const kakan::TiledLevel level(scene.context, path.c_str());
            CHECK_SAME(show_level(scene, level), quarters(8));
            CHECK_EQ(*level.property_text(KAKAN_LEVEL_ITEM_MAP, 0, "story"), "Once\nmore");
            CHECK_EQ(*level.property_text(KAKAN_LEVEL_ITEM_MAP, 0, "song"), "La\nla");
            CHECK_EQ(*level.property_text(KAKAN_LEVEL_ITEM_MAP, 0, "next"), "maps/Два.TMX");
        }
    }
    for (const Form saved : forms) {
        write_text("broken.tmx", saved("<map>\n<layer>\n</map>"));
        CHECK_THROWS(kakan::TiledLevel(scene.context, "broken.tmx"), KAKAN_ERROR_MAP_BROKEN, "line 3");
    }
}

CASE(draws, a_model_is_the_same_however_its_files_are_saved_and_named) {
    Scene scene(8, 8);
    save_puppet("puppet");
    write_text(home + "Текстуры/帽 1.TGA", read_file("picture 0.tga"));
    write_text(home + "models/5% é/Mesh.BIN", read_file("puppet.bin"));
    const std::string plain = replaced(read_file("puppet"), ",", ",\n");
    const std::string path = home + "models/Кукла 1.GLTF";
    for (const auto& [buffer, picture] : {std::pair{"5% é\\\\Mesh.BIN", "..\\\\Текстуры\\\\帽 1.TGA"},
                                          {"./5%25%20%C3%a9%5CMesh.BIN", "../Текстуры/\\u5e3d%201.TGA"}}) {
        for (const Form saved : forms) {
            write_text(path,
                       saved(replaced(replaced(plain, "puppet.bin", buffer), "picture 0.tga", picture)));
            const kakan::Model model(scene.context, Gltf::file_model(path.c_str()));
            scene.target();
            scene.recorder.draw(model, place(1, 3, 1, 1).data());
            CHECK_SAME(scene.frame(), with_puppet(Picture(8, 8, black), 1, 3));
        }
    }
}

#ifdef __linux__
CASE(draws, a_text_is_the_same_however_it_is_saved_and_its_font_is_named) {
    Scene scene(64, 64);
    const std::string path = home + "Шрифт 1.TTF";
    write_text(path, read_file(dejavu));
    const kakan::Font plain(scene.context, dejavu), renamed(scene.context, path.c_str());
    const std::string words = "AV fi\n\nМир";
    const Picture expected = show_text(scene, plain.paragraph(words.c_str(), 2, 2, 16));
    CHECK(expected.count(white) > 0);
    for (const std::string& saved : {mark + with_line_ends(words, "\r\n"), with_line_ends(words, "\r")})
        CHECK_SAME(show_text(scene, renamed.paragraph(saved.c_str(), 2, 2, 16)), expected);
}
#endif

CASE(null, a_folder_of_cells_is_the_same_however_its_files_are_saved_and_named) {
    Scene scene(8, 8);
    const auto residency = rings({0});
    auto loader = kakan::desc<kakan_loader_desc>();
    loader.height_scale = 100;
    int count = 0;
    for (const char* splat : {"0_0.splat.png", "0_0.splat.PNG", "0_0.SPLAT.PNG"}) {
        for (const Form saved : forms) {
            const std::string folder = text(home, count++, "/");
            write_png(folder + "0_0.PNG", Picture(3, 3, {51, 51, 51, 255}));
            write_png(folder + splat, Picture(2, 2, green));
            write_text(folder + "0_0.TMX", saved(xml_map));
            write_text(folder + "0_0.BIN", "gold");
            loader.folder = folder.c_str();
            kakan::World world(scene.context, world_desc(10, residency));
            world.set_loader(&loader);
            world.observe({{}, 5, 0, 5});
            CHECK_EQ(world.progress(KAKAN_WAIT_FOREVER).ready, 1);
            CHECK(std::abs(world.height({{}, 5, 0, 5}).value() - 20) < 0.01f);
            CHECK_EQ(world.read_splat({}).at(0), 0xff00);
            CHECK_EQ(world.data({}).size(), 4);
            std::array<uint32_t, 4> kinds{};
            const kakan_rect all{0, 0, 2, 2};
            kakan::Tilemap(world.info({}).tiles).read(&all, kinds.data(), nullptr, nullptr, 4);
            CHECK((kinds == std::array<uint32_t, 4>{1, 2, 3, 0}));
        }
    }
}

CASE(null, a_snapshot_names_a_folder_of_cells_as_every_system_reads_it) {
    Scene scene(8, 8, KAKAN_CONTEXT_RETAIN);
    write_text("Мир 1/cells/0_0.bin", "gold");
    const std::string folder = fs::u8path("Мир 1/cells").make_preferred().u8string();
    auto loader = kakan::desc<kakan_loader_desc>();
    loader.folder = folder.c_str();
    kakan::World world(scene.context, world_desc(10, rings({0})));
    world.set_loader(&loader);
    scene.context.save("saved");
    CHECK(read_file("saved").find("Мир 1/cells") != std::string::npos);
}

CASE(null, saved_edits_come_back_however_they_are_named_and_a_copy_as_text_is_refused) {
    Scene scene(8, 8);
    const std::string folder = home + "Игра 1/";
    const auto mark_then_edit = [&](uint32_t next) {
        Meadow run(scene);
        run.world.set_save_folder(folder.c_str());
        run.go(0);
        const uint32_t found = run.mark();
        if (next) run.edit(next);
        CHECK(run.world.save());
        return found;
    };
    CHECK_EQ(mark_then_edit(5), 0);
    move_file(folder + "0_0.edits", folder + "0_0.EDITS");
    CHECK_EQ(mark_then_edit(6), 5);
    CHECK_EQ(mark_then_edit(0), 6);
    // The one file of edits, and the lock.
    CHECK_EQ(std::distance(fs::directory_iterator(fs::u8path(folder)), {}), 2);

    move_file(folder + "0_0.EDITS", "whole");
    for (const std::string& copy : {mark + read_file("whole"), replaced(read_file("whole"), "\r\n", "\n")}) {
        write_text(folder + "0_0.edits", copy);
        CHECK_EQ(mark_then_edit(0), 0);
        scene.context.flush();
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_SAVE_DAMAGED, KAKAN_ERROR_FILE), "copied as text");
    }
}
