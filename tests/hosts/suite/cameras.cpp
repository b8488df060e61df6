// Ordinary transforms and cameras: mirrors under the lit material, and the order of transparent things.

#include "texturing.hpp"

namespace {

Matrix scaling(float x, float y, float z) { return {x, 0, 0, 0, 0, y, 0, 0, 0, 0, z, 0, 0, 0, 0, 1}; }

const Matrix same = scaling(1, 1, 1);

// A square around the origin that faces +Z.
kakan::Mesh wall(Scene& scene) {
    const float vertices[] = {-9, -9, 0, 0, 0, 1, 9, -9, 0, 0, 0, 1, -9, 9, 0, 0, 0, 1, 9, 9, 0, 0, 0, 1};
    const kakan_attribute attributes[] = {{"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0},
                                          {"a_normal", KAKAN_ATTRIBUTE_FLOAT3, 12}};
    return {scene.context,
            {sizeof(kakan_mesh_desc), KAKAN_TOPOLOGY_TRIANGLE_STRIP, 4, 24, 0, 0, 2, sizeof(kakan_attribute),
             vertices, nullptr, attributes, "wall"}};
}

struct Chain {
    Matrix projection, view, state = same, job = same;
    bool is_instance = false, is_reversed = false;
};

// The middle of the wall, which has a highlight, with the sun and the camera both on the side of +Z.
Color lit(Scene& scene, const kakan::Mesh& mesh, const Chain& chain) {
    auto material = kakan::desc<kakan_material>();
    auto light = kakan::desc<kakan_light>();
    material.roughness = 0.5f;
    light.sun[2] = 1;
    std::fill_n(light.sun_color, 3, 0.5f);
    kakan_target_desc target = target_desc({});
    if (chain.is_reversed) target.flags |= KAKAN_TARGET_REVERSED_DEPTH;
    scene.recorder.new_target(target);
    scene.recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
    scene.recorder.set_camera(chain.view.data(), chain.projection.data());
    scene.recorder.set_matrix(chain.state.data());
    scene.recorder.set_material(material);
    scene.recorder.set_light(light);
    const kakan::Instances instance(scene.context, instances_desc(mesh, {chain.job}, {white.floats()}));
    if (chain.is_instance)
        scene.recorder.draw(instance);
    else
        scene.recorder.draw(mesh, chain.job.data());
    return scene.frame().at(0, 0);
}

} // namespace

CASE(draws, a_mirror_anywhere_in_the_chain_of_matrices_is_lit_as_the_original) {
    Scene scene(1, 1);
    const kakan::Mesh mesh = wall(scene);
    const Matrix view = look({0, 0, 3}, 0, 0), flip_z = scaling(1, 1, -1);
    for (const Matrix& lens : {perspective(0.5f, 0.5f, 10), scaling(1, 1, -0.1f)}) {
        const Color plain = lit(scene, mesh, {lens, view});
        CHECK(plain.r > 180 && plain.r < 255);
        for (int mirrors = 1; mirrors < 32; mirrors++) {
            const auto mirror = [&](int bit) {
                return mirrors >> bit & 1 ? scaling(bit % 2 ? -1 : 1, bit % 2 ? 1 : -1, 1) : same;
            };
            const Chain chain{mirror(0) * lens, mirror(1) * view, mirror(2), mirror(3), mirrors >= 16};
            CHECK_NEAR(lit(scene, mesh, chain), plain);
        }
        // A left-handed camera, the wall from behind, a wall with no thickness, and one product as the
        // camera.
        CHECK_NEAR(lit(scene, mesh, {lens * flip_z, flip_z * view}), plain);
        CHECK_NEAR(lit(scene, mesh, {lens, view, same, flip_z}), plain);
        CHECK_NEAR(lit(scene, mesh, {lens, view, same, scaling(1, 1, 0)}), plain);
        CHECK_NEAR(lit(scene, mesh, {lens * view, same}), plain);
        CHECK_NEAR(lit(scene, mesh, {flip_z * lens, view, same, same, false, true}), plain);
    }
}

CASE(draws, the_order_by_distance_goes_by_where_the_camera_is_however_it_is_given) {
    Scene scene(33, 33);
    const std::array<float, 3> eye = {100, 20, -50};
    const Matrix lens = perspective(1, 0.5f, 50), flip_z = scaling(1, 1, -1);
    // The red pane's origin is nearer to the eye, but for a camera that turns to the right it is deeper.
    const auto pane = [&](float x, float z, float size) {
        return place(eye[0] + x, eye[1], 1, 1, eye[2] + z) * scaling(size, size, size);
    };
    const kakan::Mesh mesh = wall(scene);
    const std::pair<Matrix, Color> panes[] = {{pane(2, -3, 1), red}, {pane(-2, -4, 2), blue}};
    for (const float yaw : {-0.6f, 0.0f, 0.6f}) {
        const Matrix view = look(eye, yaw, 0);
        const Chain chains[] = {{lens, view},
                                {lens * view, same},
                                {lens, same, view},
                                {same, same, lens * view},
                                {lens * flip_z, flip_z * view},
                                {flip_z * lens, view}};
        for (const Chain& chain : chains)
            for (const uint32_t order : {KAKAN_ORDER_BACK_TO_FRONT, KAKAN_ORDER_FRONT_TO_BACK}) {
                scene.target();
                scene.recorder.set_camera(chain.view.data(), chain.projection.data());
                scene.recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
                scene.recorder.set_order(order);
                for (const auto& [placement, color] : panes) {
                    scene.recorder.set_matrix((chain.state * placement).data());
                    scene.recorder.draw(mesh, nullptr, color.floats().data());
                }
                const Color seen = scene.frame().at(16, 16);
                CHECK_EQ(seen.r > seen.b, order == KAKAN_ORDER_BACK_TO_FRONT);
            }
    }
}

CASE(draws, a_reversed_parallel_camera_sorts_by_its_depth_test_in_a_target_with_no_flag) {
    Scene scene(1, 1);
    kakan_target_desc opaque = target_desc({});
    opaque.flags |= KAKAN_TARGET_REVERSED_DEPTH | KAKAN_TARGET_CLEAR_ALWAYS;
    scene.recorder.new_target(opaque);
    start(scene, kakan::desc<kakan_target_desc>());
    scene.recorder.set_depth(KAKAN_DEPTH_TEST_GREATER, KAKAN_DEPTH_WRITE_OFF);
    scene.recorder.set_order(KAKAN_ORDER_BACK_TO_FRONT);
    scene.rect(0, 0, 1, 1, red, 0.8f);
    scene.rect(0, 0, 1, 1, blue, 0.2f);
    CHECK_EQ(scene.frame().at(0, 0), red);
}
