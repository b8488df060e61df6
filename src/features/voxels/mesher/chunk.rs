//! How voxels lie in a chunk, and chunks beside each other.

pub const SIDE: usize = 32;

/// The kind of each voxel, at `x + SIDE * (z + SIDE * y)`. Y is up, and kind 0 is air.
pub type Chunk = [u8; SIDE * SIDE * SIDE];

/// A chunk and its neighbours, at `(dx + 1) + 3 * ((dz + 1) + 3 * (dy + 1))`. A missing one is air.
pub type Around<'a> = [Option<&'a Chunk>; 27];

/// The chunk itself, in [`Around`].
pub(super) const OWN: usize = 13;

/// The neighbours, as indices in [`Around`], whose meshes an edit of this box can change.
/// Both ends are X, Y and Z, and `high` is exclusive.
pub fn affected_neighbors(low: [u32; 3], high: [u32; 3]) -> impl Iterator<Item = usize> {
    let reaches = move |(axis, step): (usize, usize)| {
        low[axis] < high[axis] && [low[axis] == 0, true, high[axis] >= SIDE as u32][step]
    };
    (0..27).filter(move |&at| {
        at != OWN && [at % 3, at / 9, at / 3 % 3].into_iter().enumerate().all(reaches)
    })
}
