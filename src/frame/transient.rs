//! Meshes that last for one frame. Their bytes travel with the recording.

use serde::{Deserialize, Serialize};

use super::Recording;
use crate::{
    abi,
    error::{Result, ensure},
    handle::{Handle, Kind},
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
    /// The start and the length of its vertices, and then of its indices, in `transient_bytes`.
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
        let (index, [all_vertices, all_indices]) =
            (self.transients.len(), &mut self.transient_bytes);
        let has_room = (all_vertices.len() + vertices.len()).max(all_indices.len() + indices.len())
            <= MAX_BYTES;
        ensure!(
            has_room && index < crate::handle::MAX_INDICES,
            Limit,
            "the recorder has no room for more transient meshes; submit or reset it"
        );
        index_format.check_with(indices, vertices, stride)?;
        all_vertices.try_reserve(vertices.len())?;
        all_indices.try_reserve(indices.len() + 2)?;
        self.transients.try_reserve(1)?;

        let (first_vertex, first_index) = (all_vertices.len(), all_indices.len());
        all_vertices.extend_from_slice(vertices);
        // Every device can draw the narrow ones.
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

    /// The visual, or for a transient mesh the one that it is like.
    pub(super) fn lasting(&self, visual: Handle) -> Result<Handle> {
        match visual.kind() {
            Some(Kind::Transient) => self.transient(visual).map(|transient| transient.shape.like),
            _ => Ok(visual),
        }
    }

    /// Its vertices and its indices.
    pub(super) fn bytes_of(&self, transient: &Transient) -> [&[u8]; 2] {
        [0, 1].map(|part| {
            let (start, length) = transient.spans[part];
            &self.transient_bytes[part][start as usize..][..length as usize]
        })
    }

    pub(super) fn drawable<'a>(
        &'a self,
        transient: &Transient,
        like: &'a Geometry,
        placement: Placement,
        device: &Capabilities,
    ) -> Result<Drawable<'a>> {
        let (like, TransientShape { stride, index_format, .. }) =
            (like.drawable(), transient.shape);
        let expected = like.layout.stride;
        ensure!(
            stride == expected,
            InvalidValue,
            "vertex_stride is {stride}, but the mesh that it is like has {expected}"
        );
        let [vertices, indices] = self.bytes_of(transient);
        ensure!(
            index_format == IndexFormat::U16 || device.has(abi::FEATURE_WIDE_INDICES),
            Unsupported,
            "it has indices over 65535, but this device lacks KAKAN_FEATURE_WIDE_INDICES"
        );
        let (vertex_count, index_count) =
            (vertices.len() as u32 / stride, indices.len() as u32 / index_format.bytes());
        let count = like.topology.check_mesh(vertex_count, index_count)?;
        let indexed = placement[1].filter(|_| index_count > 0);
        let elements = placement[0].filter(|_| count > 0).map(|(buffer, base)| Elements {
            vertices: buffer,
            vertex_offset: base + transient.spans[0].0,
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
        store.transients[part].fill(
            device,
            usage,
            recordings.iter().map(move |each| &each.transient_bytes[part][..]),
        )
    };
    Ok([fill(0, BufferUsage::Vertices)?, fill(1, BufferUsage::Indices)?])
}

/// That of the recording which follows `earlier`.
pub fn placement(buffers: [Option<BufferId>; 2], earlier: &[Recording]) -> Placement {
    [0, 1].map(|part| {
        Some((
            buffers[part]?,
            earlier.iter().map(|each| each.transient_bytes[part].len() as u32).sum(),
        ))
    })
}
