//! Constants with one prefix, as an enumeration or a set.

use anyhow::{Result, ensure};

use super::{camel, documentation};
use crate::bindings::model::{Api, Constant};

/// Each is a prefix, and after a colon the type's name where that differs.
const ENUMERATIONS: &str = "ALIGN ALPHA:AlphaMode ANSWER ATTRIBUTE:AttributeFormat BACKEND BLEND CELL:CellState \
    CHANNEL:ChannelKind CLIP_DEPTH COLLIDER:ColliderShape COVER CULL DEPTH_TEST DEPTH_WRITE ERROR:Status \
    EQUATION EVENT:EventKind FACTOR FILTER FORMAT HEIGHTS:HeightCoding HIT:HitKind INDEX:IndexFormat KEYS LAYER:LayerKind LEVEL_ITEM \
    LEVEL_TEXT MIP_FILTER MODEL_ITEM ORDER ORIENTATION OUTLINE PROPERTY:PropertyKind PUNCTUAL RESOURCE:ResourceState \
    SAMPLER_TYPE SHAPE SHOWN STENCIL:StencilAction STENCIL_TEST TEXTURE_KIND TONE_MAPPING TOPOLOGY \
    UNIFORM:UniformType VARIABLE:VariableKind VSYNC WINDOW:WindowSystem WRAP";
/// By default the name is the prefix with `Flag`.
const SETS: &str = "CAMERA COMPONENT:Component CONTEXT COPY FEATURE:Feature FIELD:StateField IMAGE JOB \
    KEEP:KeptChannel LAMP LEVEL LEVEL_JOB LIGHT MATERIAL MODEL NEIGHBOR:Neighbor OBJECT:ObjectField OVERLAY PACING \
    PBR PIXEL PLAY RASTER RAY SAMPLER SPRITE SUPPORT:Support SURFACE TARGET TASK TEXTURE TILE_CELL TILE_FLIP:TileFlip TILE_STYLE";
const PLAIN: [&str; 3] = ["API_VERSION", "WAIT_FOREVER", "LEVEL_TILE_BITS"];
/// Pascal says these with `[]` and a range.
const WHOLE_SETS: [&str; 2] = ["COMPONENTS_ALL", "OBJECT_ALL"];

#[derive(Clone)]
pub struct Family {
    prefix: String,
    member: String,
    is_set: bool,
    count: usize,
}

fn all() -> impl Iterator<Item = Family> {
    let read = |list: &'static str, is_set: bool| {
        list.split(' ').map(move |entry| {
            let (prefix, name) = entry.split_once(':').unwrap_or((entry, ""));
            let usual = camel(prefix) + if is_set { "Flag" } else { "" };
            let member = format!("TK{}", if name.is_empty() { &usual } else { name });
            Family { prefix: format!("{prefix}_"), member, is_set, count: 0 }
        })
    };
    read(ENUMERATIONS, false).chain(read(SETS, true))
}

fn is_plain(constant: &Constant) -> bool {
    constant.name.starts_with("MAX_") || PLAIN.contains(&constant.name.as_str())
}

fn prefix_of(constant: &Constant) -> Option<String> {
    let name = match constant.name.as_str() {
        "OK" | "BUSY" | "EMPTY" | "STOPPED" => "ERROR_",
        name if is_plain(constant) || WHOLE_SETS.contains(&name) => return None,
        name => name,
    };
    all().map(|each| each.prefix).filter(|prefix| name.starts_with(prefix)).max_by_key(String::len)
}

fn members<'a>(api: &'a Api, prefix: &str) -> Vec<&'a Constant> {
    let is_member = |each: &&Constant| prefix_of(each).as_deref() == Some(prefix);
    let mut members: Vec<_> = api.constants.iter().filter(is_member).collect();
    members.sort_by_key(|each| each.value);
    members
}

impl Family {
    pub fn with_prefix(api: &Api, prefix: &str) -> Option<Self> {
        let family = all().find(|each| each.prefix == prefix)?;
        let count = api.constants.iter().filter(|each| each.name.starts_with(prefix));
        let count = count.filter(|each| prefix_of(each).as_deref() == Some(prefix)).count();
        Some(Self { count, ..family })
    }

    /// The family that a comment names, if it names just one.
    pub fn named_in(api: &Api, docs: &[String]) -> Option<Self> {
        let text = docs.join(" ");
        let quoted = text.split('`').filter_map(|part| part.strip_prefix("KAKAN_"));
        match quoted.filter(|name| name.ends_with('_')).collect::<Vec<_>>()[..] {
            [prefix] => Self::with_prefix(api, prefix),
            _ => None,
        }
    }

    pub fn name(&self) -> String {
        format!("{}{}", self.member, if self.is_set { "s" } else { "" })
    }

    /// The integer of its size. Delphi gives a set only the bytes that it needs.
    pub fn integer(&self) -> &'static str {
        match self.count {
            0..=8 if self.is_set => "Byte",
            9..=16 if self.is_set => "Word",
            _ => "Cardinal",
        }
    }
}

pub fn constants(api: &Api) -> String {
    let declare = |each: &Constant| {
        format!("{}  k{} = {};\n", documentation(&each.docs, "  "), camel(&each.name), each.value)
    };
    api.constants.iter().filter(|each| is_plain(each)).map(declare).collect()
}

pub fn declarations(api: &Api) -> Result<String> {
    for each in &api.constants {
        let is_known =
            is_plain(each) || WHOLE_SETS.contains(&each.name.as_str()) || prefix_of(each).is_some();
        ensure!(is_known, "list the prefix of {} in {}", each.name, file!());
    }
    let mut text = String::new();
    for family in all() {
        let members = members(api, &family.prefix);
        let counts_from_zero = members.iter().zip(0..).all(|(each, at)| each.value == at);
        let has_every_bit = members.iter().zip(0..).all(|(each, at)| each.value == 1 << at);
        ensure!(!family.is_set || has_every_bit, "the bits of {} have a gap", family.prefix);
        let declare = |each: &&Constant| {
            let is_implied = family.is_set || counts_from_zero;
            let value = if is_implied { String::new() } else { format!(" = {}", each.value) };
            format!("{}    k{}{value}", documentation(&each.docs, "    "), camel(&each.name))
        };
        let members: Vec<String> = members.iter().map(declare).collect();
        text += &format!("\n  {} = (\n{});\n", family.member, members.join(",\n"));
        if family.is_set {
            text += &format!("  {0}s = set of {0};\n", family.member);
        }
    }
    Ok(text)
}
