//! Rectangles of pixels.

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

/// The result has no pixels if the two do not overlap.
pub fn intersect(a: Rect, b: Rect) -> Rect {
    let axis = |a: i32, a_length: u32, b: i32, b_length: u32| {
        let end = (i64::from(a) + i64::from(a_length)).min(i64::from(b) + i64::from(b_length));
        (a.max(b), (end - i64::from(a.max(b))).max(0) as u32)
    };
    let (x, width) = axis(a.x, a.width, b.x, b.width);
    let (y, height) = axis(a.y, a.height, b.y, b.height);
    Rect { x, y, width, height }
}

pub fn has_pixels(area: Rect) -> bool {
    area.width > 0 && area.height > 0
}

/// The bounding rectangle of two rectangles that lie inside a picture.
pub fn union(a: Rect, b: Rect) -> Rect {
    if !has_pixels(a) || !has_pixels(b) {
        return if has_pixels(a) { a } else { b };
    }
    let x = a.x.min(b.x);
    let y = a.y.min(b.y);
    let width = ((a.x - x) as u32 + a.width).max((b.x - x) as u32 + b.width);
    let height = ((a.y - y) as u32 + a.height).max((b.y - y) as u32 + b.height);
    Rect { x, y, width, height }
}
