//! The least that a loader must do for a glTF file: read it, and undo the compression of its pictures and buffers.

use std::{fs, hint::black_box, path::Path};

use anyhow::{Context, Result, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use optimesh::{indexcodec, vertexcodec};
use serde_json::Value;

fn number(value: &Value) -> usize {
    value.as_u64().unwrap_or(0) as usize
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn fetch(uri: &str, file: &Path) -> Result<Vec<u8>> {
    Ok(match uri.split_once(";base64,") {
        Some((_, text)) => BASE64_STANDARD.decode(text)?,
        None => fs::read(file.with_file_name(uri.replace("%20", " ")))?,
    })
}

fn decode_picture(bytes: &[u8]) -> Result<()> {
    if !bytes.starts_with(b"\xabKTX") {
        black_box(image::load_from_memory(bytes)?.into_rgba8());
        return Ok(());
    }
    let failure = |cause: basisu::Error| anyhow!("{cause:?}");
    let transcoder = basisu::Transcoder::new(bytes).map_err(failure)?;
    for mip in 0..transcoder.level_count() {
        let pixels = transcoder.transcode_image(
            mip,
            0,
            0,
            basisu::TargetFormat::Rgba32,
            basisu::DecodeFlags::NONE,
        );
        black_box(pixels.map_err(failure)?);
    }
    Ok(())
}

fn decode_meshopt(packed: &Value, bytes: &[u8]) -> Result<()> {
    let [count, stride] = ["count", "byteStride"].map(|key| number(&packed[key]));
    let is_whole = match packed["mode"].as_str() {
        Some("ATTRIBUTES") => vertexcodec::decode_vertex_buffer(
            black_box(&mut vec![0; count * stride]),
            count,
            stride,
            bytes,
        )
        .is_ok(),
        Some("TRIANGLES") => {
            indexcodec::decode_index_buffer::<u32>(black_box(&mut vec![0; count]), bytes).is_ok()
        }
        _ => {
            indexcodec::decode_index_sequence::<u32>(black_box(&mut vec![0; count]), bytes).is_ok()
        }
    };
    is_whole.then_some(()).context("its meshopt data is damaged")
}

/// On this thread alone.
pub fn decode(file: &Path) -> Result<()> {
    let bytes = fs::read(file)?;
    let (json, binary) = match bytes.strip_prefix(b"glTF") {
        Some(rest) => {
            let (json, rest) =
                rest[16..].split_at(u32::from_le_bytes(rest[8..12].try_into()?) as usize);
            (json, rest.get(8..).unwrap_or_default())
        }
        None => (&bytes[..], &[][..]),
    };
    let root: Value = serde_json::from_slice(json)?;
    let buffers = items(&root["buffers"])
        .map(|buffer| buffer["uri"].as_str().map(|uri| fetch(uri, file)).transpose());
    let buffers: Vec<Option<Vec<u8>>> = buffers.collect::<Result<_>>()?;
    let range = |view: &Value| {
        let buffer = buffers[number(&view["buffer"])].as_deref().unwrap_or(binary);
        &buffer[number(&view["byteOffset"])..][..number(&view["byteLength"])]
    };
    let view_of = |user: &Value| range(&root["bufferViews"][number(&user["bufferView"])]);

    for image in items(&root["images"]) {
        match image["uri"].as_str() {
            Some(uri) => decode_picture(&fetch(uri, file)?)?,
            None => decode_picture(view_of(image))?,
        }
    }
    for packed in items(&root["bufferViews"])
        .filter_map(|view| view["extensions"].get("EXT_meshopt_compression"))
    {
        decode_meshopt(packed, range(packed))?;
    }
    let primitives = items(&root["meshes"]).flat_map(|mesh| items(&mesh["primitives"]));
    for packed in primitives.filter_map(|each| each["extensions"].get("KHR_draco_mesh_compression"))
    {
        let mut mesh = draco_core::Mesh::new();
        draco_core::MeshDecoder::new()
            .decode(&mut draco_core::DecoderBuffer::new(view_of(packed)), &mut mesh)?;
        black_box(mesh);
    }
    Ok(())
}
