//! Expands a world's job into jobs of the pieces in view.

use glam::{DVec3, Mat4, Vec3, Vec4};
use smallvec::SmallVec;

use super::{
    World,
    bounds::PropScale,
    content::Piece,
    look::MAX_LAYERS,
    terrain_view::{Placed, Viewpoint},
    visibility::{Horizon, Placing, terrain_in_sight},
};
use crate::{
    abi::MAX_OBSERVERS,
    error::{Result, ensure, error},
    features::{Services, models::Models, tiles::TileMaps, voxels::Volumes},
    frame::{Expansion, GroupMaterial, Sight, TextureUse, Value},
    handle::{Handle, Kind},
    resources::{Format, Names, Payload, TextureShape},
    shader::{Source, UniformType},
    shading::BuiltIn,
};

const WHITE: Handle = Handle::built_in(Kind::Texture, 3);
const PLAIN_TERRAIN: Handle = Handle::built_in(Kind::Shader, 4);
const TEXTURED_TERRAIN: Handle = Handle::built_in(Kind::Shader, 5);
const PLAIN_BAKED_TERRAIN: Handle = Handle::built_in(Kind::Shader, 24);
const TEXTURED_BAKED_TERRAIN: Handle = Handle::built_in(Kind::Shader, 25);
const PROPS: Handle = Handle::built_in(Kind::Shader, 6);

macro_rules! shader {
    ($defines:literal, $name:literal) => {
        || {
            Ok(Payload::Shader(Source::built_in(
                concat!(
                    $defines,
                    "#define OUTDOORS_SUN\n",
                    include_str!("../../shading/outdoors.glsl"),
                    include_str!(concat!($name, ".vert"))
                ),
                concat!(
                    $defines,
                    "#define OUTDOORS_SUN\n",
                    include_str!("../../shading/outdoors.glsl"),
                    include_str!(concat!($name, ".frag"))
                ),
            )))
        }
    };
}

pub const BUILT_INS: [BuiltIn; 6] = [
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
    (
        PLAIN_BAKED_TERRAIN,
        "kakan's round or far terrain",
        shader!("#define TERRAIN_BAKED\n", "terrain"),
    ),
    (
        TEXTURED_BAKED_TERRAIN,
        "kakan's textured round or far terrain",
        shader!("#define TERRAIN_BAKED\n#define TERRAIN_TEXTURES\n", "terrain"),
    ),
    (PROPS, "kakan's props", shader!("#define MESH_OUTDOORS\n", "../../shading/mesh")),
];

/// The ids of the uniforms that a world sets.
pub struct Uniforms {
    sun: Handle,
    fog_color: Handle,
    fog_range: Handle,
    cell_size: Handle,
    terrain_view: Handle,
    layer_colors: Handle,
    layer_covers: Handle,
    layer_bumps: Handle,
    /// For each layer, its texture and its normals.
    samplers: Vec<Handle>,
    texture: Handle,
    material: Handle,
}

impl Uniforms {
    pub fn new(names: &Names) -> Result<Self> {
        let samplers = (0..MAX_LAYERS)
            .flat_map(|at| [format!("u_layer_texture{at}"), format!("u_layer_normals{at}")]);
        Ok(Self {
            sun: names.intern("u_world_sun")?,
            fog_color: names.intern("u_fog_color")?,
            fog_range: names.intern("u_fog_range")?,
            cell_size: names.intern("u_world_cell_size")?,
            terrain_view: names.intern("u_terrain_view")?,
            layer_colors: names.intern("u_layer_colors")?,
            layer_covers: names.intern("u_layer_covers")?,
            layer_bumps: names.intern("u_layer_bumps")?,
            samplers: samplers.map(|name| names.intern(&name)).collect::<Result<_>>()?,
            texture: names.texture(),
            material: names.intern("u_material")?,
        })
    }

    /// The material of props or of voxels.
    fn material_of(&self, piece: &Piece) -> GroupMaterial<'static> {
        let texture = piece.texture.non_null().map(TextureUse::repeating);
        let fixed = texture.map(|used| (self.texture, Value::Texture(used)));
        GroupMaterial { shader: piece.shader.non_null().unwrap_or(PROPS), defaults: &[], fixed }
    }
}

fn vectors(values: &[Vec4]) -> Value<&[u8]> {
    Value::Uniform(UniformType::Vec4, bytemuck::cast_slice(values))
}

impl World {
    /// Adds the pieces that are in view.
    pub fn draw(
        &mut self,
        job: &mut Expansion<'_>,
        names: &Uniforms,
        tiles: &TileMaps,
        volumes: &Volumes,
        models: &Models,
        services: &dyn Services,
    ) -> Result<()> {
        let excerpt = job.excerpt();
        let transform = job.transform();
        let size = self.residency.space.cell_size;
        ensure!(
            excerpt.count == 0 && excerpt.base_vertex == 0,
            InvalidValue,
            "count and base_vertex are not for a world"
        );
        let index = excerpt.first;
        let observer = self.residency.observer(index as usize).filter(|_| index < MAX_OBSERVERS);
        let observer = observer.ok_or_else(|| {
            error!(InvalidValue, "it has no observer {index}; call kakan_world_observe first")
        })?;
        let view = Viewpoint::new(self, observer.place);
        let in_cells = transform * Mat4::from_scale(Vec3::new(size, 1.0, size));
        let Some(sight) = &job.sight(in_cells) else { return Ok(()) };
        if view.site.bend.is_none() {
            let origin = observer.place.cell;
            job.set_origin(DVec3::new(origin.0 as f64, 0.0, origin.1 as f64) * f64::from(size))?;
        }
        let placing = Placing {
            scale: PropScale { services, models, cell_size: size },
            has_hosts_shader: job.has_hosts_shader()?,
            from_planet: view.site.bend.map(|bend| bend.from_planet),
            horizon: Horizon::of(self, observer.place),
        };
        self.find_visible(observer.place.cell, &placing, sight);
        let terrain_matrix = transform * view.matrix();
        let Some(terrain_sight) = &job.sight(terrain_matrix) else { return Ok(()) };
        self.find_terrain(&view, terrain_sight);
        let placing = &placing;
        let pieces = |kind: Kind| {
            let contents = self.visible.iter().map(|&(step, cell)| (step, &self.resident[&cell]));
            contents.flat_map(move |(step, content)| {
                let of_kind =
                    content.pieces().filter(move |piece| piece.visual.kind() == Some(kind));
                let placed = of_kind.map(move |piece| {
                    (step, content, piece, placing.corners(content, piece, step))
                });
                placed.filter(|each| sight.touches(each.3))
            })
        };

        let to_origin = view.site.space.axes(observer.place.cell).transpose().as_mat3();
        let sun = [(to_origin * self.look.sun().truncate()).extend(0.0)];
        let fog_color = [Vec3::from(self.look.fog_color).extend(1.0)];
        let fog_range = [self.look.fog_range()];
        let defaults = [
            (names.sun, vectors(&sun)),
            (names.fog_color, vectors(&fog_color)),
            (names.fog_range, vectors(&fog_range)),
        ];
        job.with_material(&GroupMaterial { defaults: &defaults, ..Default::default() }, |job| {
            for (step, content, piece, corners) in pieces(Kind::Tilemap) {
                let across = size / content.tile_count.0 as f32;
                let down = size / content.tile_count.1 as f32;
                let scale = Mat4::from_scale(Vec3::new(across, across, down));
                let map = &tiles.maps.get(piece.visual)?.map;
                let top = || map.height() * across;
                let Some(placed) = placing.grid_matrix(content, piece, step, top) else { continue };
                job.add_within(piece.visual, transform * (placed * scale), sight, corners)?;
            }
            for (step, content, piece, corners) in pieces(Kind::Instances) {
                let Some(placed) = placing.props_matrix(content, piece, step) else { continue };
                let mut material = names.material_of(piece);
                if piece.transform_range.is_some_and(|range| range.mesh.kind() == Some(Kind::Model))
                {
                    material.shader = piece.shader;
                }
                job.with_material(&material, |job| {
                    job.add_within(piece.visual, transform * placed, sight, corners)
                })?;
            }
            for (step, content, piece, _) in pieces(Kind::Voxels) {
                let side = size / content.voxel_count as f32;
                let scale = Mat4::from_scale(Vec3::splat(side));
                let volume = volumes.all.get(piece.visual)?;
                let top = || volume.ceiling() * side;
                let Some(placed) = placing.grid_matrix(content, piece, step, top) else { continue };
                job.with_material(&names.material_of(piece), |job| {
                    job.add_group(piece.visual, transform * placed * scale, |job| volume.draw(job))
                })?;
            }
            self.with_terrain_material(job, names, services, |job| {
                job.share_transform(terrain_matrix)?;
                self.add_terrain(job, &view, terrain_sight, names)
            })
        })
    }

    fn add_terrain(
        &self,
        job: &mut Expansion<'_>,
        view: &Viewpoint,
        sight: &Sight,
        names: &Uniforms,
    ) -> Result<()> {
        for level in self.terrain.chunk_by(|a, b| a.level == b.level) {
            let add = |job: &mut Expansion<'_>| {
                for &Placed { level, cell, shift } in level {
                    for (mesh, corners) in
                        terrain_in_sight(&self.level(level).resident[&cell], shift, sight)
                    {
                        job.add_within(mesh, Mat4::from_translation(shift), sight, corners)?;
                    }
                }
                Ok(())
            };
            if self.has_baked_terrain() {
                let values = view.uniforms(self, level[0].level);
                let fixed = Some((names.terrain_view, vectors(&values)));
                job.with_material(&GroupMaterial { fixed, ..Default::default() }, add)?;
            } else {
                add(job)?;
            }
        }
        Ok(())
    }

    fn with_terrain_material<'a>(
        &self,
        job: &mut Expansion<'a>,
        names: &Uniforms,
        services: &dyn Services,
        add: impl FnOnce(&mut Expansion<'a>) -> Result<()>,
    ) -> Result<()> {
        let layers = self.look.layers();
        let has_textures =
            layers.iter().any(|layer| !(layer.texture.is_null() && layer.normals.is_null()));
        let size = self.residency.space.cell_size.to_ne_bytes();
        let colors = layers.map(|layer| layer.color());
        let covers = layers.map(|layer| layer.cover());
        let mut bumps = [Vec4::ZERO; MAX_LAYERS];
        let mut defaults = SmallVec::<[_; 2 * MAX_LAYERS + 4]>::new();
        for (at, layer) in layers.iter().enumerate().filter(|_| has_textures) {
            for (which, texture) in [layer.texture, layer.normals].into_iter().enumerate() {
                let used = TextureUse::repeating(texture.non_null().unwrap_or(WHITE));
                defaults.push((names.samplers[2 * at + which], Value::Texture(used)));
                if texture.is_null() {
                    continue;
                }
                // Both textures must still exist, though only the format of the normals matters.
                let format = services
                    .texture_format(texture)
                    .map_err(|error| error.about(format_args!("layers[{at}]")))?;
                if texture == layer.normals {
                    let is_signed =
                        format.is_some_and(|format| format.is_signed() || format.is_float());
                    bumps[at] = if is_signed { Vec4::X } else { Vec4::new(2.0, -1.0, 0.0, 0.0) };
                }
            }
        }
        defaults.extend([
            (names.cell_size, Value::Uniform(UniformType::Float, &size[..])),
            (names.layer_colors, vectors(&colors)),
            (names.layer_covers, vectors(&covers)),
            (names.layer_bumps, vectors(&bumps)),
        ]);
        let shader = match (self.has_baked_terrain(), has_textures) {
            (false, false) => PLAIN_TERRAIN,
            (false, true) => TEXTURED_TERRAIN,
            (true, false) => PLAIN_BAKED_TERRAIN,
            (true, true) => TEXTURED_BAKED_TERRAIN,
        };
        // The lit material's shader would take the weights of the layers for a colour.
        let is_matte = !job.set_aside_lit_material()? && !job.has_hosts_shader()?;
        let fixed = is_matte.then_some((names.material, vectors(&[Vec4::Y])));
        job.with_material(&GroupMaterial { shader, defaults: &defaults, fixed }, add)
    }
}
