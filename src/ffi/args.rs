//! Reads and writes the host's memory. No pointer needs to be aligned.
//!
//! # Safety
//! For every function here, each pointer is null, or valid for as many bytes as the other
//! arguments or its own `struct_size` say, for as long as the result is used.

use std::{
    borrow::Cow,
    ffi::{CStr, c_char, c_void},
    path::PathBuf,
    time::Duration,
};

use glam::Vec4;

use crate::{
    abi,
    error::{Result, ensure, error},
    fallible::try_collect,
    os::file,
};

/// Far above any struct's size, and far below what uninitialised memory usually holds.
const MAX_STRUCT_SIZE: usize = 4096;
const MAX_ARRAY_ITEMS: u32 = 1 << 24;

/// A struct of `abi` that can be copied from and to the host as bytes.
///
/// # Safety
/// Any bytes are a valid value, and there is no padding.
pub unsafe trait Record: Copy {}

macro_rules! records {
    ($($name:ident),*) => {$(
        // SAFETY: it holds only integers, floats and raw pointers, and the generator of the
        // bindings refuses implicit padding.
        unsafe impl Record for abi::$name {}
    )*};
}

records! {
    Animation, Attribute, Blending, Bone, BufferDesc, BulkDesc, Camera2d, Caret, Cell, CellDesc,
    CellInfo, CellRequest, Channel, Clip, ClipInfo, Collider, ContextDesc, ContextInfo, CopyDesc,
    DetailDesc, DetailLevel, DeviceDesc, Event, Font, FontDesc, FontInfo, FormatInfo, Geographic,
    GlHostDesc, Hit, Image, ImageFileDesc, InstancesDesc, JobDesc, Lamp, LevelCell, LevelDesc,
    LevelInfo, LevelJobDesc, LevelLayer, LevelObject, LevelProperty, LevelTile, Light, LoaderDesc,
    Material, MeshDesc, Model, ModelCamera, ModelDesc, ModelInfo, ModelLight, ModelNode,
    ModelVertex, NamedText, NativeTextureDesc, ObjectDesc, ObjectInfo, PacingDesc, Paragraph,
    ParagraphInfo, Pbr, PixelDesc, Place, PropInfo, Props, QueryResult, RagBone, Ray, RectDesc,
    Residency, SamplerDesc, ShaderDesc, ShaderVariable, Skipped, Sprite, StateDesc, Stats, Stencil,
    SurfaceDesc, SurfaceInfo, TargetDesc, TargetTime, TaskDesc, TerrainLayer, TextDesc, TextureDesc,
    TileAtlas, TileCell, TileConnection, TileKind, TileStyle, TiledDesc, TilemapDesc, TilemapInfo,
    TimelineContact, TimelineDesc, TimelineInfo, TimelineQueryDesc, Timing, TransientDesc, VoxelBox,
    VoxelsDesc, VulkanHostDesc, Wake, Waypoint, WorldDesc, WorldLook, WorldProgress
}

#[inline(always)]
pub fn non_null<T>(pointer: *const T, name: &str) -> Result<()> {
    ensure!(!pointer.is_null(), NullPointer, "{name} is null");
    Ok(())
}

pub fn padding(value: impl Into<u64>) -> Result<()> {
    let value = value.into();
    ensure!(value == 0, InvalidValue, "padding is {value}, but must be 0");
    Ok(())
}

pub fn check_limit(value: impl Into<u64>, limit: impl Into<u64>, name: &str) -> Result<()> {
    let value = value.into();
    let limit = limit.into();
    ensure!(value <= limit, Limit, "{name} is {value}, over the limit of {limit}");
    Ok(())
}

/// Zero means the default. Comparing floats may trap, so the recording calls must not use this on them.
pub fn or<T: Default + PartialEq>(given: T, default: T) -> T {
    if given == T::default() { default } else { given }
}

pub fn timeout(milliseconds: u32) -> Duration {
    if milliseconds == abi::WAIT_FOREVER {
        Duration::MAX
    } else {
        Duration::from_millis(milliseconds.into())
    }
}

/// A size that is no multiple of the alignment would cut a pointer in two.
#[inline(always)]
fn check_size<T>(size: usize, name: &str, field: &str) -> Result<()> {
    ensure!(
        (4..=MAX_STRUCT_SIZE).contains(&size) && size.is_multiple_of(align_of::<T>()),
        StructSize,
        "the {field} of {name} is {size}; set it to the size of the struct, {}",
        size_of::<T>()
    );
    Ok(())
}

/// Reads a record that has `size` bytes in the host's version of the header.
#[inline(always)]
unsafe fn sized<T: Record>(pointer: *const T, size: usize, name: &str) -> Result<T> {
    // SAFETY: the host has `size` bytes there, and any bytes, zeros too, make a record.
    unsafe {
        if size == size_of::<T>() {
            return Ok(pointer.read_unaligned());
        }
        let given = std::slice::from_raw_parts(pointer.cast::<u8>(), size);
        let (known, tail) = given.split_at(size.min(size_of::<T>()));
        ensure!(
            tail.iter().all(|&byte| byte == 0),
            StructSize,
            "{name} has {size} bytes, and sets fields after the {} that this version knows",
            known.len()
        );
        let mut record: T = std::mem::zeroed();
        std::ptr::copy_nonoverlapping(known.as_ptr(), (&raw mut record).cast(), known.len());
        Ok(record)
    }
}

#[inline(always)]
unsafe fn struct_size<T>(pointer: *const T, name: &str) -> Result<usize> {
    non_null(pointer, name)?;
    // SAFETY: the record begins with its size.
    let size = unsafe { pointer.cast::<u32>().read_unaligned() } as usize;
    check_size::<T>(size, name, "struct_size").map(|()| size)
}

/// Reads a descriptor that begins with `struct_size`.
#[inline(always)]
pub unsafe fn desc<T: Record>(pointer: *const T, name: &str) -> Result<T> {
    // SAFETY: the module's contract.
    unsafe { sized(pointer, struct_size(pointer, name)?, name) }
}

/// Like [`desc`], but null is a descriptor of defaults.
#[inline(always)]
pub unsafe fn desc_or_default<T: Record>(pointer: *const T, name: &str) -> Result<T> {
    // SAFETY: the module's contract, and zeros make a record.
    unsafe { if pointer.is_null() { Ok(std::mem::zeroed()) } else { desc(pointer, name) } }
}

/// Like [`desc`], but null is `None`.
pub unsafe fn optional_desc<T: Record>(pointer: *const T, name: &str) -> Result<Option<T>> {
    // SAFETY: the module's contract.
    if pointer.is_null() { Ok(None) } else { unsafe { desc(pointer, name) }.map(Some) }
}

/// Reads a record that has no `struct_size`.
pub unsafe fn plain<T: Record>(pointer: *const T, name: &str) -> Result<T> {
    non_null(pointer, name)?;
    // SAFETY: the module's contract.
    Ok(unsafe { pointer.read_unaligned() })
}

/// Like [`plain`], but null is all zero.
pub unsafe fn plain_or_default<T: Record>(pointer: *const T) -> T {
    // SAFETY: the module's contract, and zeros make a record.
    unsafe { if pointer.is_null() { std::mem::zeroed() } else { pointer.read_unaligned() } }
}

pub unsafe fn array<T: Record>(
    pointer: *const T,
    count: u32,
    stride: u32,
    name: &str,
) -> Result<Vec<T>> {
    // SAFETY: the module's contract.
    try_collect(unsafe { items(pointer, count, stride, name) }?)
}

/// Like [`array`], but reads each item only when it is asked for.
pub unsafe fn items<T: Record>(
    pointer: *const T,
    count: u32,
    stride: u32,
    name: &str,
) -> Result<impl ExactSizeIterator<Item = Result<T>>> {
    if count > 0 {
        non_null(pointer, name)?;
        check_size::<T>(stride as usize, name, "stride")?;
        ensure!(
            count <= MAX_ARRAY_ITEMS,
            Limit,
            "{name} has {count} items, over the limit of {MAX_ARRAY_ITEMS}"
        );
    }
    // SAFETY: the module's contract.
    Ok((0..count as usize).map(move |index| unsafe {
        sized(pointer.byte_add(index * stride as usize), stride as usize, name)
    }))
}

#[inline(always)]
pub unsafe fn bytes<'a>(pointer: *const c_void, size: usize, name: &str) -> Result<&'a [u8]> {
    if size == 0 {
        return Ok(&[]);
    }
    non_null(pointer, name)?;
    ensure!(isize::try_from(size).is_ok(), OutOfRange, "{name} cannot have {size} bytes");
    // SAFETY: the module's contract.
    Ok(unsafe { std::slice::from_raw_parts(pointer.cast(), size) })
}

pub unsafe fn bytes_mut<'a>(pointer: *mut c_void, size: usize, name: &str) -> Result<&'a mut [u8]> {
    // SAFETY: the module's contract. The bytes are only written, so they may be uninitialised.
    unsafe {
        let is_empty = bytes(pointer, size, name)?.is_empty();
        Ok(if is_empty { &mut [] } else { std::slice::from_raw_parts_mut(pointer.cast(), size) })
    }
}

pub unsafe fn words<'a>(pointer: *const u32, count: usize, name: &str) -> Result<Cow<'a, [u32]>> {
    // SAFETY: the module's contract.
    let bytes = unsafe { bytes(pointer.cast(), count * 4, name) }?;
    Ok(bytemuck::try_cast_slice(bytes)
        .map_or_else(|_| bytemuck::pod_collect_to_vec(bytes).into(), Cow::Borrowed))
}

/// `N` floats as their bits, or `None` for a null pointer.
#[inline(always)]
pub unsafe fn floats<const N: usize>(pointer: *const f32) -> Option<[u32; N]> {
    // SAFETY: the module's contract.
    (!pointer.is_null()).then(|| unsafe { pointer.cast::<[u32; N]>().read_unaligned() })
}

/// Three doubles, or `None` for null.
pub unsafe fn direction(pointer: *const f64) -> Option<glam::DVec3> {
    // SAFETY: the module's contract.
    (!pointer.is_null()).then(|| unsafe { pointer.cast::<[f64; 3]>().read_unaligned() }.into())
}

pub unsafe fn vector(pointer: *const f32) -> Option<Vec4> {
    // SAFETY: the module's contract.
    unsafe { floats::<4>(pointer) }.map(bytemuck::cast)
}

pub unsafe fn rect(pointer: *const abi::Rect) -> Option<abi::Rect> {
    // SAFETY: the module's contract.
    (!pointer.is_null()).then(|| unsafe { pointer.read_unaligned() })
}

pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    non_null(pointer, name)?;
    // SAFETY: the module's contract.
    let text = unsafe { CStr::from_ptr(pointer) };
    text.to_str().map_err(|cause| {
        error!(InvalidText, "{name} is not UTF-8 from byte {} on", cause.valid_up_to())
    })
}

pub unsafe fn optional_text<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a str>> {
    // SAFETY: the module's contract.
    if pointer.is_null() { Ok(None) } else { unsafe { text(pointer, name) }.map(Some) }
}

/// An absolute path, for one that is kept or used on another thread.
pub unsafe fn path(pointer: *const c_char, name: &str) -> Result<PathBuf> {
    // SAFETY: the module's contract.
    file::absolute(unsafe { text(pointer, name) }?)
}

pub unsafe fn optional_path(pointer: *const c_char, name: &str) -> Result<Option<PathBuf>> {
    // SAFETY: the module's contract.
    if pointer.is_null() { Ok(None) } else { unsafe { path(pointer, name) }.map(Some) }
}

/// Text in which invalid UTF-8 does no harm, such as a shader with a comment in an old code page.
pub unsafe fn lossy_text<'a>(pointer: *const c_char) -> Cow<'a, str> {
    // SAFETY: the module's contract.
    if pointer.is_null() { "".into() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy() }
}

/// Text that is used only in messages. It is cut to a length that no message reaches.
pub unsafe fn label<'a>(pointer: *const c_char) -> Cow<'a, str> {
    const MAX_BYTES: usize = 4096;
    if pointer.is_null() {
        return "".into();
    }
    // SAFETY: the module's contract.
    let bytes = unsafe { CStr::from_ptr(pointer) }.to_bytes();
    String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_BYTES)])
}

/// The label of a resource that comes from a file: its path, unless it has a label.
pub unsafe fn label_or_path<'a>(label: *const c_char, path: *const c_char) -> Cow<'a, str> {
    // SAFETY: the module's contract.
    unsafe { self::label(if label.is_null() { path } else { label }) }
}

/// Checks that a file is given in exactly one of the two ways.
pub fn path_or_data(path: *const c_char, data: *const c_void) -> Result<()> {
    ensure!(path.is_null() || data.is_null(), InvalidValue, "both path and data are given");
    ensure!(!(path.is_null() && data.is_null()), NullPointer, "both path and data are null");
    Ok(())
}

/// `text` as a C string in an array, cut at a character's boundary if it must be.
pub fn fixed_text<const N: usize>(text: &str) -> [c_char; N] {
    let length = text.floor_char_boundary(N - 1);
    let mut array = [0; N];
    for (to, byte) in array.iter_mut().zip(&text.as_bytes()[..length]) {
        *to = if *byte == 0 { b' ' } else { *byte } as c_char;
    }
    array
}

/// Where a result goes. It is checked before the work, and written only after its success.
pub struct Out<T> {
    pointer: *mut T,
    /// The bytes to write: all of a plain value, or all after a record's `struct_size`.
    from: usize,
    size: usize,
}

impl<T: Copy> Out<T> {
    pub unsafe fn new(pointer: *mut T, name: &str) -> Result<Self> {
        non_null(pointer, name)?;
        Ok(Self { pointer, from: 0, size: size_of::<T>() })
    }

    /// Accepts null, for a result that the host may not want.
    #[inline(always)]
    pub unsafe fn optional(pointer: *mut T) -> Self {
        Self { pointer, from: 0, size: if pointer.is_null() { 0 } else { size_of::<T>() } }
    }

    /// Points at a record whose `struct_size` the host has set. Fields past this version's become zero.
    pub unsafe fn record(pointer: *mut T, name: &str) -> Result<Self>
    where
        T: Record,
    {
        // SAFETY: the module's contract.
        Ok(Self { pointer, from: 4, size: unsafe { struct_size(pointer, name) }? })
    }

    /// One `Out` for each item of an array with room for `capacity` records of `stride` bytes.
    pub unsafe fn items(
        pointer: *mut T,
        capacity: u32,
        stride: u32,
        name: &str,
    ) -> Result<impl Iterator<Item = Self>>
    where
        T: Record,
    {
        let size = stride as usize;
        if capacity > 0 {
            non_null(pointer, name)?;
            check_size::<T>(size, name, "stride")?;
        }
        let item =
            move |index| Self { pointer: pointer.wrapping_byte_add(index * size), from: 0, size };
        Ok((0..capacity as usize).map(item))
    }

    /// Whether the host's version of the record has every field of this one's.
    pub fn is_whole(&self) -> bool {
        self.size >= size_of::<T>()
    }

    /// Writes the value if there is one, and returns whether there was.
    pub fn write_if_some(self, value: Option<T>) -> bool {
        let Some(value) = value else { return false };
        self.write(value);
        true
    }

    #[inline(always)]
    pub fn write(self, value: T) {
        let known = self.size.min(size_of::<T>());
        if self.size > 0 {
            // SAFETY: the constructors were promised `size` bytes.
            unsafe {
                let source = (&raw const value).cast::<u8>();
                let target = self.pointer.cast::<u8>();
                std::ptr::copy_nonoverlapping(
                    source.add(self.from),
                    target.add(self.from),
                    known - self.from,
                );
                target.add(known).write_bytes(0, self.size - known);
            }
        }
    }
}

/// The host's room for a text: `size` bytes at `text`, and a place for the size that all of it needs.
pub struct TextOut<'a> {
    room: &'a mut [u8],
    needed: Out<usize>,
}

impl TextOut<'_> {
    /// Either pointer may be null.
    pub unsafe fn new(text: *mut c_char, size: usize, needed: *mut usize) -> Result<Self> {
        let size = if text.is_null() { 0 } else { size };
        // SAFETY: the caller vouches for both pointers.
        unsafe {
            Ok(Self { room: bytes_mut(text.cast(), size, "text")?, needed: Out::optional(needed) })
        }
    }

    /// Writes as much as fits, with its zero. Returns whether there was a text.
    pub fn write_if_some(self, text: Option<&str>) -> bool {
        let Some(text) = text else { return false };
        if let Some(most) = self.room.len().checked_sub(1) {
            let length = text.floor_char_boundary(most);
            self.room[..length].copy_from_slice(&text.as_bytes()[..length]);
            self.room[length] = 0;
        }
        self.needed.write(text.len() + 1);
        true
    }
}
