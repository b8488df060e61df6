//! Quarter turns of a grid, for where the faces of a cube meet.

use serde::{Deserialize, Serialize};

/// Takes what is said along one grid's axes to another's. One quarter takes north to east, and east to south.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Turn(u8);

impl Turn {
    pub const NONE: Self = Self(0);
    pub const ALL: [Self; 4] = [Self(0), Self(1), Self(2), Self(3)];

    /// A snapshot may hold any number.
    fn quarters(self) -> u8 {
        self.0 % 4
    }

    pub fn then(self, next: Self) -> Self {
        Self((self.quarters() + next.quarters()) % 4)
    }

    pub fn reversed(self) -> Self {
        Self((4 - self.quarters()) % 4)
    }

    /// Turns a step of columns and rows.
    pub fn step(self, step: [i64; 2]) -> [i64; 2] {
        self.place(step, [1; 2])
    }

    /// Turns one of the eight sides, which count clockwise from north.
    pub fn side(self, side: usize) -> usize {
        (side + 2 * usize::from(self.quarters())) % 8
    }

    /// The side by which the neighbour on `side` sees this grid.
    pub fn way_back(self, side: usize) -> usize {
        (self.side(side) + 4) % 8
    }

    pub fn size<T>(self, [width, height]: [T; 2]) -> [T; 2] {
        if self.quarters().is_multiple_of(2) { [width, height] } else { [height, width] }
    }

    /// Where a column and a row of a grid of `size` go when all that grid is turned.
    pub fn place(self, [x, y]: [i64; 2], [width, height]: [i64; 2]) -> [i64; 2] {
        match self.quarters() {
            0 => [x, y],
            1 => [height - 1 - y, x],
            2 => [width - 1 - x, height - 1 - y],
            _ => [y, width - 1 - x],
        }
    }
}
