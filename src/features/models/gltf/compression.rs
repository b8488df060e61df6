//! Undoes the compressions of meshopt and of Draco.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use draco_core::{DataType, DecodeLimits, DecoderBuffer, ErrorKind, MeshDecoder};
use optimesh::{indexcodec, vertexcodec, vertexfilter};

use super::{broken, json::Meshopt};
use crate::{
    error::{Result, ensure, error},
    fallible::{try_to_vec, zeroed},
    features::models::asset::MAX_VERTICES,
    os::heap::Room,
};

/// No byte of meshopt's stands for more bytes than this.
const MOST_MESHOPT_RATIO: usize = 1024;
/// Nor one of Draco's for more triangles than this. A flat grid packs best: one of 512×512 squares has over 300
/// in each byte, and that grows with its side.
const MOST_DRACO_FACES_PER_BYTE: u64 = 4096;
/// About what the crate needs for each vertex while it decodes, with its two triangles.
const DRACO_BYTES_PER_VERTEX: u64 = 256;

pub fn decode_meshopt(packed: &Meshopt, bytes: &[u8], limit: u64) -> Result<Vec<u8>> {
    let Meshopt { count, byte_stride: stride, .. } = *packed;
    let size = count.saturating_mul(stride);
    if size > bytes.len().saturating_mul(MOST_MESHOPT_RATIO) {
        return Err(broken(format_args!(
            "{} bytes cannot hold {count} elements of {stride}",
            bytes.len()
        )));
    }
    ensure!(size as u64 <= limit, Limit, "the buffers have more bytes than the limit of 1 GiB");
    // Words are aligned for every filter.
    let mut words: Vec<u32> = zeroed(size.div_ceil(4) as u64)?;
    let out = &mut cast_slice_mut::<u32, u8>(&mut words)[..size];
    let is_whole = match (packed.mode.as_str(), stride) {
        ("ATTRIBUTES", 4..=256) if stride % 4 == 0 => {
            vertexcodec::decode_vertex_buffer(out, count, stride, bytes).is_ok()
        }
        ("TRIANGLES", 2) if count % 3 == 0 => {
            indexcodec::decode_index_buffer::<u16>(cast(out), bytes).is_ok()
        }
        ("TRIANGLES", 4) if count % 3 == 0 => {
            indexcodec::decode_index_buffer::<u32>(cast(out), bytes).is_ok()
        }
        ("INDICES", 2) => indexcodec::decode_index_sequence::<u16>(cast(out), bytes).is_ok(),
        ("INDICES", 4) => indexcodec::decode_index_sequence::<u32>(cast(out), bytes).is_ok(),
        (mode, _) => {
            return Err(broken(format_args!(
                "meshopt has no mode {mode:?} for {count} elements of {stride} bytes"
            )));
        }
    };
    if !is_whole {
        return Err(broken("its meshopt data is damaged"));
    }
    match (packed.filter.as_deref().unwrap_or("NONE"), stride) {
        ("NONE", _) => {}
        ("OCTAHEDRAL", 4) => vertexfilter::decode_filter_oct8(cast(out)),
        ("OCTAHEDRAL", 8) => vertexfilter::decode_filter_oct16(cast(out)),
        ("QUATERNION", 8) => vertexfilter::decode_filter_quat(cast(out)),
        ("EXPONENTIAL", 4..) => vertexfilter::decode_filter_exp(cast(out)),
        ("COLOR", 4) => vertexfilter::decode_filter_color8(cast(out)),
        ("COLOR", 8) => vertexfilter::decode_filter_color16(cast(out)),
        (filter, _) => {
            return Err(broken(format_args!(
                "meshopt has no filter {filter:?} for elements of {stride} bytes"
            )));
        }
    }
    try_to_vec(&cast_slice::<u32, u8>(&words)[..size])
}

fn cast<T: Pod>(bytes: &mut [u8]) -> &mut [T] {
    cast_slice_mut(bytes)
}

pub struct DracoMesh(draco_core::Mesh);

impl DracoMesh {
    /// `stated_vertices` is the count in the file's JSON, which may be wrong.
    pub fn decode(bytes: &[u8], stated_vertices: u64) -> Result<Self> {
        let faces = (MOST_DRACO_FACES_PER_BYTE * bytes.len() as u64).min(2 * MAX_VERTICES as u64);
        let points = (3 * faces).min(MAX_VERTICES as u64);
        let limits = DecodeLimits::default()
            .with_max_faces(faces)
            .with_max_points(points)
            .with_max_decoded_bytes(1 << 30);
        // The crate's allocations cannot fail. This is enough for what usual files hold.
        let room =
            (DRACO_BYTES_PER_VERTEX * stated_vertices.min(points)).max(64 * bytes.len() as u64);
        drop(Room::for_bytes(room.try_into().unwrap_or(usize::MAX))?);
        let mut mesh = draco_core::Mesh::new();
        match MeshDecoder::new()
            .decode(&mut DecoderBuffer::new(bytes).with_limits(limits), &mut mesh)
        {
            Ok(()) => Ok(Self(mesh)),
            Err(cause) if cause.kind() == ErrorKind::LimitExceeded => {
                Err(error!(Limit, "its Draco data is too large: {cause}"))
            }
            Err(cause) => Err(broken(format_args!("its Draco data is damaged: {cause}"))),
        }
    }

    pub fn vertex_count(&self) -> usize {
        self.0.num_points()
    }

    pub fn indices(&self) -> impl ExactSizeIterator<Item = [u32; 3]> {
        self.0.faces().iter().map(|face| face.map(|point| point.0))
    }

    /// The attribute's numbers, and how many of them each vertex has.
    pub fn attribute(&self, id: u32, is_normalized: bool) -> Result<(Vec<f32>, usize)> {
        let attribute = self.0.attribute_by_unique_id(id);
        let attribute = attribute
            .ok_or_else(|| broken(format_args!("its Draco data has no attribute {id}")))?;
        let width = usize::from(attribute.num_components()).min(4);
        drop(Room::for_bytes(4 * width * self.vertex_count())?);
        let mut numbers = attribute.read_f32s(self.vertex_count(), width);
        let most = match attribute.data_type() {
            DataType::Int8 if is_normalized => 127.0,
            DataType::Uint8 if is_normalized => 255.0,
            DataType::Int16 if is_normalized => 32767.0,
            DataType::Uint16 if is_normalized => 65535.0,
            _ => return Ok((numbers, width)),
        };
        numbers.iter_mut().for_each(|number| *number = (*number / most).max(-1.0));
        Ok((numbers, width))
    }
}
