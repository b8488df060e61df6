//! Times contenders in alternating rounds, and checks that they drew the same.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use glam::Mat4;

use crate::cubes::{self, COUNT, SIZE};

const ROUNDS: usize = 25;
const FRAMES: usize = 4;

pub trait Contender {
    /// The recording calls, and nothing else.
    fn record(&mut self, pose: &[Mat4]);
    fn end_frame(&mut self) -> Result<()>;
    /// Waits until all is drawn, and gives RGBA rows from the top down.
    fn read(&mut self) -> Result<Vec<u8>>;
    /// The CPU time so far of the library's own threads, other than the calling one.
    fn background_cpu(&self) -> Duration {
        Duration::ZERO
    }
}

pub fn cpu_time(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write to.
    assert_eq!(unsafe { libc::clock_gettime(clock, &mut time) }, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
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
    let own_cpu = || cpu_time(libc::CLOCK_THREAD_CPUTIME_ID);
    let mut pose = start_pose.to_vec();
    let (start, start_cpu) = (Instant::now(), own_cpu() + contender.background_cpu());
    let (mut moving, mut recording) = (Duration::ZERO, Duration::ZERO);
    for _ in 0..FRAMES {
        let before = own_cpu();
        cubes::advance(&mut pose);
        let moved = own_cpu();
        contender.record(&pose);
        (moving, recording) = (moving + (moved - before), recording + (own_cpu() - moved));
        contender.end_frame()?;
    }
    let pixels = contender.read()?;
    let each = |time: Duration| time.as_secs_f64() * 1e9 / (FRAMES * COUNT) as f64;
    let cpu = own_cpu() + contender.background_cpu() - start_cpu - moving;
    let figures = [each(recording), each(cpu), start.elapsed().as_secs_f64() * 1e3 / FRAMES as f64];
    Ok((figures, pixels))
}

/// The contenders multiply their matrices in different orders, so an edge may round differently.
fn check_coverage(pictures: &[Vec<u8>]) -> Result<()> {
    let covered =
        |picture: &[u8]| picture.chunks(4).map(|pixel| pixel[3] != 0).collect::<Vec<bool>>();
    let first = covered(&pictures[0]);
    let count = first.iter().filter(|&&is_covered| is_covered).count();
    ensure!(
        (SIZE * SIZE / 10..SIZE * SIZE / 2).contains(&count),
        "the cubes cover {count} pixels, which is not the ring"
    );
    for other in &pictures[1..] {
        let differing = first.iter().zip(covered(other)).filter(|(a, b)| **a != *b).count();
        ensure!(
            differing * 500 <= count,
            "the contenders differ in {differing} of {count} covered pixels"
        );
    }
    Ok(())
}

/// Gives each contender's rounds.
pub fn race<const N: usize>(
    mut contenders: [&mut dyn Contender; N],
    pixels: Pixels,
) -> Result<[Vec<Figures>; N]> {
    let mut results = [const { Vec::new() }; N];
    // Round 0 warms up.
    for number in 0..=ROUNDS {
        let pose = cubes::pose(number as f32 * 0.4);
        let mut pictures = Vec::new();
        for (contender, results) in contenders.iter_mut().zip(&mut results) {
            let (figures, picture) = round(*contender, &pose)?;
            results.extend((number > 0).then_some(figures));
            pictures.push(picture);
        }
        if pixels == Pixels::Compared {
            check_coverage(&pictures)?;
        }
    }
    Ok(results)
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    percentile(values, 0.5)
}

pub fn percentile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() as f64 * share) as usize]
}
