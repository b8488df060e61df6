//! Rectangles of pixels or of tiles.

use serde::{Deserialize, Serialize};

use crate::{
    abi::Rect,
    error::{Result, ensure},
};

/// `abi` imports nothing, so a snapshot holds a rectangle through this.
impl Serialize for Rect {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        (self.x, self.y, self.width, self.height).serialize(to)
    }
}

impl<'de> Deserialize<'de> for Rect {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Deserialize::deserialize(from).map(|(x, y, width, height)| Self { x, y, width, height })
    }
}

pub fn whole((width, height): (u32, u32)) -> Rect {
    Rect { x: 0, y: 0, width, height }
}

/// Checks that `area` lies inside something of `size`.
pub fn check_area(area: Rect, size: (u32, u32)) -> Result<()> {
    let Rect { x, y, width, height } = area;
    let fits = |start: i32, length: u32, room: u32| {
        start >= 0 && i64::from(start) + i64::from(length) <= room.into()
    };
    ensure!(
        fits(x, width, size.0) && fits(y, height, size.1),
        OutOfRange,
        "the area of {width}x{height} at {x}, {y} reaches outside {}x{}",
        size.0,
        size.1
    );
    Ok(())
}
