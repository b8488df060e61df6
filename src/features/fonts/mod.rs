//! Text in TrueType and OpenType fonts.
//!
//! A text's job only carries its bytes. At submit it is shaped, unless it has been lately, and becomes a sprite for
//! each glyph. Only then is it known how large the text is on the screen, and so at which size to draw its glyphs.

mod atlas;
mod draw;
mod host;
mod layout;
mod paragraph;
#[cfg_attr(not(feature = "fonts"), path = "no_typeface.rs")]
mod typeface;

pub use self::{
    host::{Face, Font, Fonts, SavedFonts},
    layout::{Layout, Stop},
    paragraph::{Paragraph, Style},
};
