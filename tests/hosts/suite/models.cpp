// What a game does with a glTF file: draws copies of it, asks about it, and changes one figure.

#include "cells.hpp"
#include "gltf.hpp"
#include "limits.hpp"
#include "loop.hpp"
#include "merging.hpp"
#include "swap.hpp"

namespace {

const Picture empty(16, 8, black);

kakan::Model puppet(Scene& scene, uint32_t flags = 0) {
    save_puppet("puppet.gltf");
    return {scene.context, Gltf::file_model("puppet.gltf", flags)};
}

Picture show(Scene& scene, kakan_visual visual) {
    return scene.target(), scene.recorder.draw(visual, place(1, 3, 1, 1).data()), scene.frame();
}

kakan_pbr painted_yellow(const kakan::Model& model) {
    kakan_pbr material = *model.material(0);
    material.base_color[1] = 1;
    return material;
}

// `upheaval` comes once with a frame held, and once with changes that no frame has had.
void change_through(Scene& scene, const std::function<void()>& upheaval) {
    const kakan::Model model = puppet(scene);
    kakan::Figure figure(model);
    const kakan_pbr material = painted_yellow(model);
    figure.set_material(0, &material), figure.set_pose(playing(0, 0.5f)), show(scene, figure);
    scene.context.flush(), upheaval();
    CHECK_SAME(scene.redraw(), with_puppet(empty, 3, 3, yellow));
    figure.set_morph(0, 1);
    upheaval();
    CHECK(model.extras(KAKAN_MODEL_ITEM_NODE, 2) && model.find(KAKAN_MODEL_ITEM_MORPH, "tall") == 0u);
    scene.context.capture("one.kakan");
    CHECK_SAME(show(scene, figure), with_puppet(empty, 3, 3, yellow).fill(3, 1, 2, 2, yellow));
}

} // namespace

CASE(draws, copies_of_a_model_merge_also_when_each_has_a_pose_of_its_own) {
    Scene scene(64, 32);
    const kakan::Model model = puppet(scene);
    for (const bool is_posed : {false, true}) {
        std::vector<kakan::Figure> figures;
        Picture expected(64, 32, black);
        scene.target();
        for (int at = 0; at < 64; at++) {
            const int x = at % 8 * 8, y = at / 8 * 4, step = is_posed ? at % 5 : 0;
            figures.emplace_back(model).set_pose(playing(0, float(step) / 4 * 0.9999f));
            scene.recorder.draw(is_posed ? kakan_visual(figures.back()) : model,
                                place(float(x), float(y), 1, 1).data());
            expected = with_puppet(expected, x + step, y);
        }
        CHECK_SAME(scene.frame(), expected);
        // Without a texture of joints, each pose is uniforms of its own.
        if (!is_posed || scene.has(KAKAN_FEATURE_MODERN_GLSL)) CHECK_DRAWS(scene, 2);
    }
}

CASE(draws, one_figure_hides_a_node_replaces_a_material_and_holds_a_morph_target_or_a_bone) {
    Scene scene(16, 8);
    for (const uint32_t flags : {0u, uint32_t(KAKAN_MODEL_CPU_SKINNING)}) {
        const kakan::Model model = puppet(scene, flags);
        kakan::Figure changed(model), plain(model);
        const auto check = [&](int line, const Picture& expected) {
            scene.target(), scene.recorder.draw(plain, place(12, 0, 1, 1).data());
            scene.recorder.draw(changed, place(1, 3, 1, 1).data());
            const std::string difference = scene.frame().difference(with_puppet(expected, 12, 0));
            if (!difference.empty()) fail(__FILE__, line, difference);
        };
        const uint32_t hat = *model.find(KAKAN_MODEL_ITEM_NODE, "hat");
        changed.set_visible(hat, false);
        check(__LINE__, Picture(empty).fill(1, 3, 2, 2, red));
        const kakan_pbr material = painted_yellow(model);
        changed.set_visible(hat, true),
            changed.set_material(*model.find(KAKAN_MODEL_ITEM_MATERIAL, "skin"), &material);
        check(__LINE__, with_puppet(empty, 1, 3, yellow));
        changed.set_material(0, nullptr), changed.set_morph(0, 0.5f);
        check(__LINE__, with_puppet(empty, 1, 3).fill(1, 2, 2, 1, red));
        changed.set_morph(0, std::nullopt), changed.set_pose(playing(0, 0.5f));
        check(__LINE__, with_puppet(empty, 3, 3));
        CHECK(changed.bone(hat)[12] == 2 && changed.bone(hat)[13] == 2);
        const float held[] = {6, -1, 0};
        changed.set_bone(0, held, nullptr, nullptr);
        check(__LINE__, with_puppet(empty, 7, 2));
        CHECK(changed.bone(hat)[12] == 6 && plain.bone(hat)[12] == 0);
        CHECK_THROWS(changed.set_visible(3, false), KAKAN_ERROR_OUT_OF_RANGE, "node is 3");
        CHECK_EQ(kakan_figure_set_visible(changed, hat, 2), KAKAN_ERROR_UNKNOWN_ENUM);
        CHECK_THROWS(changed.set_morph(0, NAN), KAKAN_ERROR_INVALID_VALUE, "NaN");
    }
}

CASE(draws, a_clip_of_another_file_plays_on_the_bones_of_the_same_names) {
    Scene scene(16, 8);
    Gltf file;
    const std::string times = file.accessor(1, {0.f, 1.f}),
                      moves = file.accessor(3, {0.f, 0.f, 0.f, 0.f, -4.f, 0.f});
    kakan::Model jump = file.load(
        scene,
        text("'nodes':[{'name':'tail'},{'name':'hips'}],'animations':[{'name':'jump','samplers':[{'input':",
             times, ",'output':", moves,
             "}],'channels':[{'sampler':0,'target':{'node':1,'path':'translation'}}]}]"));
    save_puppet("puppet.gltf");
    kakan_model_desc desc = Gltf::file_model("puppet.gltf");
    const kakan_model lender = jump;
    desc.clip_models = &lender, desc.clip_model_count = 1;
    const kakan::Model model(scene.context, desc);
    jump = {};
    kakan::Figure figure(model);
    figure.set_pose(playing(*model.find(KAKAN_MODEL_ITEM_CLIP, "jump"), 0.5f));
    CHECK_SAME(show(scene, figure), with_puppet(empty, 1, 1));
}

CASE(null, what_another_files_clips_move_and_the_model_lacks_is_named) {
    Scene scene(1, 1);
    Gltf file;
    const std::string times = file.accessor(1, {0.f, 1.f}), weights = file.accessor(1, {0.f, 1.f}),
                      moves = file.same({0.f, 1.f, 0.f});
    const std::string face = file.square(0, "", text(",'targets':[{'POSITION':", moves, "}]"));
    const kakan::Model smile = file.load(
        scene, text("'nodes':[{'name':'face','mesh':0}],'meshes':[", mesh_of(face), "],'materials':[{}],",
                    "'animations':[{'samplers':[{'input':", times, ",'output':", weights,
                    "}],'channels':[{'sampler':0,'target':{'node':0,'path':'weights'}}]}]"));
    save_puppet("puppet.gltf");
    kakan_model_desc desc = Gltf::file_model("puppet.gltf");
    const kakan_model lender = smile;
    desc.clip_models = &lender, desc.clip_model_count = 1;
    const kakan::Model model(scene.context, desc);
    scene.context.flush();
    const std::vector<kakan_event> warnings = scene.take_faults();
    CHECK(warnings.size() == 1 && warnings[0].kind == KAKAN_EVENT_WARNING);
    CHECK_HAS(warnings[0].message, "morph targets that this one lacks, such as one of \"face\"");
}

CASE(draws, a_model_is_drawn_in_bulk_as_instances_as_props_and_as_an_objects_look) {
    Scene scene(16, 8);
    const kakan::Model model = puppet(scene);
    const std::vector<Matrix> places{place(1, 3, 1, 1), place(9, 1, 1, 1)};
    const Picture both = with_puppet(with_puppet(empty, 1, 3), 9, 1);
    scene.target(), draw_in_bulk(scene, model, places);
    CHECK_SAME(scene.frame(), both);
    kakan_instances_desc copies = set_desc({}, places);
    copies.model = model;
    const kakan::Instances instances(scene.context, copies);
    scene.target(), scene.recorder.draw(instances);
    CHECK_SAME(scene.frame(), both);
    CHECK_DRAWS(scene, 2);

    kakan::World world(scene.context, world_desc(16, rings({9})));
    world.observe({{}, 8, 0, 8});
    // From the model's plane to the ground, with its front up.
    const Matrix lying{1, 0, 0, 0, 0, 0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1};
    const std::vector<Matrix> on_ground{lying * places[0], lying * places[1]};
    copies = set_desc({}, on_ground), copies.model = model;
    const kakan_props props{{}, {}, 0, 0, &copies, 0};
    serve(world, [&](auto& request) {
        auto desc = cell_desc();
        desc.props = &props, desc.props_stride = sizeof props;
        desc.props_count = request.cell.column == 0 && request.cell.row == 0;
        kakan::answer(request, desc);
    });
    auto all_components = kakan::desc<kakan_state_desc>();
    all_components.fields = KAKAN_FIELD_COMPONENTS;
    look_down(scene, 0, 0), scene.recorder.new_state(all_components), scene.recorder.draw(world);
    const Picture from_above = scene.frame();
    // The world's light is on them.
    for (const auto& [x, y] : {std::pair(1, 3), std::pair(9, 1)}) {
        const Color body = from_above.at(x, y), hat = from_above.at(x + 1, y + 2);
        CHECK(body.r > 2 * body.b && body.r > 2 * body.g && hat.g > 2 * hat.r &&
              from_above.at(x + 2, y) == magenta);
    }

    const kakan::Timeline timeline;
    auto object = kakan::desc<kakan_object_desc>();
    const kakan_waypoint standing{};
    object.fields = KAKAN_OBJECT_LOOK | KAKAN_OBJECT_PLAN, object.visual = model;
    object.waypoints = &standing, object.waypoint_count = 1, object.waypoint_stride = sizeof standing;
    timeline.layer(0).spawn(object);
    scene.target(), timeline.layer(0).draw(scene.recorder, 0);
    CHECK_SAME(scene.frame(), with_puppet(empty, 0, 0));
}

CASE(null, a_model_tells_its_names_extras_nodes_bounds_triangles_cameras_and_lights) {
    Scene scene(1, 1);
    const kakan::Model model = puppet(scene);
    CHECK(model.count(KAKAN_MODEL_ITEM_NODE) == 3 && model.count(KAKAN_MODEL_ITEM_MESH) == 2 &&
          model.count(KAKAN_MODEL_ITEM_MORPH) == 1);
    CHECK(model.name(KAKAN_MODEL_ITEM_MESH, 0) == "body" && model.name(KAKAN_MODEL_ITEM_CLIP, 0) == "walk" &&
          !model.name(KAKAN_MODEL_ITEM_CLIP, 1));
    CHECK(!model.find(KAKAN_MODEL_ITEM_NODE, "hips", 1) && !model.extras(KAKAN_MODEL_ITEM_NODE, 0));
    CHECK_EQ(*model.extras(KAKAN_MODEL_ITEM_NODE, 2), "{\"price\":\"5 €\"}");
    // A text is cut between characters.
    char cut[15];
    kakan::check(kakan_model_get_extras(model, KAKAN_MODEL_ITEM_NODE, 2, cut, sizeof cut, nullptr));
    CHECK_EQ(std::string(cut), "{\"price\":\"5 ");
    CHECK(model.node(2)->parent == 0 && model.node(2)->mesh == 1 && model.node(1)->morph_count == 1 &&
          !model.node(3));
    CHECK(model.info().high[0] == 2 && model.info().high[1] == 3 && model.triangles().size() == 4 * 9);
    CHECK((model.triangles(2) == std::vector<float>{0, 2, 0, 0, 3, 0, 2, 2, 0, 0, 3, 0, 2, 3, 0, 2, 2, 0}));
    CHECK(model.material(1)->base_map.texture.id == model.info().texture.id &&
          model.material(0)->base_color[1] == 0);

    Gltf file;
    file.save("set.gltf",
              text(list("meshes", {mesh_of(file.square(0))}),
                   ",'materials':[{}],'scenes':[{'nodes':[0]},{'name':'night','nodes':[1,2]}],"
                   "'nodes':[{'mesh':0},{'camera':0,'mesh':0,'translation':[5,0,0]},"
                   "{'extensions':{'KHR_lights_punctual':{'light':0}}}],"
                   "'cameras':[{'type':'perspective','perspective':{'yfov':0.5,'znear':2}}],"
                   "'extensionsUsed':['KHR_lights_punctual','ACME_fog'],'extensions':{'KHR_lights_punctual':"
                   "{'lights':[{'type':'spot','intensity':40,'spot':{'outerConeAngle':0.25}}]}}"));
    kakan_model_desc desc = Gltf::file_model("set.gltf");
    desc.scene = 2;
    const kakan::Model night(scene.context, desc);
    scene.context.flush();
    const std::vector<kakan_event> warnings = scene.take_faults();
    CHECK(warnings.size() == 1 && warnings[0].kind == KAKAN_EVENT_WARNING);
    CHECK_HAS(warnings[0].message, "ACME_fog");
    CHECK(night.info().low[0] == 5 && !night.node(0)->is_shown &&
          night.find(KAKAN_MODEL_ITEM_SCENE, "night") == 1u);
    CHECK(night.node(1)->camera == 0 && night.camera(0)->field_of_view == 0.5f &&
          night.camera(0)->far_plane == 0);
    CHECK(night.node(2)->light == 0 && night.light(0)->kind == KAKAN_PUNCTUAL_SPOT &&
          night.light(0)->intensity == 40);
}

CASE(own, a_model_loads_in_the_background_and_a_failure_is_an_event) {
    Scene scene(16, 8);
    const kakan::Model model = puppet(scene, KAKAN_MODEL_BACKGROUND);
    // Until it is whole, nothing of it is drawn.
    eventually([&] {
        const Picture picture = show(scene, model);
        if (picture.difference(empty).empty()) return false;
        CHECK_SAME(picture, with_puppet(empty, 1, 3));
        return true;
    });
    CHECK(scene.count_events(KAKAN_EVENT_READY) >= 1 && model.info().clip_count == 1);
    const kakan::Model missing(scene.context, Gltf::file_model("none.glb", KAKAN_MODEL_BACKGROUND));
    eventually([&] { return scene.context.flush(), scene.count_events(KAKAN_EVENT_FAILED) > 0; });
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_FILE), "none.glb");
    CHECK_THROWS(missing.info(), KAKAN_ERROR_RESOURCE_FAILED, "none.glb");
    const kakan::Model late = puppet(scene, KAKAN_MODEL_BACKGROUND);
    const kakan::Texture canvas = scene.make_target(16, 8);
    scene.target(black, canvas), add_job(scene, late, KAKAN_JOB_DEFERRED, 1), scene.frame();
    eventually([&] {
        return scene.context.flush(), scene.context.run_deferred(),
               scene.count_events(KAKAN_EVENT_DEFERRED_DONE) > 0;
    });
    CHECK_SAME(scene.read(canvas, 16, 8), with_puppet(empty, 0, 0));
    // These go while they wait, or are being read.
    for (int count = 0; count < 20; count++)
        kakan::Model(scene.context, Gltf::file_model("puppet.gltf", KAKAN_MODEL_BACKGROUND));
    CHECK_SAME(show(scene, model), with_puppet(empty, 1, 3));
}

CASE(null, a_bad_gltf_file_is_refused_by_its_place_and_needs_little_memory) {
    Scene scene(1, 1);
    cap_memory();
    const auto refuses = [&](const std::string& accessor, const std::string& members, kakan_status status,
                             const char* words) {
        std::string json =
            text("{'asset':{'version':'2.0'},'accessors':[{'componentType':5126,'type':'VEC3',", accessor,
                 "}],'meshes':[{'primitives':[{'material':0,'attributes':{'POSITION':0}}]}],", members, "}");
        std::replace(json.begin(), json.end(), '\'', '"');
        write_file("bad.gltf", json);
        CHECK_THROWS(kakan::Model(scene.context, Gltf::file_model("bad.gltf")), status, words);
    };
    const std::string plain = "'nodes':[{'mesh':0}],'materials':[{}]";
    refuses("'count':4000000000", plain, KAKAN_ERROR_MODEL_BROKEN, "accessors[0]");
    refuses(
        "'count':3,'bufferView':0",
        plain +
            ",'bufferViews':[{'buffer':0,'byteLength':36}],'buffers':[{'byteLength':36,'uri':'http://example.invalid/a'}]",
        KAKAN_ERROR_UNSUPPORTED, "buffers[0]");
    refuses(
        "'count':3,'bufferView':0",
        plain +
            ",'bufferViews':[{'buffer':0,'byteLength':3000000000,'extensions':{'EXT_meshopt_compression':{'buffer':0,"
            "'byteLength':3,'byteStride':12,'count':250000000,'mode':'ATTRIBUTES'}}}],"
            "'buffers':[{'byteLength':3,'uri':'data:;base64,AAAA'}]",
        KAKAN_ERROR_MODEL_BROKEN, "bufferViews[0]");
    refuses("'count':3", "'nodes':[{'name':'egg','children':[1]},{'children':[0]}],'materials':[{}]",
            KAKAN_ERROR_MODEL_BROKEN, "cycle");
    refuses("'count':3", "'nodes':[{'mesh':'first'}]", KAKAN_ERROR_MODEL_BROKEN, "nodes[0].mesh");
    refuses("'count':3", plain + ",'extensionsRequired':['ACME_fog']", KAKAN_ERROR_UNSUPPORTED, "ACME_fog");
    save_puppet("puppet.gltf");
    write_file("picture 0.tga", "not a picture");
    CHECK_THROWS(kakan::Model(scene.context, Gltf::file_model("puppet.gltf")), KAKAN_ERROR_IMAGE_BROKEN,
                 "images[0]");
    std::remove("picture 0.tga");
    CHECK_THROWS(kakan::Model(scene.context, Gltf::file_model("puppet.gltf")), KAKAN_ERROR_FILE,
                 "picture 0.tga");
    CHECK_EQ(puppet(scene).count(KAKAN_MODEL_ITEM_NODE), 3);
}

CASE(swaps, a_gltf_model_and_a_figures_changes_survive_a_swap) {
    Scene scene(16, 8);
    change_through(scene, [&] { swap_builds(scene); });
    const kakan::Model coming = puppet(scene, KAKAN_MODEL_BACKGROUND);
    swap_builds(scene);
    eventually([&] { return show(scene, coming).difference(with_puppet(empty, 1, 3)).empty(); });
}

CASE(own, a_gltf_model_and_a_figures_changes_are_in_a_snapshot_and_a_capture_and_outlast_their_device) {
    Scene scene(16, 8, KAKAN_CONTEXT_RETAIN);
    change_through(scene, [&] {
        scene.context.change_device({sizeof(kakan_device_desc), backend, nullptr, nullptr, nullptr});
    });
    change_through(scene, [&] { scene.context.save("models.kakan"), scene.reopen("models.kakan"); });
    const Picture expected = scene.read();
    std::remove("picture 0.tga");
    scene.reopen("one.kakan");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), expected);
}
