//! The targets that load a file through the exports, and then use what came of it.
//!
//! They run on the null backend, unless `KAKAN_BACKEND` names another.

use std::{
    ffi::CStr,
    ptr::{null, null_mut},
};

use super::folder::{self, c_path};
use crate::{abi::*, context::snapshot, ffi::API};

/// Calls an export, and tells whether it succeeded.
macro_rules! call {
    ($export:ident($($argument:expr),*)) => {
        // SAFETY: each pointer here is null, or to something of the size that goes with it.
        succeeded(unsafe { (API.$export)($($argument),*) })
    };
}

/// A descriptor with its size, these fields, and zero in the others.
macro_rules! desc {
    ($kind:ident { $($field:ident: $value:expr),* }) => {
        $kind {
            struct_size: size_of::<$kind>() as u32,
            $($field: $value,)*
            ..zeroed()
        }
    };
}

/// Only for `desc!`.
fn zeroed<Record>() -> Record {
    // SAFETY: a record of `abi` takes any bytes.
    unsafe { std::mem::zeroed() }
}

fn succeeded(status: Status) -> bool {
    // SAFETY: it gives a C string, which lasts until the next call.
    let message = || unsafe { CStr::from_ptr((API.error_message)()) };
    assert_ne!(status, ERROR_PANIC, "{:?}", message());
    status == OK
}

fn settings() -> ContextDesc {
    let is_named = std::env::var_os("KAKAN_BACKEND").is_some();
    desc!(ContextDesc { backend: if is_named { BACKEND_AUTO } else { BACKEND_NULL } })
}

fn in_a_context(work: impl FnOnce(Context) -> bool) -> bool {
    let surface = desc!(SurfaceDesc { width: 16, height: 16 });
    let mut context = Context::default();
    assert!(call!(context_create(&ContextDesc { surface: &surface, ..settings() }, &mut context)));
    let is_accepted = work(context);
    assert!(call!(context_destroy(context)));
    is_accepted
}

fn draw(context: Context, id: u64) -> bool {
    let mut recorder = Recorder::default();
    call!(recorder_create(context, &mut recorder))
        && call!(target_new(recorder, null(), null_mut()))
        && call!(job_draw(recorder, Visual { id }, null(), null()))
        && call!(frame_submit(context, &recorder, 1, 0))
        && call!(frame_render(context, 0))
}

/// The input is a snapshot whose checksum and size may be wrong, since no change would get past them.
pub fn snapshot(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("snapshot");
    let mut bytes = input.to_vec();
    snapshot::write_header(&mut bytes);
    std::fs::write(&file, bytes).unwrap();
    let path = c_path(&file);
    let mut context = Context::default();
    // SAFETY: as in `call`.
    let load = || unsafe { (API.context_load)(&settings(), path.as_ptr(), &mut context) };
    // Another unit test may have a context with the same handles for a moment.
    if !std::iter::repeat_with(load).find(|&status| status != BUSY).is_some_and(succeeded) {
        return false;
    }
    call!(frame_repeat(context));
    while call!(frame_render(context, 0)) {}
    call!(deferred_run(context, WAIT_FOREVER));
    call!(frame_explain(context, null_mut(), 0, null_mut()));
    // Whatever it holds gets drawn, moved through and destroyed, as by the host that made it.
    for id in super::changes::handles(input) {
        let mut place = Place { cell: Cell { column: 1, row: 0 }, x: 1.0, y: 1.0, z: 1.0 };
        call!(world_observe(World { id }, 0, &mut place, null()));
        draw(context, id);
        call!(tilemap_set_tile(Tilemap { id }, 0, 0, 1));
        call!(frame_submit(context, &Recorder { id }, 1, 0));
        call!(frame_render(context, 0));
    }
    call!(context_save(context, path.as_ptr()));
    assert!(call!(context_destroy(context)));
    true
}

pub fn image(input: &[u8]) -> bool {
    let file = desc!(ImageFileDesc {
        flags: TEXTURE_GENERATE_MIPS,
        data: input.as_ptr().cast(),
        data_size: input.len()
    });
    let mut image = desc!(Image {});
    // A small file can rightly hold a gigabyte, which would only slow the search.
    if !call!(image_read(&ImageFileDesc { flags: 0, ..file }, &mut image))
        || image.pixels_size > 1 << 16
    {
        return false;
    }
    let mut pixels = [vec![0_u8; image.pixels_size], vec![0; 1 << 22]];
    image.pixels = pixels[0].as_mut_ptr().cast();
    assert!(call!(image_read(&ImageFileDesc { flags: 0, ..file }, &mut image)));
    for format in [FORMAT_RGBA8, FORMAT_RGBA16F] {
        let mut plain =
            desc!(Image { pixels: pixels[1].as_mut_ptr().cast(), pixels_size: pixels[1].len() });
        call!(image_convert(&image, format, &mut plain));
    }
    in_a_context(|context| {
        call!(texture_load(context, &file, &mut Texture::default()))
            && call!(context_flush(context))
    })
}

pub fn tiled(input: &[u8]) -> bool {
    // Two tiles far apart rightly make a huge map, which would only slow the search.
    let small =
        |width: u64, height: u64| crate::features::tiles::grid::check_size(width << 4, height << 4);
    let file = desc!(TiledDesc { data: input.as_ptr().cast(), data_size: input.len() });
    _ = crate::features::tiles::tiled::import(input, Some("Group/Ground"), small);
    crate::features::tiles::tiled::import(input, None, small).is_ok()
        && in_a_context(|context| {
            let mut map = Tilemap::default();
            call!(tilemap_load(context, &file, &mut map)) && draw(context, map.id)
        })
}

/// The input is a folder, to which a picture is added.
pub fn level(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let picture = folder.path().join("a.png");
    crate::png_writer::save(picture.to_str().unwrap(), (9, 9), &[200; 9 * 9 * 4], true).unwrap();
    let path = folder::write(input, folder.path());
    in_a_context(|context| {
        let mut level = Level::default();
        if !call!(level_load(context, &desc!(LevelDesc { path: path.as_ptr() }), &mut level)) {
            return false;
        }
        for index in 0..8 {
            call!(level_get_layer(level, index, &mut desc!(LevelLayer {})));
            call!(level_get_object(level, index, &mut desc!(LevelObject {})));
            call!(level_get_tile(level, index, 0.5, &mut desc!(LevelTile {})));
            call!(level_get_cell(level, index, 1, 0, &mut desc!(LevelCell {})));
            call!(level_list_property(
                level,
                LEVEL_ITEM_OBJECT,
                index,
                1,
                &mut desc!(LevelProperty {})
            ));
            call!(level_set_cell(level, index, 0, 0, 1));
            call!(level_get_points(level, index, [0.0; 8].as_mut_ptr(), 4));
        }
        call!(level_pixel_to_cell(level, 5.0, -9.0, &mut 0, &mut 0)) && draw(context, level.id)
    })
}

/// The input is a world's folder, whose cells around the origin are loaded at two levels.
pub fn cells(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    folder::write(input, folder.path());
    let path = c_path(folder.path());
    in_a_context(|context| {
        let residency = desc!(Residency { ring_count: 2, radii: [0, 1, 0, 0, 0, 0, 0, 0] });
        let description = desc!(WorldDesc { cell_size: 16.0, wrap_rows: 1, residency: &residency });
        let mut world = World::default();
        assert!(call!(world_create(context, &description, &mut world)));
        let mut progress = desc!(WorldProgress {});
        for (column, coding) in [(1, HEIGHTS_TERRAIN_RGB), (0, HEIGHTS_RED)] {
            let loader =
                desc!(LoaderDesc { threads: 1, height_coding: coding, folder: path.as_ptr() });
            assert!(call!(world_set_loader(world, &loader)));
            let mut place = Place { cell: Cell { column, row: 0 }, x: 8.0, y: 0.0, z: 8.0 };
            assert!(call!(world_observe(world, 0, &mut place, null())));
            assert!(call!(world_get_progress(world, null(), WAIT_FOREVER, &mut progress)));
            call!(world_get_height(world, &place, &mut 0.0, null_mut()));
            draw(context, world.id);
        }
        progress.failed == 0 && progress.resident_cells > 0
    })
}

/// Answers a request with terrain, tiles, voxels and props, which are half as fine at each level.
fn answer_with_everything(request: &CellRequest, mesh: Mesh) -> bool {
    let side = 16 >> request.lod;
    let mut ones = [1_u8; 32 * 32];
    let heights = desc!(Image {
        width: side + 1,
        height: side + 1,
        format: FORMAT_R8,
        pixels: ones.as_mut_ptr().cast(),
        pixels_size: (side as usize + 1).pow(2)
    });
    let tiles = desc!(TilemapDesc { width: side, height: side });
    let voxels = desc!(VoxelsDesc {
        area: VoxelBox { x: 0, y: 0, z: 0, width: 32, height: 1, depth: 32 },
        kinds: ones.as_ptr()
    });
    let instances = desc!(InstancesDesc { count: 2, mesh: mesh });
    let props = Props { instances: &instances, ..zeroed() };
    let cell = desc!(CellDesc {
        heights: &heights,
        tiles: &tiles,
        voxels: &voxels,
        props: &props,
        props_count: 1,
        props_stride: size_of::<Props>() as u32
    });
    call!(cell_answer(request, &cell))
}

/// The input is a cell's file whose header may be wrong, since no change would get past it.
pub fn edits(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let mut bytes = input.to_vec();
    crate::features::worlds::saving::format::write_header(&mut bytes);
    std::fs::write(folder.path().join("0_0.edits"), bytes).unwrap();
    let path = c_path(folder.path());
    in_a_context(|context| {
        let position =
            Attribute { name: c"a_position".as_ptr(), format: ATTRIBUTE_FLOAT3, ..zeroed() };
        let vertices = [0.0_f32; 9];
        let triangle = desc!(MeshDesc {
            attributes: &position,
            attribute_count: 1,
            attribute_stride: size_of::<Attribute>() as u32,
            vertices: vertices.as_ptr().cast(),
            vertex_count: 3,
            vertex_stride: 12
        });
        let mut mesh = Mesh::default();
        assert!(call!(mesh_create(context, &triangle, &mut mesh)));
        let residency = desc!(Residency { ring_count: 2, radii: [0, 1, 0, 0, 0, 0, 0, 0] });
        let description = desc!(WorldDesc { cell_size: 16.0, wrap_rows: 1, residency: &residency });
        let mut world = World::default();
        assert!(call!(world_create(context, &description, &mut world)));
        assert!(call!(world_set_save_folder(world, path.as_ptr())));
        let home = Cell { column: 0, row: 0 };
        for column in [1, 0] {
            let mut place = Place { cell: Cell { column, row: 0 }, x: 8.0, y: 0.0, z: 8.0 };
            assert!(call!(world_observe(world, 0, &mut place, null())));
            let mut request = desc!(CellRequest {});
            while call!(cell_take_request(world, 0, &mut request)) {
                assert!(answer_with_everything(&request, mesh));
            }
            call!(world_get_progress(world, null(), 1, &mut desc!(WorldProgress {})));
            let corner = Rect { x: 0, y: 0, width: 1, height: 1 };
            call!(cell_write_heights(world, &home, &corner, &7.0, 1));
            call!(cell_remove_props(world, &home, 0, 0, 1));
            call!(cell_write_props(world, &home, 0, 0, &desc!(InstancesDesc { count: 3 })));
            draw(context, world.id);
        }
        call!(world_save(world, WAIT_FOREVER))
    })
}

pub fn font(input: &[u8]) -> bool {
    in_a_context(|context| {
        let file =
            desc!(FontDesc { data: input.as_ptr().cast(), data_size: input.len(), weight: 600 });
        let mut font = Font::default();
        let mut recorder = Recorder::default();
        call!(font_load(context, &file, &mut font)) && {
            let text = c"AV fi\tא😀e\u{301}\nمرحبا".as_ptr();
            let paragraph =
                desc!(Paragraph { font: font, text: text, width: 40.0, outline_width: 1.0 });
            call!(paragraph_find_caret(&paragraph, 9.0, 9.0, &mut desc!(Caret {})))
                && call!(recorder_create(context, &mut recorder))
                && call!(target_new(recorder, null(), null_mut()))
                && call!(state_set_camera2d(recorder, &desc!(Camera2d { width: 16, height: 16 })))
                && call!(job_paragraph(recorder, &paragraph))
                && call!(job_paragraph(recorder, &Paragraph { size: 40.0, ..paragraph }))
                && call!(frame_submit(context, &recorder, 1, 0))
                && call!(frame_render(context, 0))
        }
    })
}

/// The input is a folder.
pub fn gltf(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let path = folder::write(input, folder.path());
    let detail = desc!(DetailDesc {});
    let file = desc!(ModelDesc { detail: &detail, flags: MODEL_CPU_SKINNING, path: path.as_ptr() });
    in_a_context(|context| {
        let mut model = Model::default();
        let mut figure = Figure::default();
        if !call!(model_create(context, &file, &mut model)) {
            return false;
        }
        let mut info = desc!(ModelInfo {});
        assert!(
            call!(model_get_info(model, &mut info)) && call!(figure_create(model, &mut figure))
        );
        // SAFETY: a record of `abi` takes any bytes.
        let mut animation: Animation = unsafe { std::mem::zeroed() };
        for (clip, layer) in (0..info.clip_count).zip(&mut animation.layers) {
            *layer = AnimationLayer { clip, time: 0.1, speed: 1.0, weight: 1.0, flags: 0 };
        }
        call!(animation_tick(model, &mut animation, 0.5, null()));
        call!(figure_set_pose(figure, &animation, 0.01));
        call!(figure_set_morph(figure, 0, &0.5));
        call!(model_get_triangles(model, -1, [0.0; 90].as_mut_ptr(), 10, &mut 0));
        draw(context, model.id) && draw(context, figure.id)
    })
}
