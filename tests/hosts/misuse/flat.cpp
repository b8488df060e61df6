// Sprites, levels and fonts.

#include "misuse.hpp"

namespace {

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

void load_level() {
    const std::string orientation = one_of({"orthogonal", "isometric", "staggered", "hexagonal"});
    write_file("level.tmx", damaged("<map orientation='" + orientation + "' infinite='" + one_of({"0", "1"}) +
                                    R"(' width='2' height='2' tilewidth='4' tileheight='4'>
        <properties><property name='a' value='b'/></properties>
        <tileset firstgid='1' tilewidth='4' tileheight='4'><image source='picture.png'/></tileset>
        <layer name='a' width='2' height='2'><data encoding='csv'>1,2,0,3</data></layer>
        <objectgroup name='a' parallaxx='2'><object name='a' gid='1'/><object><point/></object></objectgroup>
        <imagelayer repeatx='1'><image source='picture.png'/></imagelayer></map>)"));
    const kakan_level_desc file = {0, flags(KAKAN_LEVEL_SMOOTH), path({"level.tmx"}), label()};
    auto* made = out<kakan_level>();
    if (CALL(level_load, context(), desc(file), made)) keep(Level, made->id);
}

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
    static const std::string whole = read_file(FONT_FILE);
    const std::string bytes = damaged(whole);
    kakan_font_desc file{};
    if (one_in(2)) write_file("font.ttf", bytes), file.path = path({"font.ttf"});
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
    made.text = word({"AV fi", "", "A\nא 😀\t"}), made.color = color(), made.outline_color = color();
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

const Move table[] = {
    MOVE(2, camera2d_to_world, desc(camera()), real(0, 9), real(0, 9), out<float>(2)),
    MOVE(2, camera2d_to_screen, desc(camera()), real(0, 9), real(0, 9), out<float>(2)),
    {"level_load", 6, load_level},
    DESTROY(3, level_destroy, Level),
    MOVE(3, level_get_info, subject(Level), record<kakan_level_info>()),
    MOVE(3, level_get_cell, subject(Level), number(0, 0), signed_number(-1, 2), signed_number(-1, 2),
         record<kakan_level_cell>()),
    MOVE(6, level_set_cell, subject(Level), number(0, 0), signed_number(0, 1), signed_number(0, 1),
         number(0, 4)),
    MOVE(3, level_cell_to_pixel, subject(Level), signed_number(-9, 9), signed_number(-9, 9), out<float>(2)),
    MOVE(3, level_pixel_to_cell, subject(Level), real(-9, 9), real(-9, 9), out<int32_t>(), out<int32_t>()),
    {"level_create_tilemap", 3,
     [] {
         auto* made = out<kakan_tilemap>();
         if (CALL(level_create_tilemap, subject(Level), number(0, 0), optional_desc(tile_style()), made))
             keep(Tilemap, made->id);
     }},
    MOVE(4, level_find, subject(Level), number(1, 2), word({"a"}), number(0, 0), out<uint32_t>()),
    MOVE(3, level_get_layer, subject(Level), number(0, 2), record<kakan_level_layer>()),
    MOVE(3, level_get_object, subject(Level), number(0, 1), record<kakan_level_object>()),
    MOVE(3, level_get_points, subject(Level), number(0, 1), out<float>(8), one_of({0u, 4u, 4u, 4u})),
    MOVE(3, level_get_tile, subject(Level), number(1, 4), wide_real(1), record<kakan_level_tile>()),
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
