//! A world's job, into jobs of its pieces.

use glam::{Mat4, Vec3, Vec4};

use super::{World, bounds::PropScale, content::Piece, look::MAX_LAYERS};
use crate::{
    abi::MAX_OBSERVERS,
    context::built_in::{PLAIN_TERRAIN, PROPS, Recipe, TEXTURED_TERRAIN, WHITE, repeating},
    error::{Result, ensure, error},
    features::worlds::cells::Cell,
    frame::{Job, Recorder, StateMatrix, Value},
    handle::{Handle, Kind},
    resources::{Format, Names, Payload, TextureShape},
    shader::{Source, UniformType},
};

/// So many cells are quicker to go through than to divide.
const LEAF_CELLS: i64 = 16;

macro_rules! shader {
    ($defines:literal, $name:literal) => {
        || {
            Ok(Payload::Shader(Source::built_in(
                concat!(
                    $defines,
                    include_str!("../../shading/fog.glsl"),
                    include_str!("daylight.glsl"),
                    include_str!(concat!($name, ".vert"))
                ),
                concat!(
                    $defines,
                    include_str!("daylight.glsl"),
                    include_str!(concat!($name, ".frag"))
                ),
            )))
        }
    };
}

pub const PAYLOADS: [Recipe; 4] = [
    (WHITE, "kakan's white", || {
        Ok(Payload::Texture {
            shape: TextureShape::flat((1, 1), Format::Rgba8),
            pixels: Some(vec![255; 4].into()),
        })
    }),
    (PLAIN_TERRAIN, "kakan's terrain", shader!("", "terrain")),
    (
        TEXTURED_TERRAIN,
        "kakan's textured terrain",
        shader!("#define TERRAIN_TEXTURES\n", "terrain"),
    ),
    (PROPS, "kakan's props", shader!("#define MESH_OUTDOORS\n", "../../shading/mesh")),
];

/// The ids of what a world gives its shaders.
pub struct Uniforms {
    /// The sun, the fog's colour and its range, the cell's size, and the layers' three arrays.
    values: Vec<Handle>,
    /// For each layer, its texture and its normals.
    samplers: Vec<Handle>,
    texture: Handle,
}

impl Uniforms {
    pub fn new(names: &Names) -> Result<Self> {
        let values = [
            "u_world_sun",
            "u_fog_color",
            "u_fog_range",
            "u_world_cell_size",
            "u_layer_colors",
            "u_layer_covers",
            "u_layer_bumps",
        ];
        let samplers = (0..MAX_LAYERS)
            .flat_map(|at| [format!("u_layer_texture{at}"), format!("u_layer_normals{at}")]);
        Ok(Self {
            values: values.into_iter().map(|name| names.intern(name)).collect::<Result<_>>()?,
            samplers: samplers.map(|name| names.intern(&name)).collect::<Result<_>>()?,
            texture: names.texture(),
        })
    }
}

/// What the job's own state sets comes first.
fn offer(recorder: &mut Recorder, name: Handle, value: Value<&[u8]>) -> Result<()> {
    if recorder.is_bound(name) { Ok(()) } else { recorder.bind(name, Some(value)) }
}

fn vectors(values: &[Vec4]) -> Value<&[u8]> {
    Value::Uniform(UniformType::Vec4, bytemuck::cast_slice(values))
}

fn offer_shader(recorder: &mut Recorder, shader: Handle) -> Result<()> {
    recorder.change(|options| options.shader = options.shader.non_null().unwrap_or(shader))
}

/// Calls `found` for each step from `first` to `last` that is left when `is_seen` has been asked about
/// ever smaller rectangles of them.
fn search(
    [first, last]: [Cell; 2],
    is_seen: &impl Fn([Cell; 2]) -> bool,
    found: &mut impl FnMut(Cell),
) {
    if !is_seen([first, last]) {
        return;
    }
    let columns = last.0 - first.0 + 1;
    let rows = last.1 - first.1 + 1;
    if columns * rows <= LEAF_CELLS {
        for row in first.1..=last.1 {
            for column in first.0..=last.0 {
                found(Cell(column, row));
            }
        }
    } else if columns > rows {
        let middle = first.0 + columns / 2;
        search([first, Cell(middle - 1, last.1)], is_seen, found);
        search([Cell(middle, first.1), last], is_seen, found);
    } else {
        let middle = first.1 + rows / 2;
        search([first, Cell(last.0, middle - 1)], is_seen, found);
        search([Cell(first.0, middle), last], is_seen, found);
    }
}

impl World {
    /// Adds the jobs to a recorder that is in the state of `job`. `format_of` gives that of a
    /// texture, or `None` while it is being loaded, and `mesh_bounds` those of a mesh that is there.
    pub fn draw(
        &mut self,
        recorder: &mut Recorder,
        job: Job<'_>,
        names: &Uniforms,
        format_of: impl Fn(Handle) -> Result<Option<Format>>,
        mesh_bounds: impl Fn(Handle) -> Option<[Vec3; 2]>,
    ) -> Result<()> {
        let (excerpt, size) = (recorder.extra_of(&job).excerpt, self.residency.space.cell_size);
        ensure!(
            excerpt.count == 0 && excerpt.base_vertex == 0,
            InvalidValue,
            "count and base_vertex are not for a world"
        );
        let seat = excerpt.first;
        let observer = self.residency.observer(seat as usize).filter(|_| seat < MAX_OBSERVERS);
        let origin = observer
            .ok_or_else(|| {
                error!(InvalidValue, "it has no observer {seat}; call kakan_world_observe first")
            })?
            .place
            .cell;
        let in_cells = job.transform * Mat4::from_scale(Vec3::new(size, 1.0, size));
        let Some(frustum) = recorder.frustum(in_cells) else { return Ok(()) };
        let shift = |step: Cell| Vec3::new(step.0 as f32, 0.0, step.1 as f32);
        let scale = PropScale { mesh_bounds, cell_size: size };
        let has_hosts_shader = !recorder.options()?.shader.is_null();
        let is_seen = |piece: &Piece, step: Cell| {
            frustum
                .touches(piece.reach(&scale, has_hosts_shader).map(|corner| corner + shift(step)))
        };
        let [low, high] = self.extent.bounds(&scale);
        let is_any_seen =
            |[first, last]: [Cell; 2]| frustum.touches([low + shift(first), high + shift(last)]);

        // One more than the rings, for what hysteresis keeps.
        let reach = self.residency.rules().radius() + 1;
        self.visible.clear();
        search([Cell(-reach, -reach), Cell(reach, reach)], &is_any_seen, &mut |step| {
            let cell = self.residency.space.step(origin, step);
            if self
                .resident
                .get(&cell)
                .is_some_and(|content| content.pieces().any(|piece| is_seen(piece, step)))
            {
                self.visible.push((step, cell));
            }
        });
        // The nearest hide the most.
        self.visible.sort_unstable_by_key(|&(step, _)| (step.0 * step.0 + step.1 * step.1, step));
        let pieces = |kind: Kind| {
            let contents = self.visible.iter().map(|&(step, cell)| (step, &self.resident[&cell]));
            contents.flat_map(move |(step, content)| {
                let wanted =
                    move |piece: &&Piece| piece.visual.kind() == Some(kind) && is_seen(piece, step);
                content.pieces().filter(wanted).map(move |piece| (step, content, piece))
            })
        };
        let extra = recorder.extra_of_pieces(&job)?;
        let add = |recorder: &mut Recorder, piece: &Piece, transform: Mat4| {
            recorder.add_job(Job { visual: piece.visual, transform, extra, ..job })
        };

        let sky =
            [self.look.sun(), Vec3::from(self.look.fog_color).extend(1.0), self.look.fog_range()];
        names
            .values
            .iter()
            .zip(sky)
            .try_for_each(|(&name, value)| offer(recorder, name, vectors(&[value])))?;
        for (step, content, piece) in pieces(Kind::Tilemap) {
            let (across, down) =
                (size / content.tile_count.0 as f32, size / content.tile_count.1 as f32);
            let placed = Mat4::from_translation(shift(step) * size)
                * Mat4::from_scale(Vec3::new(across, across, down));
            add(recorder, piece, job.transform * placed)?;
        }
        for (step, content, piece) in pieces(Kind::Instances).chain(pieces(Kind::Voxels)) {
            let scale = if piece.visual.kind() == Some(Kind::Voxels) {
                size / content.voxel_count as f32
            } else {
                1.0
            };
            recorder.push()?;
            offer_shader(recorder, piece.shader.non_null().unwrap_or(PROPS))?;
            if let Some(texture) = piece.texture.non_null() {
                recorder.bind(names.texture, Some(repeating(texture)))?;
            }
            add(
                recorder,
                piece,
                job.transform
                    * Mat4::from_translation(shift(step) * size)
                    * Mat4::from_scale(Vec3::splat(scale)),
            )?;
            recorder.pop()?;
        }
        self.offer_material(recorder, names, format_of)?;
        recorder.change(|options| options.keeps_matrix = true)?;
        recorder.set_matrix(StateMatrix::Matrix, &bytemuck::cast(recorder.placed(in_cells)))?;
        pieces(Kind::Mesh).try_for_each(|(step, _, piece)| {
            add(recorder, piece, Mat4::from_translation(shift(step)))
        })
    }

    fn offer_material(
        &self,
        recorder: &mut Recorder,
        names: &Uniforms,
        format_of: impl Fn(Handle) -> Result<Option<Format>>,
    ) -> Result<()> {
        let layers = self.look.layers();
        let has_textures =
            layers.iter().any(|layer| !(layer.texture.is_null() && layer.normals.is_null()));
        offer_shader(recorder, if has_textures { TEXTURED_TERRAIN } else { PLAIN_TERRAIN })?;
        let mut bumps = [Vec4::ZERO; MAX_LAYERS];
        for (at, layer) in layers.iter().enumerate().filter(|_| has_textures) {
            for (which, texture) in [layer.texture, layer.normals].into_iter().enumerate() {
                let format = texture.non_null().map(&format_of).transpose();
                let format =
                    format.map_err(|error| error.about(format_args!("layers[{at}]")))?.flatten();
                offer(
                    recorder,
                    names.samplers[2 * at + which],
                    repeating(texture.non_null().unwrap_or(WHITE)),
                )?;
                bumps[at] = match format {
                    _ if texture.is_null() => Vec4::ZERO,
                    Some(format) if format.is_signed() || format.is_float() => Vec4::X,
                    _ => Vec4::new(2.0, -1.0, 0.0, 0.0),
                };
            }
        }
        let size = self.residency.space.cell_size.to_ne_bytes();
        offer(recorder, names.values[3], Value::Uniform(UniformType::Float, &size))?;
        let arrays = [layers.map(|layer| layer.color()), layers.map(|layer| layer.cover()), bumps];
        names.values[4..]
            .iter()
            .zip(&arrays)
            .try_for_each(|(&name, values)| offer(recorder, name, vectors(values)))
    }
}
