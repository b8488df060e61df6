//! Times contenders in alternating rounds, and checks that they drew the same.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use glam::Mat4;
use serde_json::Value;

use super::cubes::{self, SIZE};
use crate::measure::own_cpu;

const ROUNDS: usize = 15;
const FRAMES: usize = 4;

pub trait Contender {
    /// The recording calls, and nothing else.
    fn record(&mut self, pose: &[Mat4]) -> Result<()>;
    fn end_frame(&mut self) -> Result<()>;
    /// Waits until all is drawn, and gives RGBA rows from the top down.
    fn read(&mut self) -> Result<Vec<u8>>;
    /// The CPU time so far of the library's own threads, other than the calling one.
    fn background_cpu(&self) -> Duration {
        Duration::ZERO
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pixels {
    Compared,
    /// The driver is told to draw nothing. Another heat compares the same calls' pixels.
    NotDrawn,
}

/// What each round measures: ns for each cube, twice, and ms for each frame.
pub const FIGURES: [&str; 3] = ["record_ns_per_object", "library_cpu_ns_per_object", "frame_ms"];

/// In the order of [`FIGURES`].
pub type Figures = [f64; 3];

/// A round ends in a read-back, so that no contender leaves work for the next one's time.
fn round(contender: &mut dyn Contender, start_pose: &[Mat4]) -> Result<(Figures, Vec<u8>)> {
    let mut pose = start_pose.to_vec();
    let start = Instant::now();
    let start_cpu = own_cpu() + contender.background_cpu();
    let mut moving = Duration::ZERO;
    let mut recording = Duration::ZERO;
    for _ in 0..FRAMES {
        let before = own_cpu();
        cubes::advance(&mut pose);
        let moved = own_cpu();
        contender.record(&pose)?;
        moving = moving + (moved - before);
        recording = recording + (own_cpu() - moved);
        contender.end_frame()?;
    }
    let pixels = contender.read()?;
    let each = |time: Duration| time.as_secs_f64() * 1e9 / (FRAMES * pose.len()) as f64;
    let cpu = own_cpu() + contender.background_cpu() - start_cpu - moving;
    let figures = [each(recording), each(cpu), start.elapsed().as_secs_f64() * 1e3 / FRAMES as f64];
    Ok((figures, pixels))
}

/// The contenders multiply their matrices in different orders, so an edge may round differently,
/// and of two cubes at one depth either may show.
fn compare(name: &str, picture: &[u8], expected: Option<&[u8]>) -> Result<()> {
    let count = picture.chunks(4).filter(|pixel| pixel[3] != 0).count();
    ensure!(
        (SIZE * SIZE / 20..SIZE * SIZE / 2).contains(&count),
        "the cubes of {name} cover {count} pixels, which is not the ring"
    );
    let pairs = picture.chunks(4).zip(expected.unwrap_or(picture).chunks(4));
    let differing =
        pairs.filter(|(a, b)| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 1)).count();
    ensure!(differing * 100 <= count, "{name} differs from kakan in {differing} of {count} pixels");
    Ok(())
}

/// Each contender comes with its name and its count of cubes. Gives their rounds by name.
pub fn race(
    mut contenders: Vec<(&str, usize, &mut dyn Contender)>,
    pixels: Pixels,
) -> Result<Value> {
    let mut results = vec![Vec::new(); contenders.len()];
    // Round 0 warms up.
    for number in
        0..=if contenders.iter().any(|each| each.1 > 500_000) { ROUNDS / 3 } else { ROUNDS }
    {
        let mut first: Option<(usize, Vec<u8>)> = None;
        for ((name, count, contender), results) in contenders.iter_mut().zip(&mut results) {
            let (figures, picture) = round(*contender, &cubes::pose(*count, number as f32 * 0.4))?;
            results.extend((number > 0).then_some(figures));
            let expected = first.as_ref().filter(|first| first.0 == *count).map(|first| &*first.1);
            if pixels == Pixels::Compared {
                compare(name, &picture, expected)?;
            }
            first.get_or_insert((*count, picture));
        }
    }
    Ok(contenders
        .iter()
        .zip(results)
        .map(|(each, rounds)| (each.0, serde_json::json!(rounds)))
        .collect())
}
