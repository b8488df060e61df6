//! Positions and directions as they are drawn, and moving straight on, on a plane and on a sphere.
//!
//! A position or a direction is always in the rigid space of some cell. On a plane, those spaces only differ by a shift.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::{Cell, Place, Space};
use crate::error::{Result, ensure, error};

/// The horizontal part of a direction, normalised. Fails if there is none.
fn forward(direction: DVec3, up: DVec3) -> Result<DVec3> {
    let along = direction.normalize_or_zero().reject_from_normalized(up);
    ensure!(
        along.length() > 1e-9,
        InvalidValue,
        "direction is {direction}, which goes no way along the ground"
    );
    Ok(along.normalize())
}

impl Space {
    /// The axes of a cell's space, in those of the whole world.
    pub fn axes(&self, cell: Cell) -> DMat3 {
        self.sphere().map_or(DMat3::IDENTITY, |sphere| sphere.frame(cell).matrix3)
    }

    /// Takes directions from one cell's space to another's.
    pub fn rotation(&self, from: Cell, to: Cell) -> DMat3 {
        self.axes(to).transpose() * self.axes(from)
    }

    /// Where a place is in the space of an observer's cell. Both are rebased.
    pub fn position_for(&self, observer: Place, place: Place) -> DVec3 {
        match self.sphere() {
            Some(sphere) => {
                sphere.frame(observer.cell).inverse().transform_point3(sphere.position(place))
            }
            None => self.offset(observer, place) + DVec3::from(observer.local),
        }
    }

    /// The rebased place at a position in a cell's space.
    pub fn place_at(&self, cell: Cell, position: DVec3) -> Result<Place> {
        let Some(sphere) = self.sphere() else {
            return Ok(self.rebase(Place { cell, local: position.into() })?.0);
        };
        ensure!(position.length().is_finite(), InvalidValue, "the position is {position}");
        Ok(sphere.place_at(sphere.frame(cell).transform_point3(position)))
    }

    /// Goes straight on at one height. `direction` is in the space of the place's cell, before and after.
    pub fn travel(&self, given: Place, direction: DVec3, distance: f64) -> Result<(Place, DVec3)> {
        ensure!(distance.is_finite(), InvalidValue, "distance is {distance}");
        let (place, _) = self.rebase(given)?;
        let Some(sphere) = self.sphere() else {
            let way = forward(direction, DVec3::Y)? * distance;
            return Ok((self.place_at(place.cell, DVec3::from(place.local) + way)?, direction));
        };
        let up = sphere.point_of(place).up;
        let direction = self.axes(given.cell) * direction;
        let angle = distance % (std::f64::consts::TAU * sphere.radius()) / sphere.radius();
        let rotation = DQuat::from_axis_angle(up.cross(forward(direction, up)?), angle);
        let end = sphere.place_toward(rotation * up, place.local[1]);
        Ok((end, self.axes(end.cell).transpose() * (rotation * direction)))
    }

    /// Stands something upright at a place, in an observer's space, with its -Z along `direction`. That is in the
    /// space of the place's cell. Without one, X is along the columns.
    pub fn pose(
        &self,
        observer: Place,
        given: Place,
        direction: Option<DVec3>,
    ) -> Result<DAffine3> {
        let (place, _) = self.rebase(given)?;
        let mut axes =
            self.sphere().map_or(DMat3::IDENTITY, |sphere| sphere.point_of(place).axes());
        if let Some(direction) = direction {
            let back = -forward(self.axes(given.cell) * direction, axes.y_axis)?;
            axes = DMat3::from_cols(axes.y_axis.cross(back), axes.y_axis, back);
        }
        let axes = self.axes(observer.cell).transpose() * axes;
        Ok(DAffine3::from_mat3_translation(axes, self.position_for(observer, place)))
    }

    /// The sphere, or an error if the world is flat.
    pub fn round(&self) -> Result<super::Sphere> {
        self.sphere().ok_or_else(|| error!(InvalidValue, "it is flat, since its sphere_cells is 0"))
    }

    /// The latitude, the longitude and the heading, in degrees. Without a direction, the heading is 0.
    pub fn geographic(&self, given: Place, direction: Option<DVec3>) -> Result<[f64; 3]> {
        let point = self.round()?.point_of(self.rebase(given)?.0);
        let [east, north] = point.compass();
        let heading = match direction {
            Some(direction) => {
                let forward = forward(self.axes(given.cell) * direction, point.up)?;
                forward.dot(east).atan2(forward.dot(north))
            }
            None => 0.0,
        };
        let DVec3 { x, y, z } = point.up;
        Ok([y.atan2(x.hypot(z)), x.atan2(z), heading].map(f64::to_degrees))
    }

    /// The inverse of [`Space::geographic`]. At a pole, north is as it is on the way there along the longitude.
    pub fn at_geographic(&self, angles: [f64; 3], height: f64) -> Result<(Place, DVec3)> {
        let sphere = self.round()?;
        let [latitude, longitude, heading] = angles;
        ensure!(
            latitude.abs() <= 90.0,
            OutOfRange,
            "latitude is {latitude}, but must be from -90 to 90"
        );
        ensure!(
            DVec3::new(longitude, heading, height).is_finite(),
            InvalidValue,
            "longitude is {longitude}, heading {heading} and height {height}"
        );
        let [latitude, longitude, heading] = angles.map(|angle| (angle % 360.0).to_radians());
        // This takes Z to up, and Y to the heading.
        let rotation = DMat3::from_rotation_y(longitude)
            * DMat3::from_rotation_x(-latitude)
            * DMat3::from_rotation_z(-heading);
        let place = sphere.place_toward(rotation.z_axis, height);
        Ok((place, self.axes(place.cell).transpose() * rotation.y_axis))
    }
}
