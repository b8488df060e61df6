//! The one place where the context names its features.
//!
//! A line gives a feature's field in [`Hosts`], its type, its variant of `Description` and `Edit`, and the
//! tags and keys that snapshots know it by. A feature comes after those that it uses.

super::feature_macros::features! {
    resources {
        instances: instances::InstanceSets as Instances "instances", edit "instances";
        tiles: tiles::TileMaps as Tilemap "tilemap", edit "tilemap", saves(unsent: UnsentChanges, links: SavedLinks);
        models: models::Models as Model "model", edit "model";
        figures: models::Figures as Figure "figure", edit "stance", uses(models);
        chunks: voxels::Chunks as Chunk "chunk", edit "chunk";
    }
    groups {
        volumes: voxels::Volumes as Voxels "voxels", saves(volumes: SavedVolumes);
        worlds: worlds::Worlds as World "world", saves(worlds: SavedWorlds), uses(instances, tiles, volumes, models);
        levels: levels::Levels as Level "level", saves(levels: SavedLevels);
        fonts: fonts::Fonts as Font "font", saves(fonts: SavedFonts);
    }
    built_ins_only {
        text;
        sprites;
    }
}
