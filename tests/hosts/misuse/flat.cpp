// Sprites, levels and fonts.

#include "misuse.hpp"

namespace {

constexpr const char *latin_font = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf",
                     *arabic_font = "/usr/share/fonts/truetype/noto/NotoSansArabic-Regular.ttf",
                     *emoji_font = "/usr/share/fonts/truetype/noto/NotoColorEmoji.ttf";

const float* color() { return one_in(2) ? nullptr : reals(4, 0, 1); }

kakan_sprite sprite() {
    kakan_sprite made{};
    made.flags = flags(KAKAN_SPRITE_FLIP_X | KAKAN_SPRITE_FLIP_Y | KAKAN_SPRITE_NEAREST);
    if (!one_in(3)) made.texture = pick(Texture);
    if (one_in(2)) fill(made.part, 2, 4);
    if (one_in(2)) fill(made.size, -9, 9);
    fill(made.position, -2, 9), fill(made.origin, 0, 1);
    made.rotation = real(0, 7), made.sort_key = real(0, 9), made.tint = color(), made.padding = padding();
    return made;
}

void add_sprites() {
    const uint32_t total = count(0, 5), step = stride(sizeof(kakan_sprite));
    CALL(job_sprites, recorder(), array(total, step, [](uint32_t) { return sprite(); }), total, step);
}

void add_points(bool is_closed) {
    const uint32_t total = count(0, 6);
    const float* points = maybe(reals(2 * uint64_t(real_count(total)), -9, 9));
    if (is_closed)
        CALL(job_polygon, recorder(), points, total, one_in(2) ? 0 : real(0, 3), color());
    else
        CALL(job_line, recorder(), points, total, real(0, 3), color());
}

kakan_camera2d camera() {
    return {0,
            flags(KAKAN_CAMERA_SNAP),
            number(8, 16),
            number(8, 16),
            {real(0, 9), real(0, 9)},
            {real(0, 9), real(0, 9)},
            real(0.5f, 3),
            one_in(2) ? 0 : real(0, 7)};
}

// The first layer of both maps is one of tiles.
std::string level_xml(const std::string& orientation, bool is_infinite) {
    return "<map orientation='" + orientation + "' infinite='" + (is_infinite ? "1" : "0") +
           R"(' width='2' height='2' tilewidth='4' tileheight='4' hexsidelength='2'>
        <properties><property name='a' value='b'/></properties>
        <tileset firstgid='1' tilewidth='4' tileheight='4'><image source='picture.png'/>
        <tile id='0'><animation><frame tileid='1' duration='5'/><frame tileid='2' duration='9'/></animation>
        <objectgroup><object><polygon points='0,0 4,0 0,3'/></object></objectgroup></tile></tileset>
        <layer name='a' width='2' height='2'><data encoding='csv'>)" +
           (is_infinite ? "<chunk x='-1' y='0' width='2' height='2'>1,2,0,3</chunk>" : "1,2,0,2147483651") +
           R"(</data></layer><group offsetx='2.5' tintcolor='#80ff0000'>
        <objectgroup name='a' parallaxx='2'><object name='a' gid='1'/><object><point/></object></objectgroup>
        <imagelayer repeatx='1'><image source='picture.png'/></imagelayer></group></map>)";
}

std::string level_json(const std::string& orientation) {
    return R"({"orientation": ")" + orientation +
           R"(", "width": 2, "height": 1, "tilewidth": 4, "tileheight": 4,
        "properties": [{"name": "a", "type": "class", "value": {"b": 1.5}}],
        "tilesets": [{"firstgid": 1, "tilewidth": 4, "tileheight": 4, "image": "picture.png"}],
        "layers": [{"type": "tilelayer", "name": "a", "width": 2, "height": 1, "data": [1, 4]},
        {"type": "objectgroup", "objects": [{"name": "a", "gid": 2}, {"text": {"text": "hi"}}]}]})";
}

// A watched level is loaded again from whatever the next such move writes.
void load_level() {
    const std::string orientation = one_of({"orthogonal", "isometric", "staggered", "hexagonal"});
    const std::string sample = one_in(4) ? real_file({".tmx"}) : "";
    write_file("level.tmx", damaged(one_in(3) ? level_json(orientation) : level_xml(orientation, one_in(2))));
    const kakan_level_desc file = {0, flags(KAKAN_LEVEL_SMOOTH | KAKAN_LEVEL_WATCH),
                                   path({sample.empty() ? "level.tmx" : sample.c_str()}), label()};
    auto* made = out<kakan_level>();
    if (!CALL(level_load, context(), desc(file), made)) return;
    kakan_level_info info{};
    info.struct_size = sizeof info;
    Thing hints;
    if (CALL(level_get_info, *made, &info)) hints.width = info.layer_count, hints.height = info.object_count;
    keep(Level, made->id, hints);
}

// The host may draw sprites with a level's texture, until the level goes or is loaded again.
void get_tile() {
    auto* tile = record<kakan_level_tile>();
    Thing hints;
    hints.is_borrowed = true;
    if (CALL(level_get_tile, subject(Level), number(1, 4), wide_real(1), tile) && contents(tile).texture.id)
        keep(Texture, contents(tile).texture.id, hints);
}

// Only an infinite map has the far ones.
int32_t cell_index() { return one_in(6) ? signed_number(-100000, 100000) : signed_number(0, 1); }

kakan_level_job_desc level_job() {
    return {0,
            flags(KAKAN_LEVEL_JOB_NO_PARALLAX),
            pick(Level),
            wide_real(1),
            number(0, 1),
            number(0, 2),
            real(0, 9),
            padding(),
            one_in(2) ? nullptr : matrix(),
            color()};
}

void get_text(bool is_of_property) {
    const size_t size = one_of({0u, 1u, 40u});
    if (is_of_property)
        CALL(level_get_property_text, subject(Level), choice(2), number(0, 0), word({"a"}),
             optional_out<char>(size), size, optional_out<size_t>());
    else
        CALL(level_get_text, subject(Level), choice(5), number(0, 1), choice(3), optional_out<char>(size),
             size, optional_out<size_t>());
}

void load_font() {
    const std::string bytes = damaged(read_file(real_file({".ttf", ".otf"}).c_str()));
    kakan_font_desc file{};
    if (one_in(2)) write_file("font.ttf", bytes), file.path = path({"font.ttf"});
    if (one_in(4)) file.path = path({one_in(8) ? emoji_font : one_in(2) ? latin_font : arabic_font});
    if (!file.path || slips()) file.data = maybe(copy(bytes.data(), file.data_size = bytes.size()));
    file.face = number(0, 0), file.weight = number(0, 900), file.padding = padding(),
    file.debug_label = label();
    file.fallback_count = any(Font).id ? count(0, 1) : 0;
    file.fallbacks =
        array(file.fallback_count, sizeof(kakan_font), [](uint32_t) { return kakan_font{pick(Font).id}; });
    auto* made = out<kakan_font>();
    if (CALL(font_load, context(), desc(file), made)) keep(Font, made->id);
}

kakan_paragraph paragraph() {
    kakan_paragraph made{};
    made.font = pick(Font), made.align = choice(5), made.padding = padding(), made.more_padding = padding();
    fill(made.position, 0, 9), fill(made.origin, 0, 1);
    made.size = real(4, 20), made.width = real(0, 30), made.line_height = real(0, 9),
    made.outline_width = real(0, 2);
    made.text = word({"AV fi", "", "A\nא 😀\t", "سلام (12) e\u0301\r\n👩\u200D🚀 a-b\u2028"});
    made.color = color(), made.outline_color = color();
    return made;
}

const Move recording_table[] = {
    MOVE(15, job_sprite, recorder(), desc(sprite())),
    {"job_sprites", 5, add_sprites},
    MOVE(4, job_nine_slice, recorder(), desc(sprite()), needed(reals(4, 0, 0.5f)), real(0, 2)),
    {"job_line", 3, [] { add_points(false); }},
    {"job_polygon", 3, [] { add_points(true); }},
    MOVE(3, job_circle, recorder(), real(0, 9), real(0, 9), real(0, 9), one_in(2) ? 0 : real(0, 9), color()),
    MOVE(6, state_set_camera2d, recorder(), desc(camera())),
    MOVE(6, job_level, recorder(), desc(level_job())),
    MOVE(6, job_paragraph, recorder(), desc(paragraph())),
};
const Moves recording_moves(Recording, recording_table);

// For a call whose other arguments use `level`.
#define ON_LEVEL(weight, name, ...)          \
    {#name, weight, [] {                     \
         const Thing level = subject(Level); \
         CALL(name, level, __VA_ARGS__);     \
     }}

const Move table[] = {
    MOVE(2, camera2d_to_world, desc(camera()), real(0, 9), real(0, 9), out<float>(2)),
    MOVE(2, camera2d_to_screen, desc(camera()), real(0, 9), real(0, 9), out<float>(2)),
    {"level_load", 6, load_level},
    DESTROY(3, level_destroy, Level),
    MOVE(3, level_get_info, subject(Level), record<kakan_level_info>()),
    MOVE(3, level_get_cell, subject(Level), number(0, 0), signed_number(-1, 2), signed_number(-1, 2),
         record<kakan_level_cell>()),
    MOVE(8, level_set_cell, subject(Level), number(0, 0), cell_index(), cell_index(),
         number(0, 4) | (one_in(4) ? below(16) << 28 : 0)),
    MOVE(3, level_cell_to_pixel, subject(Level), signed_number(-9, 9), signed_number(-9, 9), out<float>(2)),
    MOVE(3, level_pixel_to_cell, subject(Level), real(-9, 9), real(-9, 9), out<int32_t>(), out<int32_t>()),
    {"level_create_tilemap", 3,
     [] {
         auto* made = out<kakan_tilemap>();
         if (CALL(level_create_tilemap, subject(Level), number(0, 0), optional_desc(tile_style()), made))
             keep(Tilemap, made->id);
     }},
    MOVE(4, level_find, subject(Level), number(1, 2), word({"a"}), number(0, 0), out<uint32_t>()),
    ON_LEVEL(3, level_get_layer, number(0, level.width - 1), record<kakan_level_layer>()),
    ON_LEVEL(3, level_get_object, number(0, level.height), record<kakan_level_object>()),
    ON_LEVEL(3, level_get_points, number(0, level.height), out<float>(8), one_of({0u, 4u, 4u, 4u})),
    {"level_get_tile", 3, get_tile},
    {"level_get_text", 4, [] { get_text(false); }},
    {"level_get_property_text", 5, [] { get_text(true); }},
    MOVE(5, level_get_property, subject(Level), choice(2), number(0, 0), word({"a"}),
         record<kakan_level_property>()),
    MOVE(5, level_list_property, subject(Level), choice(2), number(0, 0), number(0, 0),
         record<kakan_level_property>()),
    MOVE(3, level_set_visible, subject(Level), number(1, 2), number(0, 1), choice(2)),
    {"font_load", 6, load_font},
    DESTROY(3, font_destroy, Font),
    MOVE(3, font_get_info, subject(Font), record<kakan_font_info>()),
    MOVE(4, paragraph_measure, desc(paragraph()), record<kakan_paragraph_info>()),
    MOVE(4, paragraph_get_caret, desc(paragraph()), number(0, 9), record<kakan_caret>()),
    MOVE(4, paragraph_find_caret, desc(paragraph()), real(0, 9), real(0, 9), record<kakan_caret>()),
};
const Moves moves(General, table);

} // namespace
