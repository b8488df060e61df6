//! The height of the sand at the vertices of its mesh. This is `tile.vert` on the CPU, and must change with it.

use std::f64::consts::TAU;

use glam::DVec2;

use super::{Map, grid::Tile};

/// The patterns in the shaders repeat after this many tiles, which keeps their numbers small.
const PATTERN_PERIOD: u32 = 256;

impl Map {
    /// Where the map's first tile lies in the pattern, and after how many tiles the pattern repeats.
    pub(super) fn pattern(&self) -> ([u32; 2], [u32; 2]) {
        let origin = [self.origin.0, self.origin.1];
        let period = if self.repeats { self.grid.size().into() } else { [PATTERN_PERIOD; 2] };
        (origin.map(|at| at.rem_euclid(PATTERN_PERIOD as i32) as u32), period)
    }

    /// `at` is a point of the tile of sand at `position`, from 0 to 1.
    pub(super) fn sand_height(&self, position: [u32; 2], tile: Tile, at: DVec2) -> f64 {
        let vector = |pair: [u32; 2]| DVec2::from(pair.map(f64::from));
        let (origin, period) = self.pattern();
        let here = dunes(vector(origin) + vector(position) + at, vector(period));
        let fade = shore(at, tile.connected | tile.walls);
        f64::from(self.style.dune_height) * (0.1 + 0.9 * here) * fade
    }
}

/// From 0 to 1, with no seam where the pattern repeats.
fn dunes(at: DVec2, period: DVec2) -> f64 {
    let at = (at / period).fract();
    let wave = |x: f64, y: f64| TAU * at.dot((DVec2::new(x, y) * period / 256.0 + 0.5).floor());
    let bend = wave(-19.0, 41.0).sin() + 0.5 * wave(53.0, 67.0).sin();
    let phase = wave(79.0, 37.0) + bend;
    let ridge = 0.5 + 0.5 * (phase + 0.6 * phase.sin()).sin();
    ridge * (0.75 + 0.25 * wave(23.0, -31.0).sin())
}

/// Falls to 0 toward the neighbours that are not `present`.
fn shore(at: DVec2, present: u8) -> f64 {
    let has = |bit: u8| f64::from(present & bit != 0);
    let away = at.min(1.0 - at);
    let (along_x, along_z, corner) = match (at.x > 0.5, at.y > 0.5) {
        (true, true) => (4, 16, 8),
        (false, true) => (64, 16, 32),
        (true, false) => (4, 1, 2),
        (false, false) => (64, 1, 128),
    };
    let to_edge = (away.x + has(along_x)).min(away.y + has(along_z));
    let part = (to_edge.min(away.length() + has(corner)) / 0.5).min(1.0);
    part * part * (3.0 - 2.0 * part)
}
