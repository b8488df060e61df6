//! The triangles of a model's rest pose, in a bounding volume hierarchy for rays.

use std::sync::Arc;

use glam::Vec3;

use super::Models;
use crate::{error::Result, fallible::try_with_capacity, handle::Handle, rays::Triangles};

impl Models {
    /// The first call builds the hierarchy, and the model keeps it. The model must be loaded.
    pub fn triangles_of(&self, model: Handle) -> Result<Arc<Triangles>> {
        let model = self.all.get(model)?;
        if let Some(triangles) = model.rest_triangles.get() {
            return Ok(triangles.clone());
        }
        let count = model.triangle_count(None)?;
        let mut corners = try_with_capacity(count)?;
        let mut one_sided = try_with_capacity(count)?;
        model.visit_sided_triangles(None, |triangle, is_one_sided| {
            corners.push(triangle.map(Vec3::from));
            one_sided.push(is_one_sided);
        })?;
        let triangles = Arc::new(Triangles::new(corners)?.with_one_sided(one_sided));
        Ok(model.rest_triangles.get_or_init(|| triangles).clone())
    }
}
