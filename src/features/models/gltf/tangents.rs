//! MikkTSpace's tangents, for which baked normal maps are made.

use bevy_mikktspace::{Geometry, TangentSpace, generate_tangents};
use rustc_hash::FxHashMap;

use super::primitives::Vertices;
use crate::{
    error::Result,
    fallible::{try_push, zeroed},
    os::heap::Room,
};

/// More than the crate needs for each corner of a triangle.
const BYTES_PER_CORNER: usize = 160;

struct Triangles<'a> {
    vertices: &'a Vertices,
    positions: &'a dyn Fn(u32) -> [f32; 3],
    texcoords: &'a dyn Fn(u32) -> [f32; 2],
    /// For each corner.
    tangents: Vec<[f32; 4]>,
}

impl Triangles<'_> {
    fn vertex(&self, face: usize, corner: usize) -> usize {
        self.vertices
            .indices
            .get(3 * face + corner)
            .map_or(3 * face + corner, |&index| index as usize)
    }
}

impl Geometry for Triangles<'_> {
    fn num_faces(&self) -> usize {
        self.tangents.len() / 3
    }

    fn num_vertices_of_face(&self, _: usize) -> usize {
        3
    }

    fn position(&self, face: usize, corner: usize) -> [f32; 3] {
        (self.positions)(self.vertices.sources[self.vertex(face, corner)])
    }

    fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
        self.vertices.normals[self.vertex(face, corner)]
    }

    fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
        (self.texcoords)(self.vertices.sources[self.vertex(face, corner)])
    }

    fn set_tangent(&mut self, space: Option<TangentSpace>, face: usize, corner: usize) {
        // MikkTSpace has V pointing up the picture, and glTF down.
        let [x, y, z, sign] = space.unwrap_or_default().tangent_encoded();
        self.tangents[3 * face + corner] = [x, y, z, -sign];
    }
}

/// Gives the vertices their tangents, and splits those whose corners differ in them. The two functions take the
/// index that a vertex has in the file.
pub fn add_tangents(
    vertices: &mut Vertices,
    positions: &dyn Fn(u32) -> [f32; 3],
    texcoords: &dyn Fn(u32) -> [f32; 2],
) -> Result<()> {
    let corners =
        if vertices.indices.is_empty() { vertices.sources.len() } else { vertices.indices.len() };
    let mut triangles =
        Triangles { vertices, positions, texcoords, tangents: zeroed(corners as u64)? };
    drop(Room::for_bytes(corners.saturating_mul(BYTES_PER_CORNER))?);
    _ = generate_tangents(&mut triangles);
    let of_corners = triangles.tangents;
    let Vertices { sources, normals, tangents, indices } = vertices;
    if indices.is_empty() {
        *tangents = of_corners;
        return Ok(());
    }
    // No tangent has a sign of zero.
    *tangents = zeroed(sources.len() as u64)?;
    let mut copies = FxHashMap::default();
    for (index, tangent) in indices.iter_mut().zip(of_corners) {
        let vertex = *index as usize;
        if tangents[vertex][3] == 0.0 {
            tangents[vertex] = tangent;
        } else if tangents[vertex] != tangent {
            copies.try_reserve(1)?;
            *index =
                *copies.entry((vertex, tangent.map(f32::to_bits))).or_insert(sources.len() as u32);
            if *index as usize == sources.len() {
                let (source, normal) = (sources[vertex], normals[vertex]);
                try_push(sources, source)?;
                try_push(normals, normal)?;
                try_push(tangents, tangent)?;
            }
        }
    }
    Ok(())
}
