mod contacts;
mod containers;
mod layers;
mod long_plans;
mod scheduling;
mod space;

use super::{object::Object, *};
use crate::error::Code;

fn waypoint(time: Time, position: [f32; 3]) -> Waypoint {
    Waypoint { time, pose: Pose { position, rotation: [0.0; 4], scale: [0.0; 3] } }
}

fn plan(waypoints: &[Waypoint]) -> Result<Plan> {
    let mut plan = Plan::default();
    plan.fill(waypoints.iter().copied().map(Ok)).map(|()| plan)
}

fn following(waypoints: &[Waypoint]) -> Change<'static> {
    Change { plan: Some(plan(waypoints).unwrap().waypoints().to_vec().leak()), ..Change::default() }
}

fn waking(time: Time) -> Change<'static> {
    Change { wake: Some(time), ..Change::default() }
}

fn sphere(time: Time, position: [f32; 3], radius: f32) -> Sweep {
    Sweep { from_time: time, to_time: time, position, travel: [0.0; 3], radius }
}

fn empty() -> Timeline {
    Timeline::new(0, 8.0).unwrap()
}

fn code<T>(result: Result<T>) -> Option<Code> {
    result.err().map(|error| error.code())
}

/// Advances, with rules that get the object's id and the time.
fn run(
    timeline: &mut Timeline,
    layer: usize,
    to: Time,
    mut rules: impl FnMut(&mut Timeline, Id, Time),
) -> Result<()> {
    let mut advance = timeline.advance(layer, to)?;
    while let Some(Turn { object: &Object { id, .. }, time, .. }) =
        timeline.next_turn(&mut advance)?
    {
        rules(timeline, id, time);
    }
    Ok(())
}
