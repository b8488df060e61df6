//! Where a cell lies, and what that makes of its flat content.

use glam::{DAffine3, DMat3, DVec2, DVec3, Vec3};

use super::cells::{Cell, Heights, Samples, Space, Sphere, Vertex};
use crate::{error::Result, features::instances::InstanceData, turn::Turn};

#[derive(Clone, Copy, Default)]
pub struct Site {
    /// That of the cell's level.
    pub space: Space,
    pub cell: Cell,
    /// Only a cell of a sphere has one.
    pub bend: Option<Bend>,
}

#[derive(Clone, Copy)]
pub struct Bend {
    pub sphere: Sphere,
    /// From the cell's rigid space to the planet's.
    pub frame: DAffine3,
    /// The inverse of `frame`.
    pub from_planet: DAffine3,
    /// From the flat space of tiles and voxels to the planet's.
    pub flat_frame: DAffine3,
    /// The origin of the terrain's meshes, whose axes are the planet's. It is a multiple of `unit`.
    pub anchor: DVec3,
    /// The least power of two that a cell is not longer than.
    pub unit: f64,
}

/// The frame of the plane that fits a cell's corners best.
fn fit_plane(sphere: Sphere, cell: Cell, up: DVec3) -> DAffine3 {
    let [north_west, north_east, south_west, south_east] =
        [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE]
            .map(|at| sphere.point(cell, at).up * sphere.radius());
    let across = (north_east - north_west + south_east - south_west) / 2.0;
    let down = (south_west - north_west + south_east - north_east) / 2.0;
    let middle = (north_west + north_east + south_west + south_east) / 4.0;
    let axes = DMat3::from_cols(across / sphere.cell_size, up, down / sphere.cell_size);
    DAffine3::from_mat3_translation(axes, middle - (across + down) / 2.0)
}

impl Site {
    pub fn new(space: Space, cell: Cell) -> Self {
        let bend = space.sphere().map(|sphere| {
            let frame = sphere.frame(cell);
            let unit = 2.0_f64.powi(sphere.cell_size.log2().ceil() as i32);
            let up = frame.matrix3.y_axis;
            let anchor = (up * sphere.radius() / unit).round() * unit;
            let flat_frame = fit_plane(sphere, cell, up);
            Bend { sphere, frame, from_planet: frame.inverse(), flat_frame, anchor, unit }
        });
        Self { space, cell, bend }
    }

    /// Stands each prop upright on a sphere, in the cell's rigid space.
    pub fn bend_props(&self, data: &mut InstanceData) -> Result<()> {
        let Some(Bend { sphere, from_planet, .. }) = self.bend else { return Ok(()) };
        data.bytes.unshare()?;
        let item_bytes = data.shape.item_bytes();
        for item in data.bytes.make_mut().chunks_exact_mut(item_bytes) {
            let floats: [f32; 12] = bytemuck::pod_read_unaligned(&item[..48]);
            let flat = DAffine3::from_cols_array(&floats.map(f64::from));
            let DVec3 { x, y, z } = flat.translation;
            let point = sphere.point(self.cell, DVec2::new(x, z) / sphere.cell_size);
            let stood = DAffine3::from_mat3_translation(
                point.axes() * flat.matrix3,
                point.up * (sphere.radius() + y),
            );
            item[..48].copy_from_slice(bytemuck::bytes_of(
                &(from_planet * stood).to_cols_array().map(|each| each as f32),
            ));
        }
        Ok(())
    }

    /// The normal of the ground at a vertex, in the cell's rigid space.
    pub fn normal(&self, vertex: &Vertex) -> Vec3 {
        match self.bend {
            Some(bend) => {
                let point = bend.sphere.point(self.cell, in_cell(vertex));
                (bend.frame.matrix3.transpose() * (point.up + bend.lean(&point, vertex)))
                    .normalize()
                    .as_vec3()
            }
            None => (vertex.normal / self.space.cell_size).with_y(1.0).normalize(),
        }
    }
}

impl Bend {
    /// What the slopes at a vertex add to the direction up, to give the normal. The ground is wider higher up.
    pub fn lean(&self, point: &super::cells::Point, vertex: &Vertex) -> DVec3 {
        let widening = (1.0 + f64::from(vertex.position.y) / self.sphere.radius()).max(1e-3);
        point.gradient(DVec2::new(vertex.normal.x.into(), vertex.normal.z.into())) / widening
    }
}

pub fn in_cell(vertex: &Vertex) -> DVec2 {
    DVec2::new(vertex.position.x.into(), vertex.position.z.into())
}

/// The heights of a cell or of its neighbour, as that cell's rim needs them.
#[derive(Clone, Copy)]
pub struct SeenHeights<'a> {
    pub heights: &'a Heights,
    /// Whether they are to be those of [`Heights::coarse_vertex`].
    pub is_coarse: bool,
    pub from: &'a Site,
    /// The step to the cell that has them, that cell, and the turn to its axes.
    pub step: Cell,
    pub cell: Cell,
    pub turn: Turn,
}

impl Samples for SeenHeights<'_> {
    fn quads(self) -> [u32; 2] {
        self.turn.size(self.heights.quads())
    }

    fn vertex(self, at: [u32; 2]) -> Vertex {
        let quads = self.quads();
        let turned = self.turn.place(at.map(i64::from), quads.map(|quads| i64::from(quads) + 1));
        let turned = turned.map(|index| index as u32);
        let mut vertex = if self.is_coarse {
            self.heights.coarse_vertex(turned)
        } else {
            self.heights.vertex(turned)
        };
        // The lines of two faces meet at an angle, so equal slopes are not equal numbers there.
        if let Some(Bend { sphere, .. }) = self.from.bend
            && sphere.face(self.cell) != sphere.face(self.from.cell)
        {
            let theirs = DVec2::new(vertex.normal.x.into(), vertex.normal.z.into());
            let gradient = sphere.point(self.cell, in_cell(&vertex)).gradient(theirs);
            let along =
                |step: i64, axis: usize| step as f64 + f64::from(at[axis]) / f64::from(quads[axis]);
            let here = DVec2::new(along(self.step.0, 0), along(self.step.1, 1));
            let slopes = sphere.point(self.from.cell, here).slopes(gradient).as_vec2();
            vertex.normal = Vec3::new(slopes.x, 1.0, slopes.y);
        }
        vertex
    }
}
