//! Times contenders in alternating rounds, and checks that they drew the same.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    measure::{median, own_cpu},
    picture,
    session::Session,
};

const FRAMES: usize = 4;

/// What the contenders of a race draw.
pub trait Subject {
    /// All that changes from frame to frame.
    type Pose: ?Sized;

    /// The pose of `count` objects with which a round starts.
    fn start(&self, count: usize, round: usize) -> Box<Self::Pose>;
    /// The game's own work before each frame, which is not counted as a library's.
    fn advance(&self, pose: &mut Self::Pose);
    /// Fails for a picture so plain that agreeing with it would prove nothing.
    fn check(&self, picture: &[u8]) -> Result<()>;
}

pub trait Contender<Pose: ?Sized> {
    /// The recording calls, and any culling and sorting that the host does for them.
    fn record(&mut self, pose: &Pose) -> Result<()>;
    fn end_frame(&mut self) -> Result<()>;
    /// Waits until all is drawn, and gives RGBA rows from the top down.
    fn read(&mut self) -> Result<Vec<u8>>;
    /// The CPU time so far of the library's own threads, other than the calling one.
    fn background_cpu(&self) -> Duration {
        Duration::ZERO
    }
}

/// A contender that is kakan, and so has statistics.
pub trait HasSession {
    fn session(&self) -> &Session<'_>;
}

/// A contender with its name and its count of objects.
pub type Entry<'a, Pose> = (&'a str, usize, &'a mut dyn Contender<Pose>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pixels {
    Compared,
    /// The driver is told to draw nothing. Another heat compares the same calls' pixels.
    NotDrawn,
}

/// What each round measures: ns for each object, twice, and ms for each frame.
pub const FIGURES: [&str; 3] = ["record_ns_per_object", "library_cpu_ns_per_object", "frame_ms"];

/// In the order of [`FIGURES`].
type Figures = [f64; 3];

/// A round ends in a read-back, so that no contender leaves work for the next one's time.
fn round<S: Subject>(
    subject: &S,
    contender: &mut dyn Contender<S::Pose>,
    count: usize,
    number: usize,
) -> Result<(Figures, Vec<u8>)> {
    let mut pose = subject.start(count, number);
    let start = Instant::now();
    let start_cpu = own_cpu() + contender.background_cpu();
    let mut moving = Duration::ZERO;
    let mut recording = Duration::ZERO;
    for _ in 0..FRAMES {
        let before = own_cpu();
        subject.advance(&mut pose);
        let moved = own_cpu();
        contender.record(&pose)?;
        moving += moved - before;
        recording += own_cpu() - moved;
        contender.end_frame()?;
    }
    let pixels = contender.read()?;
    let each = |time: Duration| time.as_secs_f64() * 1e9 / (FRAMES * count) as f64;
    let cpu = own_cpu() + contender.background_cpu() - start_cpu - moving;
    let figures = [each(recording), each(cpu), start.elapsed().as_secs_f64() * 1e3 / FRAMES as f64];
    Ok((figures, pixels))
}

/// Gives each contender's rounds by its name. Pictures are compared with the first contender's.
pub fn race<S: Subject>(
    subject: &S,
    mut contenders: Vec<Entry<'_, S::Pose>>,
    rounds: usize,
    pixels: Pixels,
) -> Result<Value> {
    let mut results = vec![Vec::new(); contenders.len()];
    // Round 0 warms up.
    for number in 0..=rounds {
        let mut first: Option<(usize, Vec<u8>)> = None;
        for ((name, count, contender), results) in contenders.iter_mut().zip(&mut results) {
            let (figures, drawn) = round(subject, *contender, *count, number)?;
            results.extend((number > 0).then_some(figures));
            let (first_count, expected) = first.get_or_insert_with(|| (*count, drawn.clone()));
            if pixels == Pixels::Compared {
                let whose = || format!("the picture of {name} in round {number}");
                subject.check(&drawn).with_context(whose)?;
                if first_count == count {
                    picture::compare(&drawn, expected).with_context(whose)?;
                }
            }
        }
    }
    Ok(contenders.iter().zip(results).map(|(each, rounds)| (each.0, json!(rounds))).collect())
}

/// Has kakan draw one more frame after a race, and adds its counts to the race's report.
pub fn report_steady_frame<Pose: ?Sized>(
    report: &mut Value,
    kakan: &mut (impl Contender<Pose> + HasSession),
    pose: &Pose,
) -> Result<()> {
    let before = kakan.session().stats()?.heap_allocations;
    kakan.record(pose)?;
    kakan.end_frame()?;
    let stats = kakan.session().stats()?;
    let allocations = stats.heap_allocations - before;
    ensure!(allocations == 0, "a steady frame made {allocations} allocations");
    report["steady_frame_allocations"] = allocations.into();
    report["kakan_draw_calls"] = stats.draw_calls.into();
    report["kakan_instances"] = stats.instances.into();
    report["device"] = kakan.session().device_name()?.into();
    Ok(())
}

/// One contender's figure over another's, where `figure` is a place in [`FIGURES`].
/// The machine's speed drifts, so this is the median of the ratios within a round.
pub fn ratio(report: &Value, figure: usize, over: &str, under: &str) -> Result<f64> {
    let over = rounds(&report[over])?;
    let under = rounds(&report[under])?;
    Ok(median(over.iter().zip(under).map(|(over, under)| over[figure] / under[figure])))
}

/// Replaces each contender's rounds with the median of each figure.
pub fn summarize(report: &mut Value) -> Result<()> {
    let values = report.as_object_mut().context("a heat has no report")?.values_mut();
    for contender in values.filter(|value| value.is_array()) {
        let rounds = rounds(contender)?;
        *contender = (0..)
            .zip(FIGURES)
            .map(|(at, name)| (name, median(rounds.iter().map(|round| round[at]))))
            .collect();
    }
    Ok(())
}

fn rounds(contender: &Value) -> Result<Vec<Figures>> {
    Ok(serde_json::from_value(contender.clone())?)
}
