// Draws a forest in too many draw calls, asks kakan why, and mends it. See docs/guides/slow-frame.md.

#include <fstream>
#include <iostream>
#include <kakan.hpp>

int main() try {
    kakan::Context context(720, 480, 4);
    const kakan::Model pine(context, "models/pine.glb");
    const kakan::Model maple(context, "models/maple.glb");
    kakan::Recorder recorder(context);
    context.set_overlay(KAKAN_OVERLAY_STATS | KAKAN_OVERLAY_GRAPH);

    const auto draw = [&](bool is_mended) {
        auto target = kakan::cleared({0.33f, 0.45f, 0.22f, 1});
        target.debug_label = "forest"; // Times and reports go by this name.
        recorder.new_target(target);
        recorder.set_camera(kakan::look_at({0, 17, 30}, {0, 0, 6}), kakan::perspective(0.6, 1.5, 1, 200));
        if (is_mended) recorder.set_order(KAKAN_ORDER_FREE);
        for (int i = 0; i < 1600; i++) {
            const float x = float(i % 40 - 20) * 2.4f + float(i * i % 7) * 0.25f;
            const float z = float(i / 40 - 28) * 2.4f + float(i * i % 11) * 0.15f;
            recorder.draw(i * i % 13 < 4 ? maple : pine, kakan::placement({x, 0, z}, float(i)));
        }
        context.show(recorder);
    };

    for (const bool is_mended : {false, true}) {
        for (int frame = 0; frame < 20; frame++) draw(is_mended);
        const kakan_stats stats = context.stats();
        std::cout << stats.jobs << " jobs, " << stats.culled_jobs << " culled, " << stats.planned_draws
                  << " draws\n";
        std::ofstream(is_mended ? "after.txt" : "before.txt") << context.explain();
        context.surface().save_png(is_mended ? "after.png" : "before.png");
    }
} catch (const kakan::Error& error) {
    std::cerr << error.what() << "\n";
    return 1;
}
