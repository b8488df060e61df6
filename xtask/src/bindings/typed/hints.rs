//! What the API's types and comments do not say. A key is `name`, or `owner.name`, which goes first.

pub fn find<T: Copy>(table: &[(&str, T)], owner: &str, name: &str) -> Option<T> {
    let with = |key: &str| table.iter().find(|(keys, _)| keys.split(' ').any(|each| each == key));
    with(&format!("{owner}.{name}")).or_else(|| with(name)).map(|&(_, value)| value)
}

/// The family of a number whose comment names none, as that of a parameter cannot.
pub const FAMILIES: &[(&str, &str)] = &[
    ("backend", "BACKEND_"),
    ("blend", "BLEND_"),
    ("cull", "CULL_"),
    ("depth_test", "DEPTH_TEST_"),
    ("depth_write", "DEPTH_WRITE_"),
    ("filter", "FILTER_"),
    ("flips", "TILE_FLIP_"),
    ("height_coding", "HEIGHTS_"),
    ("item", "LEVEL_ITEM_"),
    ("mip_filter", "MIP_FILTER_"),
    ("order", "ORDER_"),
    ("vsync", "VSYNC_"),
    ("which", "LEVEL_TEXT_"),
    ("wrap_u wrap_v wrap_w", "WRAP_"),
    ("FormatInfo.support", "SUPPORT_"),
    ("Image.format context_get_format_info.format", "FORMAT_"),
    ("Image.kind", "TEXTURE_KIND_"),
    ("ImageFileDesc.flags", "TEXTURE_"),
    ("LevelDesc.flags", "LEVEL_"),
    ("Stencil.on_depth_fail Stencil.on_pass", "STENCIL_"),
    ("SurfaceInfo.flags", "SURFACE_"),
    ("context_set_overlay.flags", "OVERLAY_"),
    ("mask_reduce.connected mask_reduce.reduced tilemap_link.side", "NEIGHBOR_"),
    ("model_count.kind model_find.kind model_get_name.kind model_get_extras.kind", "MODEL_ITEM_"),
    ("state_set_color_mask.mask", "KEEP_"),
    ("state_set_raster.flags", "RASTER_"),
    ("visual_get_state.state", "RESOURCE_"),
];

pub const BOOLEANS: &[(&str, ())] = &[("stopped suspended", ())];

/// What a pointer to floats points to.
pub const FLOATS: &[(&str, &str)] = &[
    ("matrix placement projection transform transforms view", "TKMat4"),
    ("background borders color outline_color tint value values", "TKVec4"),
    ("normal position velocity", "TKVec3"),
    ("point points", "TKVec2"),
    ("offset", "TKDoubleVec3"),
    ("world_travel.direction world_get_pose.direction", "TKDoubleVec3"),
    ("world_to_geographic.direction world_from_geographic.direction", "TKDoubleVec3"),
    ("cell_get_rotation.rotation", "TKQuat"),
    ("heights", "Single"),
    ("height sort_keys times weight Channel.values", "Single"),
];

/// Parameters that overloads leave out, from the last to the first.
pub const OPTIONAL: &[(&str, ())] = &[
    ("animation_tick.placement cell_discard_edits.cell context_load.desc", ()),
    ("figure_set_material.material figure_set_morph.weight frame_trace.path", ()),
    ("job_circle.color job_draw.transform job_draw.value job_line.color job_polygon.color", ()),
    ("level_create_tilemap.style module_poll.required pacing_configure.desc", ()),
    ("state_set_camera.view state_set_light.light state_set_material.material", ()),
    ("state_set_matrix.matrix state_set_scissor.scissor state_set_stencil.stencil", ()),
    (
        "state_set_texture.sampler state_set_viewport.viewport target_new.desc texture_write.area",
        (),
    ),
    (
        "tilemap_set_style.style tilemap_write.area tilemap_write_flips.area timeline_create.desc",
        (),
    ),
    (
        "world_get_progress.place world_observe.place world_observe.velocity world_prefetch.place",
        (),
    ),
    ("state_set_back_stencil.stencil world_get_pose.direction world_to_geographic.direction", ()),
    ("world_set_loader.loader world_set_look.look world_set_residency.residency", ()),
];

/// Parameters that are read and written.
pub const CHANGED: &[(&str, ())] = &[
    ("animation_tick.animation world_observe.place world_rebase.place", ()),
    ("world_travel.place world_travel.direction", ()),
];

/// For a parameter that comes last.
pub const DEFAULTS: &[(&str, &str)] = &[
    ("frame_submit.timeout_ms", "kWaitForever"),
    ("frame_render.timeout_ms row_pitch level_find.start model_find.first", "0"),
];

/// The fields of a record that follow from its arrays in a way of their own, and the statements that set and
/// check them. Without the checks, kakan would read past the end of a short array.
pub const DERIVED: &[(&str, &str, &[&str])] = &[
    (
        "MeshDesc TransientDesc",
        "vertex_count vertex_stride index_count index_format",
        &[
            "Raw.vertex_count := Value.Vertices.Count;",
            "Raw.vertex_stride := Value.Vertices.Stride;",
            "Raw.index_count := Value.Indices.Count;",
            "Raw.index_format := IndexFormatOf(Value.Indices);",
        ],
    ),
    (
        "InstancesDesc",
        "count transform_stride value_stride",
        &[
            "Raw.count := Length(Value.Transforms);",
            "if Raw.count = 0 then Raw.count := Length(Value.Values) div Max(Value.ValueCount, 1);",
            "if Value.Values <> nil then Raw.value_count := ValuesForEach(Length(Value.Values), Raw.count);",
        ],
    ),
    (
        "BulkDesc",
        "count transform_stride value_stride sort_key_stride",
        &[
            "Raw.count := Length(Value.Transforms);",
            "if Raw.count = 0 then Raw.count := Length(Value.SortKeys);",
            "if Raw.count = 0 then Raw.count := Length(Value.Values) div Max(Value.ValueCount, 1);",
            "if Value.Values <> nil then Raw.value_count := ValuesForEach(Length(Value.Values), Raw.count);",
            "ExpectLength('SortKeys', Length(Value.SortKeys), Raw.count);",
        ],
    ),
    ("ShaderDesc", "text_stride", &["Raw.text_stride := SizeOf(TKakanNamedText);"]),
    (
        "TilemapDesc",
        "",
        &[
            "ExpectLength('Kinds', Length(Value.Kinds), Volume(Raw.width, Raw.height, 1));",
            "ExpectLength('Flips', Length(Value.Flips), Volume(Raw.width, Raw.height, 1));",
        ],
    ),
    (
        "Channel",
        "key_count",
        &[
            "Raw.key_count := Length(Value.Times);",
            "ExpectLength('Values', Length(Value.Values), Length(Value.Times) *",
            "  (3 + Ord(Value.Kind = kChannelRotation)) * (1 + 2 * Ord(Value.Interpolation = kKeysCubic)));",
        ],
    ),
    (
        "VoxelsDesc",
        "color_count",
        &[
            "Raw.color_count := Length(Value.Colors) div 4;",
            "ExpectLength('Kinds', Length(Value.Kinds), Volume(Raw.area.width, Raw.area.height, Raw.area.depth));",
        ],
    ),
];

/// Arrays whose length `DERIVED` deals with.
pub const UNCOUNTED: &[(&str, ())] = &[
    ("transforms sort_keys InstancesDesc.values BulkDesc.values Channel.times Channel.values", ()),
    ("TilemapDesc.kinds TilemapDesc.flips VoxelsDesc.kinds VoxelsDesc.colors", ()),
];
