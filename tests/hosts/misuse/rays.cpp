// Rays, and the height of tiles.

#include "misuse.hpp"

namespace {

kakan_place place_in(const Thing& thing) {
    return {{wide_number(thing.cell.column), wide_number(thing.cell.row)},
            wide_real(below(9) * 0.25),
            wide_real(below(4)),
            wide_real(below(9) * 0.25)};
}

// Some are parallel to an axis.
kakan_ray ray_in(const Thing& thing) {
    const auto across = [] { return one_in(3) ? 0 : real(-1, 1); };
    return {
        0, flags(31), place_in(thing), {across(), real(-1, -0.01f), across()}, one_in(2) ? 0 : real(0, 9)};
}

void ray_from_pixel() {
    static const float usual[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, -2, -1, 0, 0, -3, 0};
    const auto some_matrix = [] { return slips() ? matrix() : nullptr; };
    const kakan_pixel_desc pixel{0,
                                 flags(KAKAN_PIXEL_REVERSED_DEPTH),
                                 real(0, 8),
                                 real(0, 8),
                                 {signed_number(0, 2), signed_number(0, 2), number(1, 8), number(1, 8)},
                                 one_in(2) ? pick(World) : Thing{},
                                 number(0, 0),
                                 padding(),
                                 some_matrix(),
                                 one_in(2) ? usual : some_matrix(),
                                 some_matrix(),
                                 padding()};
    CALL(ray_from_pixel, context(), desc(pixel), record<kakan_ray>());
}

// Few rays would meet the voxels that other moves write.
void cast_at_voxels() {
    static const kakan_voxel_box area{0, 0, 0, 2, 1, 2};
    static const uint8_t kinds[4] = {1, 2, 3, 4};
    if (one_in(2)) CALL(voxels_write, subject(Voxels), &area, kinds, sizeof kinds);
    CALL(voxels_cast_ray, subject(Voxels), desc(ray_in({})), record<kakan_hit>());
}

const Move table[] = {
    {"ray_from_pixel", 5, ray_from_pixel},
    {"world_cast_ray", 15,
     [] {
         const Thing world = subject(World);
         CALL(world_cast_ray, world, desc(ray_in(world)), record<kakan_hit>());
     }},
    {"world_get_tile_height", 8,
     [] {
         const Thing world = subject(World);
         CALL(world_get_tile_height, world, needed(copy(place_in(world))), optional_out<float>(),
              optional_out<float>(3));
     }},
    MOVE(8, tilemap_cast_ray, subject(Tilemap), desc(ray_in({})), record<kakan_hit>()),
    {"voxels_cast_ray", 8, cast_at_voxels},
    MOVE(5, tilemap_get_height, subject(Tilemap), real(0, 4), real(0, 4), optional_out<float>(),
         optional_out<float>(3)),
};
const Moves moves(General, table);

} // namespace
