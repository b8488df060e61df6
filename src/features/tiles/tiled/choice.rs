//! Picks the wanted tile layer while a file is walked, and follows the groups that it lies in.

use super::{Node, broken, read_color};
use crate::error::{Result, ensure, error};

pub const MAX_GROUP_DEPTH: usize = 128;
/// A message names no more layers than this.
const MAX_LISTED: usize = 32;

/// The offset and tint that a group or a layer applies to everything in it.
#[derive(Clone, Copy)]
pub struct Appearance {
    pub offset: [f32; 2],
    pub tint: [f32; 4],
}

impl Appearance {
    pub const NEUTRAL: Self = Self { offset: [0.0; 2], tint: [1.0; 4] };

    /// As in Tiled, what cannot be read has no effect.
    pub fn of(layer: &Node<'_>) -> Self {
        let color = read_color(layer.string("tintcolor")).unwrap_or([u8::MAX; 4]);
        let [red, green, blue, alpha] = color.map(|byte| f32::from(byte) / 255.0);
        let opacity = layer.number("opacity").unwrap_or(1.0).clamp(0.0, 1.0) as f32;
        Self {
            offset: layer.pair(["offsetx", "offsety"], 0.0),
            tint: [red, green, blue, alpha * opacity],
        }
    }

    pub fn inside(self, group: Self) -> Self {
        Self {
            offset: std::array::from_fn(|at| self.offset[at] + group.offset[at]),
            tint: std::array::from_fn(|at| self.tint[at] * group.tint[at]),
        }
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Match {
    None,
    Name,
    Path,
}

pub struct LayerChooser<'a> {
    /// A name or a path through groups. `None` is the first tile layer.
    wanted: Option<&'a str>,
    /// The open groups, each with its name and its appearance combined with its parents'.
    groups: Vec<(String, Appearance)>,
    /// How well the best layer so far matches. `path` and `appearance` are that layer's.
    best: Match,
    path: String,
    appearance: Appearance,
    /// The first tile layers' paths, for the message that none matches.
    listed_paths: Vec<String>,
    has_more: bool,
}

impl<'a> LayerChooser<'a> {
    pub fn new(wanted: Option<&'a str>) -> Self {
        Self {
            wanted,
            groups: Vec::new(),
            best: Match::None,
            path: String::new(),
            appearance: Appearance::NEUTRAL,
            listed_paths: Vec::new(),
            has_more: false,
        }
    }

    fn in_groups(&self, appearance: Appearance) -> Appearance {
        appearance
            .inside(self.groups.last().map_or(Appearance::NEUTRAL, |(_, appearance)| *appearance))
    }

    pub fn enter_group(&mut self, name: String, appearance: Appearance) -> Result<()> {
        if self.groups.len() == MAX_GROUP_DEPTH {
            return Err(broken("its groups are nested too deep"));
        }
        self.groups.push((name, self.in_groups(appearance)));
        Ok(())
    }

    pub fn leave_group(&mut self) {
        self.groups.pop();
    }

    /// A layer's path for use in a message. Very long names are cut short.
    fn path_to(&self, name: &str) -> String {
        let groups = self.groups.iter().map(|(group, _)| format!("{group:.200}/"));
        format!("{}{name:.200}", groups.collect::<String>())
    }

    /// Says whether this tile layer is a better choice than all before it.
    pub fn offer(&mut self, name: &str, appearance: Appearance) -> bool {
        if self.listed_paths.len() < MAX_LISTED {
            self.listed_paths.push(self.path_to(name));
        } else {
            self.has_more = true;
        }
        let is_path = |wanted: &str| {
            let rest = self.groups.iter().try_fold(wanted, |rest, (group, _)| {
                rest.strip_prefix(group.as_str())?.strip_prefix('/')
            });
            rest == Some(name)
        };
        let found = match self.wanted {
            None => Match::Path,
            Some(wanted) if is_path(wanted) => Match::Path,
            Some(wanted) if wanted == name => Match::Name,
            Some(_) => Match::None,
        };
        if found <= self.best {
            return false;
        }
        self.best = found;
        self.path = self.path_to(name);
        self.appearance = self.in_groups(appearance);
        true
    }

    /// Takes the layer that `offer` last accepted, and adds its name for messages and its appearance.
    pub fn finish<T>(self, chosen: Option<T>) -> Result<(T, String, Appearance)> {
        ensure!(!self.listed_paths.is_empty(), MapLayer, "the map has no tile layer");
        let Some(chosen) = chosen else {
            let wanted = self.wanted.unwrap_or_default();
            let more = if self.has_more { " and more" } else { "" };
            let paths = self.listed_paths;
            return Err(error!(
                MapLayer,
                "the map has no tile layer {wanted:?}, only {paths:?}{more}"
            ));
        };
        Ok((chosen, format!("layer {:?}", self.path), self.appearance))
    }
}
