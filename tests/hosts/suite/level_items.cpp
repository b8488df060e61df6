// What a game can ask of a level, and the files that one is loaded from.

#include "levels.hpp"

namespace {

std::string listed(const std::vector<kakan::TiledLevel::Point>& points) {
    std::string all;
    for (const auto& point : points) all += text(std::lround(point[0]), ",", std::lround(point[1]), " ");
    return all;
}

const char* const xml_map =
    R"(<map orientation="orthogonal" width="2" height="1" tilewidth="4" tileheight="4" class="cave">
 <properties>
  <property name="depth" type="int" value="-3"/><property name="wet" type="bool" value="true"/>
  <property name="glow" type="color" value="#80ff0000"/><property name="boss" type="object" value="7"/>
  <property name="story">Once
&lt;b&gt;</property>
  <property name="stats" type="class" propertytype="Stats"><properties><property name="speed" type="float" value="1.5"/></properties></property>
  <property name="loot" type="list"><item type="int" value="4"/><item value="gem"/></property>
 </properties>
 <tileset firstgid="1" source="art\Плитки 1.tsx"/>
 <group name="World" offsetx="10"><layer name="Walls" width="2" height="1"><data encoding="csv">2147483649,1</data></layer>
  <objectgroup name="Things" offsety="100">
   <object id="5" name="door" type="exit" x="4" y="2" width="6" height="2" rotation="90"/>
   <object id="6" x="1" y="1"><polygon points="0,0 4,0 0,3"/></object>
   <object id="7" template="art/bat.tx" x="20" y="8"><properties><property name="life" type="int" value="9"/></properties></object>
   <object id="8" width="9" height="9"><text>Héllo</text></object>
  </objectgroup></group>
</map>)";

const char* const json_map =
    R"({"orientation": "orthogonal", "width": 2, "height": 1, "tilewidth": 4, "tileheight": 4, "class": "cave",
 "properties": [{"name": "depth", "type": "int", "value": -3}, {"name": "wet", "type": "bool", "value": true},
  {"name": "glow", "type": "color", "value": "#80ff0000"}, {"name": "boss", "type": "object", "value": 7},
  {"name": "story", "type": "string", "value": "Once\n<b>"},
  {"name": "stats", "type": "class", "propertytype": "Stats", "value": {"speed": 1.5}},
  {"name": "loot", "type": "list", "value": [{"type": "int", "value": 4}, {"type": "string", "value": "gem"}]}],
 "tilesets": [{"firstgid": 1, "source": "art\/Плитки 1.tsx"}],
 "layers": [{"type": "group", "name": "World", "offsetx": 10, "layers": [
  {"type": "tilelayer", "name": "Walls", "width": 2, "height": 1, "data": [2147483649, 1]},
  {"type": "objectgroup", "name": "Things", "offsety": 100, "objects": [
   {"id": 5, "name": "door", "type": "exit", "x": 4, "y": 2, "width": 6, "height": 2, "rotation": 90},
   {"id": 6, "x": 1, "y": 1, "polygon": [{"x": 0, "y": 0}, {"x": 4, "y": 0}, {"x": 0, "y": 3}]},
   {"id": 7, "template": "art/bat.tx", "x": 20, "y": 8, "properties": [{"name": "life", "type": "int", "value": 9}]},
   {"id": 8, "width": 9, "height": 9, "text": {"text": "Héllo", "wrap": true}}]}]}]})";

void write_art() {
    write_png("art/ü/tiles.png", quarters(8));
    write_text("art/Плитки 1.tsx",
               R"(<tileset name="rocks" tilewidth="4" tileheight="4"><image source=".\ü\tiles.png"/>
        <tile id="0" type="wall"><properties><property name="sound" type="file" value="../sounds/thud.ogg"/></properties>
         <objectgroup><object id="1" x="0" y="1" width="1" height="3"/></objectgroup></tile></tileset>)");
    write_text(
        "art/bat.tx",
        R"(<template><tileset firstgid="50" source="Плитки 1.tsx"/><object name="bat" gid="50" width="8" height="8">
        <properties><property name="life" type="int" value="2"/><property name="flies" type="bool" value="true"/></properties></object></template>)");
}

void check_properties(const kakan::TiledLevel& level) {
    const auto of_map = [&](const char* name) {
        return level.property(KAKAN_LEVEL_ITEM_MAP, 0, name).value();
    };
    CHECK_EQ(level.text(KAKAN_LEVEL_ITEM_MAP, 0, KAKAN_LEVEL_TEXT_CLASS), "cave");
    CHECK(of_map("depth").kind == KAKAN_PROPERTY_INT && of_map("depth").number == -3);
    CHECK(of_map("wet").kind == KAKAN_PROPERTY_BOOL && of_map("wet").number == 1);
    CHECK(of_map("glow").color[0] == 1 && std::abs(of_map("glow").color[3] - 0.5) < 0.01);
    CHECK(of_map("boss").kind == KAKAN_PROPERTY_OBJECT && of_map("boss").number == 7);
    CHECK_EQ(*level.property_text(KAKAN_LEVEL_ITEM_MAP, 0, "story"), "Once\n<b>");
    CHECK_EQ(std::string(of_map("stats").type_name), "Stats");
    CHECK(of_map("stats.speed").kind == KAKAN_PROPERTY_FLOAT && of_map("stats.speed").number == 1.5);
    CHECK(of_map("loot").number == 2 && of_map("loot.0").number == 4 &&
          std::string(of_map("loot.1").text) == "gem");
    CHECK(!level.property(KAKAN_LEVEL_ITEM_MAP, 0, "absent"));

    std::string of_bat;
    for (const auto& each : level.properties(KAKAN_LEVEL_ITEM_OBJECT, 2))
        of_bat += text(each.name, "=", each.text, " ");
    CHECK_EQ(of_bat, "life=9 flies=true sound=sounds/thud.ogg ");
}

void check_objects(const kakan::TiledLevel& level) {
    const kakan_level_layer things = level.layer(*level.find(KAKAN_LEVEL_ITEM_LAYER, "World/Things"));
    CHECK(things.kind == KAKAN_LAYER_OBJECTS && things.parent == 0 && things.object_count == 4);
    CHECK_EQ(level.layer(0).inner_count, 2);
    CHECK_EQ(level.info().object_count, 4);
    CHECK_EQ(std::string(level.object(*level.find(KAKAN_LEVEL_ITEM_OBJECT, "door")).class_name), "exit");
    CHECK_EQ(listed(level.points(0)), "14,102 14,108 12,108 12,102 ");
    CHECK_EQ(listed(level.points(1)), "11,101 15,101 11,104 ");
    const kakan_level_object bat = level.object(2);
    CHECK_EQ(text(bat.id, " ", bat.name, " ", bat.class_name, " ", bat.tile), "7 bat wall 1");
    CHECK_EQ(text(bat.bounds[0], " ", bat.bounds[1], " ", bat.bounds[2], " ", bat.bounds[3]), "30 100 8 8");
    CHECK_EQ(level.object(3).outline, KAKAN_OUTLINE_TEXT);
    CHECK_EQ(level.text(KAKAN_LEVEL_ITEM_OBJECT, 3, KAKAN_LEVEL_TEXT_CONTENT), "Héllo");

    // The first cell is flipped, so its shape is on its right.
    const kakan_level_cell cell = level.cell(1, 0, 0);
    const kakan_level_tile tile = level.tile(cell.tile);
    CHECK_EQ(tile.shape_count, 1);
    auto shape = level.points(tile.first_shape);
    const float* m = cell.placement;
    for (auto& point : shape)
        point = {m[0] * point[0] + m[2] * point[1] + m[4], m[1] * point[0] + m[3] * point[1] + m[5]};
    CHECK_EQ(listed(shape), "14,1 13,1 13,4 14,4 ");
}

} // namespace

CASE(null, a_level_tells_the_same_of_xml_and_of_json) {
    Scene scene(4, 4);
    write_art();
    for (const std::string file : {xml_map, json_map}) {
        std::string from_windows = "\xEF\xBB\xBF";
        for (const char letter : file) from_windows += letter == '\n' ? "\r\n" : std::string(1, letter);
        for (const std::string& saved : {file, from_windows}) {
            write_text("Карта 1.TMX", saved);
            const kakan::TiledLevel level(scene.context, "Карта 1.TMX");
            check_properties(level);
            check_objects(level);
        }
    }
}

CASE(null, cells_and_objects_of_an_isometric_level_are_on_the_screen) {
    Scene scene(4, 4);
    write_text("map.tmx", "<map orientation='isometric' width='3' height='2' tilewidth='32' tileheight='16'>"
                          "<objectgroup><object x='16' y='0' width='16' height='16'/></objectgroup></map>");
    const kakan::TiledLevel level(scene.context, "map.tmx");
    CHECK_EQ(listed(level.points(0)), "48,8 64,16 48,24 32,16 ");
    CHECK_EQ(listed({level.cell_to_pixel(1, 0)}), "48,16 ");
    CHECK((level.pixel_to_cell(48, 9) == std::array{1, 0} && level.pixel_to_cell(34, 9) == std::array{0, 0}));
}

CASE(null, shapes_on_an_isometric_tileset_and_properties_of_old_json_are_read) {
    Scene scene(4, 4);
    write_png("maps/block.png", Picture(32, 40, red));
    write_text(
        "maps/set.json",
        R"({"tilewidth": 32, "tileheight": 40, "image": "block.png", "tileproperties": {"0": {"hard": true}},
        "grid": {"orientation": "isometric", "width": 32, "height": 16},
        "tiles": {"0": {"objectgroup": {"objects": [{"width": 16, "height": 16}]}}}})");
    write_text("crate.tx",
               "<template><tileset firstgid='1' source='maps/set.json'/><object gid='1'/></template>");
    write_text(
        "maps/map.tmx",
        "<map orientation='isometric' width='1' height='1' tilewidth='32' tileheight='16'><tileset firstgid='5' "
        "source='set.json'/><objectgroup><object name='A & B' template='../crate.tx'/></objectgroup></map>");
    const kakan::TiledLevel level(scene.context, "maps/map.tmx");
    CHECK_EQ(listed(level.points(level.tile(5).first_shape)), "16,24 32,32 16,40 0,32 ");
    CHECK(level.info().tileset_count == 1 && level.object(0).tile == 5);
    CHECK_EQ(level.property(KAKAN_LEVEL_ITEM_OBJECT, *level.find(KAKAN_LEVEL_ITEM_OBJECT, "A & B"), "hard")
                 .value()
                 .number,
             1);
}

CASE(null, a_layer_gives_a_tile_map_with_masks) {
    Scene scene(4, 4);
    kakan::TiledLevel level(scene.context,
                            write_map(3, 1, four_colors() + tile_layer(3, 1, "2,0,1") + "<objectgroup/>"));
    level.set_cell(0, 1, 0, 2);
    uint32_t kinds[3];
    uint8_t connected[3];
    level.tilemap(0).read(nullptr, kinds, connected, nullptr, 3);
    CHECK(kinds[1] == 2 && kinds[2] == 1 && connected[0] == KAKAN_NEIGHBOR_E &&
          connected[1] == KAKAN_NEIGHBOR_W);
    CHECK_THROWS(level.tilemap(1), KAKAN_ERROR_MAP_LAYER, "no tile layer");
    CHECK_THROWS(level.set_cell(0, 3, 0, 1), KAKAN_ERROR_OUT_OF_RANGE, "outside the map");
    CHECK_THROWS(level.set_cell(0, 0, 0, 5), KAKAN_ERROR_OUT_OF_RANGE, "no tileset has a tile 5");
}

CASE(null, a_missing_file_is_named_with_who_wanted_it) {
    Scene scene(4, 4);
    const auto failure = [&](const std::string& content, kakan_status status) -> std::string {
        try {
            kakan::TiledLevel(scene.context, write_map(1, 1, content));
        } catch (const kakan::Error& error) {
            CHECK_EQ(error.status(), status);
            CHECK_HAS(error.what(), "map.tmx");
            return error.what();
        }
        fail(__FILE__, __LINE__, "it was loaded");
    };
    CHECK_HAS(failure("<tileset firstgid='1' source='gone.tsx'/>", KAKAN_ERROR_FILE),
              "its tileset \"gone.tsx\"");
    write_text("set.tsx", "<tileset><tile id='4'><image source='gone.png'/></tile></tileset>");
    const std::string message = failure("<tileset firstgid='1' source='set.tsx'/>", KAKAN_ERROR_FILE);
    CHECK_HAS(message, "\"set.tsx\": tile 4");
    CHECK_HAS(message, "gone.png");
    CHECK_HAS(failure("<objectgroup><object id='9' template='gone.tx'/></objectgroup>", KAKAN_ERROR_FILE),
              "\"gone.tx\" of object 9");
    CHECK_HAS(
        failure("<imagelayer name='Sky'><image source='set.tsx'/></imagelayer>", KAKAN_ERROR_IMAGE_BROKEN),
        "layer \"Sky\": \"set.tsx\"");
    CHECK_HAS(failure("<tileset firstgid='1' source='map.tmx'/>", KAKAN_ERROR_MAP_BROKEN), "it is a map");
    CHECK_HAS(failure(tile_layer(9000, 9000, "1"), KAKAN_ERROR_LIMIT), "9000x9000");

    const kakan::TiledLevel level(scene.context, write_map(1, 1, four_colors() + tile_layer(1, 1, "77")));
    scene.context.flush();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_MAP_BROKEN), "such as 77");
}
