//! A rectangle of merged faces, and its triangles.

use super::solids::PLANES;

/// Greedy quads meet in T-junctions, through which the background can sparkle. To close them, each
/// grows by this much of a voxel on every side, within its plane.
pub(super) const GROWTH: f32 = 1.0 / 512.0;
/// What each level of occlusion takes from the color, in 255ths.
pub(super) const SHADE: u16 = 51;

/// A quad's U and V axes are Z and Y if it faces along X; X and Z along Y; and X and Y along Z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quad {
    /// The X, Y and Z of the lowest voxel whose face it covers.
    pub voxel: [u8; 3],
    /// In voxels, along U and V.
    pub size: [u8; 2],
    /// 0 to 5, for -X, +X, -Y, +Y, -Z and +Z.
    pub face: u8,
    pub kind: u8,
    /// Two bits for each corner, in the order of `u + 2 * v` from the lowest bits. 0 is not occluded.
    pub occlusion: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Vertex {
    /// In voxels, from the chunk's lowest corner.
    pub position: [f32; 3],
    /// Signed and normalized, with a W of 0.
    pub normal: [i8; 4],
    /// RGB is darkened by the occlusion.
    pub color: [u8; 4],
}

/// Replaces `vertices` and `indices` with four and six for each quad, counter-clockwise from outside.
pub fn triangulate(
    quads: &[Quad],
    palette: &[[u8; 4]; 256],
    vertices: &mut Vec<Vertex>,
    indices: &mut Vec<u32>,
) {
    vertices.clear();
    indices.clear();
    vertices.reserve(4 * quads.len());
    indices.reserve(6 * quads.len());
    for quad in quads {
        let axis = usize::from(quad.face / 2);
        let is_positive = quad.face % 2 == 1;
        let mut start = quad.voxel.map(f32::from);
        let mut normal = [0; 4];
        start[axis] += f32::from(is_positive);
        normal[axis] = if is_positive { 127 } else { -127 };
        // U cross V is -X, -Y or +Z.
        let corners = if is_positive == (axis == 2) { [0, 1, 3, 2] } else { [0, 2, 3, 1] };
        let level = |corner: usize| u16::from(quad.occlusion >> (2 * corner)) & 3;
        // The diagonal joins the lighter pair, so a shadow has one shape whichever way it is turned.
        let is_flipped = level(0) + level(3) > level(1) + level(2);
        let order = if is_flipped { [1, 2, 3, 1, 3, 0] } else { [0, 1, 2, 0, 2, 3] };
        indices.extend(order.map(|at| vertices.len() as u32 + at));
        vertices.extend(corners.map(|corner| {
            let mut position = start;
            let mut color = palette[usize::from(quad.kind)];
            for (side, along) in PLANES[axis].into_iter().enumerate() {
                let is_far = (corner >> side) & 1 == 1;
                position[along] +=
                    if is_far { f32::from(quad.size[side]) + GROWTH } else { -GROWTH };
            }
            for channel in &mut color[..3] {
                *channel =
                    ((u16::from(*channel) * (255 - SHADE * level(corner)) + 127) / 255) as u8;
            }
            Vertex { position, normal, color }
        }));
    }
}
