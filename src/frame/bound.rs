//! A draw that has been resolved, and the shortcuts by which it becomes the next.

use std::sync::Arc;

use super::{
    Draw, Plan, Recording, State, Value,
    bind::Request,
    bindings::{MAX_LISTED, RowMask, places},
    plan::MAX_UNIFORM_WORDS,
    samplers::{Sampled, SamplerSources},
};
use crate::{
    handle::Handle,
    os::prefetch::prefetch_ahead,
    resources::{Device, DrawRange, Elements, Geometry, Inputs, Store, Topology, VertexLayout},
};

/// In place of a uniform's index: the place has all of a uniform block.
pub const WHOLE_BLOCK: u32 = u32::MAX;

/// A draw with no instances yet, and what it takes to turn it into that of a request which is much the same.
pub struct Bound {
    pub draw: Draw,
    /// In vec4.
    pub instance_size: u32,
    /// The row that the draw has the values of, and the places in it that the draw depends on.
    pub row: u32,
    pub read: RowMask,
    /// For each of those places that has a uniform, its index in `inputs`, or [`WHOLE_BLOCK`].
    pub uniform_indices: [u32; MAX_LISTED],
    /// What the draw's elements are of, if that has a handle.
    pub mesh: Option<(Handle, DrawRange)>,
    pub inputs: Arc<Inputs>,
    pub sampled: Sampled,
    pub layout: Arc<VertexLayout>,
    pub topology: Topology,
    pub has_base_vertex: bool,
    pub alignment: usize,
    pub max_index: u32,
}

impl Bound {
    /// The elements of a mesh that needs nothing else bound than the draw has, with this row.
    #[inline(always)]
    pub fn elements_beside<'a>(
        &self,
        mesh: &'a Geometry,
        recording: &Recording,
        state: State,
    ) -> Option<&'a Elements> {
        let elements = mesh.elements_like(&self.layout, self.topology)?;
        // A mesh that shares its buffers is far below any limit for an index.
        let fits = self.has_base_vertex
            && !elements.is_whole
            && elements.has_buffers_of(&self.draw.elements)
            && recording.differing(recording.settings(state), [self.row, state.row], self.read)
                == 0;
        fits.then_some(elements)
    }

    #[inline(always)]
    pub fn set_elements(&mut self, elements: Elements) {
        self.draw.elements = if self.has_base_vertex {
            elements
        } else {
            elements.bound_at_base(self.layout.stride)
        };
    }

    /// Gives the draw a copy of its uniform block, with the row's values at the places that have changed.
    fn change_uniforms(
        &mut self,
        request: &Request<'_>,
        changed: RowMask,
        plan: &mut Plan,
    ) -> Option<()> {
        let words = self.inputs.block_words;
        let start = plan.uniforms.len().next_multiple_of(self.alignment);
        plan.uniforms
            .try_reserve(self.alignment + words)
            .ok()
            .filter(|()| start < MAX_UNIFORM_WORDS)?;
        prefetch_ahead(plan.uniforms.as_ptr_range().end);
        plan.uniforms.resize(start, 0);
        plan.uniforms.extend_from_within(self.draw.uniforms..self.draw.uniforms + words);
        for place in places(changed) {
            if let Value::Uniform(_, words) = request.recording.value_at(request.state, place) {
                let to = &mut plan.uniforms[start..];
                match self.inputs.uniforms.get(self.uniform_indices[place] as usize) {
                    Some((slot, _)) => slot.write(words, to),
                    None => request.write_blocks(&self.inputs, to).ok()?,
                }
            }
        }
        self.draw.uniforms = start;
        Some(())
    }
}

impl Request<'_> {
    /// A shortcut past [`Request::bind`], for a request that differs from that of `bound` only in its row, its
    /// geometry and its excerpt. It sets only what has changed. `None` leaves `bound` broken, and any cause
    /// for `bind` to find.
    #[inline(always)]
    pub fn rebind(
        &self,
        bound: &mut Bound,
        store: &mut Store,
        device: &mut dyn Device,
        plan: &mut Plan,
    ) -> Option<()> {
        if bound.mesh.is_none() || bound.mesh != self.lasting_mesh() {
            let geometry = self.drawable(&store.meshes, device).ok()?;
            let is_alike = geometry.topology == bound.topology
                && *geometry.layout == bound.layout
                && geometry.vertex_count <= bound.max_index;
            let elements = geometry.excerpt(self.excerpt).ok()?.filter(|_| is_alike)?;
            bound.set_elements(elements);
            bound.mesh = self.lasting_mesh();
        }
        let changed =
            self.recording.differing(self.settings, [bound.row, self.state.row], bound.read);
        bound.row = self.state.row;
        if changed & self.settings.texture_places != 0 {
            bound.inputs.storage.is_empty().then_some(())?;
            let first = plan.textures.len();
            let mut sources = SamplerSources {
                textures: &mut store.textures,
                surfaces: &store.surfaces,
                to_premultiply: &mut store.to_premultiply,
                warnings: &mut store.warnings,
            };
            let sampled = self.add_textures(&bound.inputs, &mut sources, device, plan).ok()?;
            (sampled? == bound.sampled).then_some(())?;
            bound.draw.textures = first..plan.textures.len();
        }
        match changed & !self.settings.texture_places {
            0 => Some(()),
            uniforms => bound.change_uniforms(self, uniforms, plan),
        }
    }
}
