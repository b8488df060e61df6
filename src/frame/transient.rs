//! Meshes that last for one frame. Their bytes travel with the recording.

use serde::{Deserialize, Serialize};

use super::Recording;
use crate::{
    abi,
    bytes::Bytes,
    error::{Result, ensure},
    fallible::{try_push, try_with_capacity},
    handle::{Handle, Kind, MAX_INDICES},
    resources::{
        BufferId, BufferUsage, Capabilities, Device, Drawable, Elements, Geometry, IndexFormat,
        Store, check_stride, narrow,
    },
};

/// What a transient mesh is, beside its bytes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TransientShape {
    /// The mesh whose layout and topology it has.
    pub like: Handle,
    pub stride: u32,
    pub index_format: IndexFormat,
}

#[derive(Clone, Copy, Debug)]
pub struct Transient {
    pub shape: TransientShape,
    /// The start and the length of the mesh's vertices, and then of its indices, in the recording's bytes.
    spans: [(u32, u32); 2],
}

/// The buffers that a recording's vertices and indices are in, and where in them.
pub type Placement = [Option<(BufferId, u32)>; 2];

const MAX_BYTES: usize = 1 << 30;

impl Recording {
    /// After a failure nothing has changed.
    pub(super) fn add_transient(
        &mut self,
        mut shape: TransientShape,
        vertices: &[u8],
        indices: &[u8],
    ) -> Result<Handle> {
        let TransientShape { like, stride, index_format } = shape;
        like.expect(&[Kind::Mesh])?;
        check_stride(stride)?;
        let index = self.transients.len();
        let [all_vertices, all_indices] = &mut self.transient_bytes;
        let has_room = (all_vertices.len() + vertices.len()).max(all_indices.len() + indices.len())
            <= MAX_BYTES;
        ensure!(
            has_room && index < MAX_INDICES,
            Limit,
            "the recorder has no room for more transient meshes; submit or reset it"
        );
        index_format.check_buffers(indices, vertices, stride)?;
        all_vertices.try_reserve(vertices.len())?;
        all_indices.try_reserve(indices.len() + 2)?;
        self.transients.try_reserve(1)?;

        let first_vertex = all_vertices.len();
        let first_index = all_indices.len();
        all_vertices.extend_from_slice(vertices);
        // Every device can draw 16-bit indices.
        if index_format == IndexFormat::U32 && index_format.greatest(indices) <= u16::MAX.into() {
            all_indices.extend(narrow(index_format.read(indices)));
            shape.index_format = IndexFormat::U16;
        } else {
            all_indices.extend_from_slice(indices);
        }
        let spans = [
            (first_vertex as u32, vertices.len() as u32),
            (first_index as u32, (all_indices.len() - first_index) as u32),
        ];
        all_indices.resize(all_indices.len().next_multiple_of(4), 0);
        self.transients.push(Transient { shape, spans });
        Ok(Handle::with_serial(Kind::Transient, self.serial, index))
    }

    pub(super) fn transient(&self, handle: Handle) -> Result<&Transient> {
        let is_own = handle == Handle::with_serial(Kind::Transient, self.serial, handle.index());
        ensure!(
            is_own && handle.index() < self.transients.len(),
            StaleHandle,
            "{handle} is of an earlier frame or of another recorder"
        );
        Ok(&self.transients[handle.index()])
    }

    /// The visual itself, or for a transient mesh the mesh whose layout it has.
    pub(super) fn persistent_visual(&self, visual: Handle) -> Result<Handle> {
        match visual.kind() {
            Some(Kind::Transient) => self.transient(visual).map(|transient| transient.shape.like),
            _ => Ok(visual),
        }
    }

    /// The vertices and the indices of the transient mesh with this index.
    pub(super) fn transient_data(&self, index: usize) -> [&[u8]; 2] {
        [0, 1].map(|part| {
            let (start, length) = self.transients[index].spans[part];
            match self.shared_transients.get(index) {
                Some(shared) => &shared[part][..length as usize],
                None => &self.transient_bytes[part][start as usize..][..length as usize],
            }
        })
    }

    /// Copies a mesh's vertices and indices for [`Recording::add_shared_transient`], each padded to whole
    /// words.
    pub(super) fn copy_of_transient(&self, index: usize) -> Result<[Bytes; 2]> {
        let [vertices, indices] = self.transient_data(index).map(|bytes| -> Result<Bytes> {
            let mut copy = try_with_capacity(bytes.len().next_multiple_of(4))?;
            copy.extend_from_slice(bytes);
            copy.resize(bytes.len().next_multiple_of(4), 0);
            Ok(copy.into())
        });
        Ok([vertices?, indices?])
    }

    /// Adds a mesh whose bytes are shared. All other transient meshes of the recording must be shared too.
    pub(super) fn add_shared_transient(
        &mut self,
        mut transient: Transient,
        bytes: [Bytes; 2],
    ) -> Result<Handle> {
        for (part, span) in transient.spans.iter_mut().enumerate() {
            let last = self.transients.last().map_or((0, 0), |last| last.spans[part]);
            span.0 = last.0 + last.1.next_multiple_of(4);
        }
        try_push(&mut self.shared_transients, bytes)?;
        try_push(&mut self.transients, transient)?;
        Ok(Handle::with_serial(Kind::Transient, self.serial, self.transients.len() - 1))
    }

    /// All the recording's transient vertices (`part` 0) or indices (`part` 1).
    fn transient_slices(&self, part: usize) -> impl Iterator<Item = &[u8]> + Clone {
        let shared = self.shared_transients.iter().map(move |shared| &shared[part][..]);
        shared.chain([&self.transient_bytes[part][..]])
    }

    pub(super) fn drawable<'a>(
        &'a self,
        mesh: Handle,
        like: &'a Geometry,
        placement: Placement,
        device: &Capabilities,
    ) -> Result<Drawable<'a>> {
        let transient = self.transient(mesh)?;
        let like = like.drawable();
        let TransientShape { stride, index_format, .. } = transient.shape;
        let expected = like.layout.stride;
        ensure!(
            stride == expected,
            InvalidValue,
            "vertex_stride is {stride}, but the mesh that it is like has {expected}"
        );
        let [vertices, indices] = self.transient_data(mesh.index());
        ensure!(
            index_format == IndexFormat::U16 || device.has(abi::FEATURE_WIDE_INDICES),
            Unsupported,
            "it has indices over 65535, but this device lacks KAKAN_FEATURE_WIDE_INDICES"
        );
        let vertex_count = vertices.len() as u32 / stride;
        let index_count = indices.len() as u32 / index_format.bytes();
        let count = like.topology.check_mesh(vertex_count, index_count)?;
        let indexed = placement[1].filter(|_| index_count > 0);
        let elements = placement[0].filter(|_| count > 0).map(|(buffer, base)| Elements {
            vertices: buffer,
            vertex_offset: base + transient.spans[0].0,
            base_vertex: 0,
            indices: indexed.map(|(buffer, _)| (buffer, index_format)),
            first_index: indexed
                .map_or(0, |(_, base)| (base + transient.spans[1].0) / index_format.bytes()),
            count,
            is_whole: false,
        });
        Ok(Drawable { elements, vertex_count, indices, ..like })
    }
}

/// Puts the transient meshes of all the recordings on the device, and gives the two buffers.
pub fn upload(
    recordings: &[Recording],
    store: &mut Store,
    device: &mut dyn Device,
) -> Result<[Option<BufferId>; 2]> {
    let mut fill = |part: usize, usage: BufferUsage| {
        let slices = recordings.iter().flat_map(move |each| each.transient_slices(part));
        store.transients[part].fill(device, usage, slices)
    };
    Ok([fill(0, BufferUsage::Vertices)?, fill(1, BufferUsage::Indices)?])
}

/// The placement of a recording whose meshes start `starts` bytes into the two buffers.
pub fn placement(buffers: [Option<BufferId>; 2], starts: [u32; 2]) -> Placement {
    [0, 1].map(|part| Some((buffers[part]?, starts[part])))
}

/// Works out where each recording's meshes start in the two buffers. A frame with shared meshes has only one
/// recording.
pub fn find_starts(recordings: &[Recording], starts: &mut Vec<[u32; 2]>) {
    let mut next = [0_u32; 2];
    starts.clear();
    for recording in recordings {
        starts.push(next);
        next = [0, 1]
            .map(|part| next[part].saturating_add(recording.transient_bytes[part].len() as u32));
    }
}
