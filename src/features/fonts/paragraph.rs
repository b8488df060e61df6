//! A text's job, as a recording holds it: a [`Paragraph`], and then the text.

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec2, Vec4};

use crate::{
    abi,
    error::{Result, ensure, error, unknown_enum},
    frame::{Job, Recorder},
    handle::Handle,
};

const MAX_TEXT_BYTES: usize = 1 << 20;
/// The shaper takes quadratic time for some paragraphs.
const MAX_UNBROKEN_BYTES: usize = 1 << 15;
/// All that Unicode ends a line or a paragraph with.
pub const BREAKS: [char; 10] =
    ['\n', '\r', '\x0B', '\x0C', '\x1C', '\x1D', '\x1E', '\u{85}', '\u{2028}', '\u{2029}'];
const MAX_LENGTH: f32 = 1e9;

/// All that decides where the glyphs go.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Style {
    pub size: f32,
    /// 0 wraps no line.
    pub width: f32,
    /// 0 is the font's own.
    pub line_height: f32,
    /// An `ALIGN_` value.
    pub align: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Paragraph {
    pub position: [f32; 2],
    pub origin: [f32; 2],
    pub outline_color: [f32; 4],
    pub outline_width: f32,
    pub style: Style,
}

impl Paragraph {
    pub fn check(&self, text: &str) -> Result<()> {
        let Style { size, width, line_height, align } = self.style;
        let length = text.len();
        ensure!(
            length <= MAX_TEXT_BYTES,
            Limit,
            "text has {length} bytes, over the limit of {MAX_TEXT_BYTES}"
        );
        let is_broken = length <= MAX_UNBROKEN_BYTES
            || text.split(BREAKS).all(|line| line.len() <= MAX_UNBROKEN_BYTES);
        ensure!(
            is_broken,
            Limit,
            "text has over the limit of {MAX_UNBROKEN_BYTES} bytes with no line break"
        );
        ensure!((MAX_LENGTH.recip()..=MAX_LENGTH).contains(&size), InvalidValue, "size is {size}");
        for (value, most, name) in [
            (width, MAX_LENGTH, "width"),
            (line_height, MAX_LENGTH, "line_height"),
            (self.outline_width, size / 2.0, "outline_width"),
        ] {
            ensure!(
                (0.0..=most).contains(&value),
                InvalidValue,
                "{name} is {value}, which is not from 0 to {most}"
            );
        }
        if align > abi::ALIGN_JUSTIFY {
            return Err(unknown_enum(align, "align", &["the KAKAN_ALIGN_ values"]));
        }
        Ok(())
    }

    /// The top left corner of a box of this size.
    pub fn corner(&self, size: Vec2) -> Vec2 {
        Vec2::from(self.position) - Vec2::from(self.origin) * size
    }

    pub fn record(
        &self,
        recorder: &mut Recorder,
        font: Handle,
        text: &str,
        color: Vec4,
        key: u32,
    ) -> Result<()> {
        recorder.reserve_jobs(1, 1, 1)?;
        let extra = recorder.attach(&[bytemuck::bytes_of(self), text.as_bytes()])?;
        recorder.add_job(Job {
            visual: font,
            transform: Mat4::IDENTITY,
            value: Some(color),
            more_values: &[],
            key,
            extra,
        })
    }

    /// The bytes may come from a damaged snapshot, or from a job that named a font as its visual.
    pub fn read(bytes: Option<&[u8]>) -> Result<(Self, &str)> {
        let parts = bytes.and_then(|bytes| bytes.split_at_checked(size_of::<Self>()));
        let parts = parts.and_then(|(own, text)| {
            Some((bytemuck::pod_read_unaligned::<Self>(own), str::from_utf8(text).ok()?))
        });
        let (paragraph, text) = parts
            .ok_or_else(|| error!(InvalidValue, "its job has no text; use kakan_job_paragraph"))?;
        paragraph.check(text).map(|()| (paragraph, text))
    }
}
