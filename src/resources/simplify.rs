//! Makes the coarser forms of a mesh, with the `optimesh` port of meshoptimizer.
//!
//! There is a form for each halving of the size on screen, unless it would save too little. Collapsing edges
//! keeps a surface's look best, but it stops at seams, and it deletes a crown's leaves one by one as each gets
//! smaller than a pixel. Merging the vertices in each cell of a grid does neither, and takes over there.

use glam::{Vec3, Vec3A};
use optimesh::simplifier::{
    Attributes, SIMPLIFY_ERROR_ABSOLUTE, SIMPLIFY_PERMISSIVE, SIMPLIFY_VERTEX_LOCK,
    SIMPLIFY_VERTEX_PROTECT, SimplifyTarget, VertexData, simplify_sloppy, simplify_with_attributes,
};
use rustc_hash::FxHashMap;

use super::{Detail, MeshData, VertexHint};
use crate::{
    error::{Result, catch_decoder_panic, ensure},
    os::heap::Room,
};

const MAX_TRIANGLES: u32 = 1 << 22;
/// The errors that the forms may have are the mesh's diameter over these.
const FINENESSES: [f32; 10] = [1024.0, 512.0, 256.0, 128.0, 64.0, 32.0, 16.0, 8.0, 4.0, 2.0];
/// From here on a texture's seams no longer show, and the grid is used wherever it does much better.
const GRID_FINENESS: f32 = 32.0;
/// Below this a crack between two meshes hardly shows, and their border is simplified too.
const JOINED_FINENESS: f32 = 32.0;
/// A form has at most this share of the triangles of the one before.
const MOST_TRIANGLES: f32 = 0.7;
/// A form has at least this share of the mesh's area, or a forest would thin out with distance.
const LEAST_AREA: f32 = 0.55;
/// For three components each of the normal, the colour, the texture coordinates and the motion.
const WEIGHTS: [f32; 12] = [0.25, 0.25, 0.25, 0.5, 0.5, 0.5, 0.5, 0.5, 0.0, 4.0, 4.0, 4.0];
/// The most vertices at one position that are tried for a corner.
const MOST_TWINS: usize = 16;
/// More than the simplifier and this file allocate, for each vertex and for each index.
const VERTEX_BYTES: usize = 768;
const INDEX_BYTES: usize = 64;

/// A mesh's distinct vertices, in the form that the simplifier reads.
#[derive(Default)]
struct Welded {
    /// The number that each has in the mesh.
    sources: Vec<u32>,
    positions: Vec<[f32; 3]>,
    attributes: Vec<[Vec3; 4]>,
    /// For each, the next that has its position, in a ring.
    twins: Vec<u32>,
    /// Protects those on a seam of the texture, and locks those that another mesh meets.
    locks: Vec<u8>,
    indices: Vec<u32>,
    /// Negative if the triangles are clockwise from where their normals point.
    winding: f32,
}

impl Welded {
    fn new(mesh: &MeshData, hints: &[VertexHint]) -> Self {
        let stride = mesh.layout.stride as usize;
        let attributes =
            ["a_position", "a_normal", "a_color", "a_texcoord"].map(|name| mesh.layout.find(name));
        let mut welded = Self::default();
        let mut numbers = FxHashMap::default();
        for source in mesh.elements() {
            let vertex = &mesh.vertices[source as usize * stride..][..stride];
            let number = *numbers.entry(vertex).or_insert_with(|| {
                let [position, normal, color, texcoord] = attributes.map(|attribute| {
                    let value =
                        attribute.map(|each| each.format.point(&vertex[each.offset as usize..]));
                    value.filter(|value| value.is_finite()).unwrap_or_default()
                });
                welded.sources.push(source);
                welded.positions.push((position + 0.0).into());
                let hint = hints.get(source as usize).copied().unwrap_or_default();
                let moved = if hint.motion.is_finite() { hint.motion } else { Vec3::ZERO };
                welded.locks.push(if hint.is_joined { SIMPLIFY_VERTEX_LOCK } else { 0 });
                welded.attributes.push([normal.normalize_or_zero(), color, texcoord, moved]);
                welded.sources.len() as u32 - 1
            });
            welded.indices.push(number);
        }

        // For each position, its first vertex, and whether another has other texture coordinates.
        let mut seams = FxHashMap::default();
        let key = |position: &[f32; 3]| position.map(f32::to_bits);
        for (index, position) in welded.positions.iter().enumerate() {
            let (first, is_seam) = seams.entry(key(position)).or_insert((index, false));
            *is_seam |= welded.attributes[*first][2] != welded.attributes[index][2];
            welded.twins.push(index as u32);
            welded.twins.swap(*first, index);
        }
        for (lock, position) in welded.locks.iter_mut().zip(&welded.positions) {
            *lock |= if seams[&key(position)].1 { SIMPLIFY_VERTEX_PROTECT } else { 0 };
        }
        let agreement = welded.indices.as_chunks::<3>().0.iter().map(|corners| {
            let [a, b, c] = corners.map(|index| Vec3::from(welded.positions[index as usize]));
            (b - a).cross(c - a).normalize_or_zero().dot(welded.attributes[corners[0] as usize][0])
        });
        welded.winding = agreement.sum::<f32>().signum();
        welded
    }

    /// Moves and scales the positions to have a diameter of 1. Gives their greatest extent along an axis then, or
    /// `None` if they have none.
    fn normalize(&mut self) -> Option<f32> {
        let points = || self.positions.iter().map(|&position| Vec3::from(position));
        let low = points().reduce(Vec3::min)?;
        let extent = points().reduce(Vec3::max)? - low;
        let diameter = Some(extent.length()).filter(|length| length.is_normal())?;
        for position in &mut self.positions {
            *position = ((Vec3::from(*position) - low) / diameter).into();
        }
        Some(extent.max_element() / diameter)
    }

    fn vertices(&self) -> VertexData<'_> {
        let positions = self.positions.as_flattened();
        VertexData { positions, count: self.positions.len(), stride: size_of::<[f32; 3]>() }
    }

    fn area(&self, indices: &[u32]) -> f32 {
        let twice = indices.as_chunks::<3>().0.iter().map(|corners| {
            let [a, b, c] = corners.map(|index| Vec3A::from(self.positions[index as usize]));
            f64::from((b - a).cross(c - a).length())
        });
        twice.sum::<f64>() as f32 / 2.0
    }

    /// Gives the triangles that are left, and how far they are off.
    fn collapse(
        &self,
        indices: &[u32],
        target_error: f32,
        least_indices: usize,
    ) -> (Vec<u32>, f32) {
        let attributes = Attributes {
            data: bytemuck::cast_slice(&self.attributes),
            stride: size_of_val(&WEIGHTS),
            weights: &WEIGHTS,
            count: WEIGHTS.len(),
        };
        let options = SIMPLIFY_ERROR_ABSOLUTE | SIMPLIFY_PERMISSIVE;
        let target = SimplifyTarget { target_index_count: least_indices, target_error, options };
        let mut left = vec![0; indices.len()];
        let locks = Some(&self.locks[..]);
        let (count, error) = simplify_with_attributes(
            &mut left,
            indices,
            &self.vertices(),
            &attributes,
            locks,
            &target,
        );
        left.truncate(count);
        (left, error)
    }

    /// `cell` is a share of the greatest extent.
    fn merge_in_grid(&self, cell: f32) -> Vec<u32> {
        let mut left = vec![0; self.indices.len()];
        let (count, _) =
            simplify_sloppy(&mut left, &self.indices, &self.vertices(), Some(&self.locks), 0, cell);
        left.truncate(count);
        left.as_chunks_mut().0.iter_mut().for_each(|corners| self.choose_normals(corners));
        left
    }

    /// The grid knows only positions. Of the vertices at each corner, this takes the one that faces as the
    /// triangle does.
    fn choose_normals(&self, corners: &mut [u32; 3]) {
        let [a, b, c] = corners.map(|index| Vec3::from(self.positions[index as usize]));
        let facing = (b - a).cross(c - a) * self.winding;
        let fit = |index: &u32| self.attributes[*index as usize][0].dot(facing);
        for corner in corners {
            let twins =
                std::iter::successors(Some(*corner), |&index| Some(self.twins[index as usize]));
            *corner =
                twins.take(MOST_TWINS).max_by(|a, b| fit(a).total_cmp(&fit(b))).unwrap_or(*corner);
        }
    }

    fn add_forms(&mut self, extent: f32, tolerance: f32, detail: &mut Detail) -> Result<()> {
        let least_area = LEAST_AREA * self.area(&self.indices);
        // Each collapse goes on from the one before, which is much quicker, so their errors add up.
        let mut collapsed = self.indices.clone();
        let mut error = 0.0;
        let mut last_count = self.indices.len();
        for fineness in FINENESSES {
            let size = fineness * tolerance;
            if size <= detail.least_size {
                break;
            }
            if fineness < JOINED_FINENESS {
                self.locks.iter_mut().for_each(|lock| *lock &= !SIMPLIFY_VERTEX_LOCK);
            }
            let covers = |indices: &[u32]| !indices.is_empty() && self.area(indices) >= least_area;
            let most = (last_count as f32 * MOST_TRIANGLES) as usize;
            // With no floor, the last steps would go from too many triangles straight to none.
            let floor = if fineness < GRID_FINENESS { collapsed.len() / 12 * 3 } else { 0 };
            let (mut form, added) =
                self.collapse(&collapsed, (1.0 / fineness - error).max(0.0), floor);
            let is_whole = covers(&form);
            if is_whole && form.len() <= most {
                collapsed.clone_from(&form);
                error += added;
            }
            if !is_whole || fineness <= GRID_FINENESS {
                // A vertex moves by about half of a cell.
                let merged = self.merge_in_grid((2.0 / fineness / extent).min(0.5));
                if covers(&merged) && (!is_whole || merged.len() < form.len() / 2) {
                    form = merged;
                } else if !is_whole {
                    continue;
                }
            }
            if form.len() <= most {
                last_count = form.len();
                form.iter_mut().for_each(|index| *index = self.sources[*index as usize]);
                detail.add(size, &form)?;
            }
        }
        Ok(())
    }
}

/// The mesh is a checked list of triangles. Its forms are off by about `tolerance` pixels where they are drawn.
/// `hints` is empty, or has one for each vertex.
pub fn simplify(
    mesh: &MeshData,
    hints: &[VertexHint],
    tolerance: f32,
    least_size: f32,
) -> Result<Detail> {
    let mut detail = Detail { least_size, ..Detail::default() };
    detail.check(mesh)?;
    let indices = mesh.element_count();
    ensure!(
        indices / 3 <= MAX_TRIANGLES,
        Limit,
        "it has {} triangles to simplify, over the limit of {MAX_TRIANGLES}",
        indices / 3
    );
    let vertices = mesh.vertex_count().min(indices) as usize;
    let bytes =
        vertices.saturating_mul(VERTEX_BYTES).saturating_add(indices as usize * INDEX_BYTES);
    drop(Room::for_bytes(bytes)?);
    catch_decoder_panic(|| {
        let mut welded = Welded::new(mesh, hints);
        match welded.normalize() {
            Some(extent) => welded.add_forms(extent, tolerance, &mut detail),
            None => Ok(()),
        }
    })?;
    Ok(detail)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resources::{AttributeFormat, IndexFormat};

    fn mesh_of(corners: &[Vec3]) -> MeshData {
        MeshData::of(&[("a_position", AttributeFormat::Float3)], corners, &[]).unwrap()
    }

    #[test]
    fn a_crown_of_loose_leaves_gets_few_triangles_and_keeps_its_area() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut point = || Vec3::new(random.f32(), random.f32(), random.f32());
        let leaves = (0..6000).flat_map(|_| {
            let place = point();
            [(); 3].map(|()| place + 0.04 * point())
        });
        let corners: Vec<Vec3> = leaves.collect();
        let area = |corners: &[Vec3]| -> f32 {
            corners.as_chunks().0.iter().map(|&[a, b, c]| (b - a).cross(c - a).length()).sum()
        };
        let detail = simplify(&mesh_of(&corners), &[], 1.0, 0.0).unwrap();
        let count = detail.forms.last().unwrap().index_count as usize;
        let last = IndexFormat::U32.read(&detail.indices[detail.indices.len() - 4 * count..]);
        let last: Vec<Vec3> = last.map(|index| corners[index as usize]).collect();
        assert!(count < corners.len() / 20, "{:?}", detail.forms);
        assert!(area(&last) > area(&corners) / 2.0);
    }

    #[test]
    fn any_triangles_give_valid_forms() {
        let mut random = fastrand::Rng::with_seed(4);
        let odd = [0.0, -0.0, 1.0, 1e-30, 1e18, f32::MAX, f32::MIN, f32::NAN, f32::INFINITY];
        for round in 0..200 {
            let mut number = || match random.usize(..4) {
                0 => odd[random.usize(..=round % odd.len())],
                _ => random.u8(..5).into(),
            };
            let corners: Vec<Vec3> =
                (0..3 * round).map(|_| Vec3::new(number(), number(), number())).collect();
            let mesh = mesh_of(&corners);
            simplify(&mesh, &[], 1.0, 0.0).unwrap().check(&mesh).unwrap();
        }
    }
}
