//! Says how a frame was planned: its targets, their states and batches, and why each batch broke.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::{
    Details, Frame, Options, Order, Recording, Run, Settings, State, TextureUse, Value,
    bindings::{RowMask, places},
    classes::{Class, NotLifted},
    culling::NotCulled,
};
use crate::{
    abi::{self, Rect},
    error::{Error, Result},
    handle::{Handle, Kind},
    os::heap,
    resources::{Blend, ColorBlend, Stencil},
};

/// The room that is reserved for each note's text. It is more than any usual note needs.
const NOTE_BYTES: usize = 64 << 10;

/// What the planner logs while a frame is being explained.
pub enum Note {
    /// The indices are as in `Frame::order`. The size is `None` if the target could not run.
    Target {
        recording: usize,
        index: usize,
        size: Option<(u32, u32)>,
    },
    /// The shadow maps of the target, and of those that go on with its picture.
    Shadows {
        draws: u32,
    },
    Batch(Batch),
    /// Ends a target.
    Culled {
        jobs: u32,
        instances: u32,
    },
}

pub struct Batch {
    /// The batch's first jobs.
    pub run: Run,
    pub jobs: u32,
    pub draws: usize,
    pub instances: u32,
    /// How many of its visual's own instances or parts were out of view.
    pub culled: u32,
    not_culled: Option<NotCulled>,
    /// The places in the row whose values go with the instances.
    pub lifted: Result<RowMask, NotLifted>,
    liftable: RowMask,
    /// The places that the shader reads, and that differ between the target's jobs.
    changing: RowMask,
    pub dropped: Option<Error>,
}

impl Batch {
    pub fn new(run: Run, class: &Class, not_culled: Option<NotCulled>) -> Self {
        Self {
            run,
            jobs: 0,
            draws: 0,
            instances: 0,
            culled: 0,
            not_culled,
            lifted: class.lifting.map(|lifting| lifting.places),
            liftable: class.liftable_places(),
            changing: class.changing,
            dropped: None,
        }
    }

    pub fn of_dispatch(run: Run) -> Self {
        Self {
            run,
            jobs: 1,
            draws: 0,
            instances: 0,
            culled: 0,
            not_culled: None,
            lifted: Ok(0),
            liftable: 0,
            changing: 0,
            dropped: None,
        }
    }

    /// What was lifted, and why the other uniforms that change were not.
    fn lifting_lines(&self, recording: &Recording, name: Namer<'_>) -> Vec<String> {
        let settings = recording.settings(self.run.state);
        let name_at = |place: usize| name(recording.listed(settings)[place].name);
        let lifted = self.lifted.unwrap_or(0);
        let mut lines = Vec::new();
        if lifted != 0 {
            let names: Vec<String> = places(lifted).map(name_at).collect();
            lines.push(format!("lifted into the instances: {}", names.join(", ")));
        }
        for place in places(self.changing & !lifted & !settings.texture_places) {
            let reason = match self.lifted {
                Err(reason @ (NotLifted::Off | NotLifted::NoInstancing)) => reason,
                _ if self.liftable >> place & 1 == 0 => NotLifted::Unsuitable,
                Err(reason) => reason,
                Ok(_) => NotLifted::NoRoom,
            };
            lines.push(format!("{} is not lifted, because {}", name_at(place), reason.reason()));
        }
        lines
    }
}

/// Names resources and uniforms.
pub type Namer<'a> = &'a dyn Fn(Handle) -> String;

fn count(number: impl Into<u64>, thing: &str) -> String {
    let number = number.into();
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

/// `BackToFront` as "back to front".
fn debug_words(value: impl std::fmt::Debug) -> String {
    let spaced =
        |c: char| if c.is_uppercase() { format!(" {}", c.to_ascii_lowercase()) } else { c.into() };
    format!("{value:?}").chars().map(spaced).collect::<String>().trim_start().into()
}

fn area(Rect { x, y, width, height }: Rect) -> String {
    format!("{width}x{height} at {x}, {y}")
}

/// Each option's name and value.
fn options(options: Options, name: Namer<'_>) -> impl Iterator<Item = (String, String)> {
    let Options { shader, components, order, raster, dynamics, scissor, viewport, light, .. } =
        options;
    let Details { raster: details, blend_constant, query } = *options.details();

    let [bias, slope] = dynamics.depth_bias.map(f32::from_bits);
    let components =
        if components == abi::COMPONENTS_ALL { "all".into() } else { format!("{components:#x}") };
    let stencil = |Stencil { test, ignored_bits, kept_bits, actions }, reference: u8| {
        let actions = actions.map(debug_words).join(", ");
        format!(
            "{} {reference} ({actions}; ignores {ignored_bits:#x}, keeps {kept_bits:#x})",
            debug_words(test)
        )
    };
    let mut blend = debug_words(raster.blend);
    if raster.blend == Blend::Custom {
        let count = if details.colors.iter().all(|each| *each == details.colors[0]) {
            1
        } else {
            details.colors.len()
        };
        for ColorBlend { factors, equations, color_mask } in &details.colors[..count] {
            let words =
                [factors.map(debug_words).join(", "), equations.map(debug_words).join(", ")]
                    .join("; ");
            blend += &format!(" ({words}; keeps {color_mask:#x})");
        }
        blend += &format!(", constant {:?}", blend_constant.map(f32::from_bits));
    }
    let plain = [
        ("shader", shader.non_null().map_or("built in".into(), name)),
        ("components", components),
        ("light", if light == 0 { "none".into() } else { format!("number {light}") }),
        ("order", debug_words(order)),
        ("blend", blend),
        (
            "back stencil",
            details.back_stencil.map_or("as the front".into(), |back| {
                stencil(back, dynamics.stencil_references()[1])
            }),
        ),
        ("raster flags", format!("{:#x}", details.flags)),
        ("query", query.non_null().map_or("none".into(), name)),
        ("depth test", debug_words(raster.depth_test)),
        ("depth write", debug_words(raster.depth_write)),
        ("cull", debug_words(raster.cull)),
        ("colour mask", format!("{:#x}", raster.color_mask)),
        ("stencil", stencil(raster.stencil, dynamics.stencil_reference)),
        ("depth bias", format!("{bias}, {slope}")),
        ("scissor", scissor.map_or("off".into(), area)),
        ("viewport", if viewport == Rect::default() { "whole".into() } else { area(viewport) }),
    ];
    plain.into_iter().map(|(field, value)| (field.into(), value))
}

/// Each of a state's options and bindings, with its name.
fn settings(recording: &Recording, state: State, name: Namer<'_>) -> Vec<(String, String)> {
    let bindings = recording.bindings(state).map(|(id, value)| {
        let value = match value {
            Value::Uniform(kind, bits) => {
                let number = |&bits: &u32| {
                    if kind.is_integer() {
                        (bits as i32).to_string()
                    } else {
                        f32::from_bits(bits).to_string()
                    }
                };
                let numbers: Vec<String> = bits.iter().take(16).map(number).collect();
                let ellipsis = if bits.len() > 16 { ", ..." } else { "" };
                format!("{kind}({}{ellipsis})", numbers.join(", "))
            }
            Value::Texture(TextureUse { texture, storage: Some(mip), .. }) => {
                match texture.kind() {
                    Some(Kind::Buffer) => name(texture),
                    _ => format!("mip {mip} of {}", name(texture)),
                }
            }
            Value::Texture(used) => {
                let age = if used.previous_frame { " of the previous frame" } else { "" };
                format!("{}{age} ({})", name(used.texture), used.sampling)
            }
        };
        (name(id), value)
    });
    options(recording.settings(state).options, name).chain(bindings).collect()
}

/// The names of what differs between two states, ignoring `State::matrix`.
fn differences(recording: &Recording, a: State, b: State, name: Namer<'_>) -> Vec<String> {
    let [before, after] = [a, b].map(|each| settings(recording, each, name));
    let old_fields: FxHashSet<_> = before.iter().collect();
    let new_names: FxHashSet<_> = after.iter().map(|field| &field.0).collect();
    let changed = after.iter().filter(|field| !old_fields.contains(field));
    let gone = before.iter().filter(|field| !new_names.contains(&field.0));
    let mut names: Vec<String> = changed.chain(gone).map(|field| field.0.clone()).collect();
    // Long arrays are shown cut short, so they can look the same and differ.
    if names.is_empty() && !recording.bindings(a).eq(recording.bindings(b)) {
        names.push("uniforms".into());
    }
    let [a, b] = [a, b].map(|state| recording.settings(state));
    if !recording.same_matrix(a.view, b.view) {
        names.push("view".into());
    }
    if !recording.same_matrix(a.projection, b.projection) {
        names.push("projection".into());
    }
    names
}

fn break_reason(
    recording: &Recording,
    last: &Run,
    Batch { run: next, lifted, .. }: &Batch,
    instancing: bool,
    name: Namer<'_>,
) -> String {
    let mut changes = differences(recording, last.state, next.state, name);
    for place in places(lifted.unwrap_or(0)) {
        let lifted = name(recording.listed(recording.settings(next.state))[place].name);
        changes.retain(|change| *change != lifted);
    }
    if last.visual != next.visual {
        changes.insert(0, "visual".into());
    } else if recording.excerpt(last) != recording.excerpt(next) {
        changes.insert(0, "range".into());
    }
    let is_sorted =
        !matches!(recording.settings(next.state).options.order, Order::Recorded | Order::Free);
    match changes[..] {
        [_, ..] if is_sorted => format!("{} changed, in sorted order", changes.join(", ")),
        [_, ..] => format!("{} changed", changes.join(", ")),
        [] if !recording.is_plain(next) || !recording.is_plain(last) => {
            "a copy, or a job with buffers, is never merged".into()
        }
        [] if !matches!(next.visual.kind(), Some(Kind::Mesh | Kind::Transient)) => {
            "this kind of visual has draws of its own".into()
        }
        [] if !instancing => "instancing is off".into(),
        [] => "the matrix changed, and one that is not affine cannot go with the instances".into(),
    }
}

fn target_line(
    recording: &Recording,
    index: usize,
    size: Option<(u32, u32)>,
    name: Namer<'_>,
) -> String {
    let target = &recording.targets[index];
    let pictures: Vec<String> = target.pictures().map(name).collect();
    let mut line = format!("{}: {}", recording.target_name(index), pictures.join(" and "));
    if target.has(abi::TARGET_COMPUTE) {
        return line + if size.is_some() { "compute" } else { "compute, not run" };
    }
    line += &size.map_or(", not run".into(), |(width, height)| format!(", {width}x{height}"));
    for (flag, what) in [
        (abi::TARGET_CLEAR_COLOR, "colour"),
        (abi::TARGET_CLEAR_DEPTH, "depth"),
        (abi::TARGET_CLEAR_STENCIL, "stencil"),
    ] {
        if target.has(flag) {
            line += &format!(", clears {what}");
        }
    }
    if target.effects.is_some() {
        line += ", has effects";
    }
    if target.has(abi::TARGET_WARM_UP) {
        line += ", only warms up";
    }
    line
}

pub fn explain(frame: &Frame, notes: &[Note], instancing: bool, name: Namer<'_>) -> Result<String> {
    let mut out = String::new();
    let mut current = None;
    let mut last = None::<&Run>;
    let mut last_remarks = Vec::new();
    let mut targets = 0_u32;
    let mut jobs = 0;
    let mut batches = 0_u32;
    let mut draws = 0;
    for note in notes {
        heap::check_room()?;
        out.try_reserve(NOTE_BYTES)?;
        let (batch, recording) = match (note, current) {
            (&Note::Target { recording, index, size }, _) => {
                let recording = *current.insert(&frame.recordings[recording]);
                _ = writeln!(out, "{}", target_line(recording, index, size, name));
                last = None;
                last_remarks.clear();
                targets += 1;
                continue;
            }
            (&Note::Shadows { draws: own }, _) => {
                _ = writeln!(out, "  shadows: {}", count(own, "draw"));
                draws += own;
                continue;
            }
            (&Note::Culled { jobs: culled, instances }, _) => {
                if instances > 0 {
                    _ = writeln!(
                        out,
                        "  culled: {}, {}",
                        count(culled, "whole job"),
                        count(instances, "instance")
                    );
                }
                continue;
            }
            (Note::Batch(batch), Some(recording)) => (batch, recording),
            (Note::Batch(_), None) => continue,
        };
        if last.is_none_or(|last| !recording.alike(last.state, batch.run.state)) {
            let defaults: Vec<_> = options(Settings::DEFAULT.options, name).collect();
            let set = settings(recording, batch.run.state, name);
            let set: Vec<String> = (set.into_iter().filter(|field| !defaults.contains(field)))
                .map(|(field, value)| format!("{field} = {value}"))
                .collect();
            let state = if set.is_empty() { "defaults".into() } else { set.join("; ") };
            _ = writeln!(out, "  state: {state}");
        }
        jobs += batch.jobs;
        batches += 1;
        draws += batch.draws as u32;
        let outcome = match (&batch.dropped, batch.draws) {
            (Some(cause), _) => format!("dropped: {cause}"),
            (None, _) if batch.run.visual.kind() == Some(Kind::Shader) => "dispatched".into(),
            (None, 0) if batch.instances > 0 => {
                format!("{} in the draw before", count(batch.instances, "instance"))
            }
            (None, 0) if batch.culled > 0 => "out of view".into(),
            (None, 0) => "nothing to see".into(),
            (None, draws) => {
                format!("{} in {}", count(batch.instances, "instance"), count(draws as u32, "draw"))
            }
        };
        let visual = name(batch.run.visual);
        _ = writeln!(out, "    batch {batches}: {visual}, {}, {outcome}", count(batch.jobs, "job"));
        let reason = match last.replace(&batch.run) {
            Some(last) => break_reason(recording, last, batch, instancing, name),
            None => "the target starts".into(),
        };
        _ = writeln!(out, "      new batch because {reason}");
        let mut remarks = batch.lifting_lines(recording, name);
        remarks.extend(
            batch.not_culled.map(|cause| format!("not culled, because {}", cause.reason())),
        );
        // A state's batches mostly have the same remarks, which are made once.
        if remarks != last_remarks {
            remarks.iter().for_each(|remark| _ = writeln!(out, "      {remark}"));
            last_remarks = remarks;
        }
    }
    let batches = format!("{batches} batch{}", if batches == 1 { "" } else { "es" });
    let summary = format!(
        "frame: {}, {}, {batches}, {}\n",
        count(targets, "target"),
        count(jobs, "job"),
        count(draws, "draw")
    );
    out.try_reserve(summary.len())?;
    out.insert_str(0, &summary);
    Ok(out)
}
