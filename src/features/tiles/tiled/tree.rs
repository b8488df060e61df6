//! A file as a tree, in the form that TMX gives it.

use std::borrow::Cow;

use super::broken;
use crate::{
    error::{Result, ensure},
    fallible::try_push,
    os::heap::{self, Room},
};

/// How deep elements can be nested. The limit for layer groups, `MAX_GROUP_DEPTH`, is half of this.
pub const MAX_DEPTH: usize = 256;
const MAX_CHILDREN: usize = 1 << 22;

/// An element. Its text stays in the file where it can.
#[derive(Default)]
pub struct Node<'a> {
    pub tag: &'a str,
    pub attributes: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    pub children: Vec<Node<'a>>,
    pub text: Cow<'a, str>,
}

/// Reads "#RRGGBB" or "#AARRGGBB", with or without the "#", as red, green, blue and alpha.
pub fn read_color(text: &str) -> Option<[u8; 4]> {
    let digits = text.trim().trim_start_matches('#');
    let color = match (digits.len(), u32::from_str_radix(digits, 16).ok()?) {
        (6, color) => color | 0xFF00_0000,
        (8, color) => color,
        _ => return None,
    };
    Some(color.rotate_left(8).to_be_bytes())
}

/// Scripts that make maps may write an integer as `4.0`.
pub fn read_whole<T: TryFrom<i64>>(text: &str) -> Option<T> {
    let as_decimal = || {
        text.parse::<f64>().ok().filter(|number| number.fract() == 0.0).map(|number| number as i64)
    };
    T::try_from(text.parse().ok().or_else(as_decimal)?).ok()
}

impl<'a> Node<'a> {
    pub fn new(tag: &'a str) -> Self {
        Self { tag, ..Self::default() }
    }

    pub(super) fn set(
        &mut self,
        name: impl Into<Cow<'a, str>>,
        value: impl Into<Cow<'a, str>>,
    ) -> Result<()> {
        try_push(&mut self.attributes, (name.into(), value.into()))
    }

    pub(super) fn add(&mut self, child: Self) -> Result<()> {
        let tag = self.tag;
        ensure!(
            self.children.len() < MAX_CHILDREN,
            Limit,
            "<{tag:.40}> holds over the limit of {MAX_CHILDREN} things"
        );
        heap::check_room()?;
        try_push(&mut self.children, child)
    }

    pub(super) fn add_text(&mut self, text: Cow<'a, str>) -> Result<()> {
        if self.text.is_empty() {
            self.text = text;
            return Ok(());
        }
        if let Cow::Borrowed(start) = self.text {
            Room::for_bytes(start.len())?;
        }
        self.text.to_mut().try_reserve(text.len())?;
        self.text.to_mut().push_str(&text);
        Ok(())
    }

    pub fn all<'n>(&'n self, tag: &'n str) -> impl Iterator<Item = &'n Self> + Clone {
        self.children.iter().filter(move |child| child.tag == tag)
    }

    pub fn child(&self, tag: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.tag == tag)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|each| each.0 == name).map(|each| &*each.1)
    }

    /// Empty if it is absent.
    pub fn string(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    pub fn owned(&self, name: &str) -> Result<String> {
        Room::for_bytes(self.string(name).len())?;
        Ok(self.string(name).into())
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| broken(format!("<{:.40}> has no {name}", self.tag)))
    }

    pub fn whole<T: TryFrom<i64>>(&self, name: &str) -> Result<T> {
        let text = self.required(name)?;
        read_whole(text.trim()).ok_or_else(|| {
            broken(format!("<{:.40}> has the {name} {:?}", self.tag, format!("{text:.40}")))
        })
    }

    /// Reads an attribute that an import can do without. As in Tiled, a malformed one counts as absent.
    pub fn number(&self, name: &str) -> Option<f64> {
        self.get(name)?.trim().parse().ok().filter(|number: &f64| number.abs() <= f32::MAX.into())
    }

    /// Reads two attributes as [`Self::number`] does, with `default` for each that is absent.
    pub fn pair(&self, names: [&str; 2], default: f32) -> [f32; 2] {
        names.map(|name| self.number(name).map_or(default, |number| number as f32))
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        match self.get(name) {
            Some("1" | "true") => true,
            Some("0" | "false") => false,
            _ => default,
        }
    }
}
