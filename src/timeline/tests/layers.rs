//! Layers and split advances, against plain simulations of a game that uses every call.

use std::collections::BTreeSet;

use proptest::{collection::vec, prelude::*};

use super::*;

/// No run spawns more objects than this.
const IDS: Id = 2000;
const PLAYERS: Id = 40;

fn mix(a: u64, b: u64) -> u64 {
    let bits = (a ^ b.rotate_left(29)).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    bits ^ bits >> 32
}

fn place(dice: u64) -> [f32; 3] {
    [(dice >> 8) % 40, 0, (dice >> 16) % 40].map(|each| each as f32)
}

/// One layer of a timeline, and the objects that were touched in it. Each state is a hash of all
/// that its object has seen, so any difference in order spreads.
struct Game<'a> {
    timeline: &'a mut Timeline,
    layer: usize,
    touched: BTreeSet<Id>,
}

impl<'a> Game<'a> {
    fn new(timeline: &'a mut Timeline, layer: usize) -> Self {
        Self { timeline, layer, touched: BTreeSet::new() }
    }

    fn state(&self, id: Id) -> Option<u64> {
        Some(bytemuck::pod_read_unaligned(&self.timeline.get(self.layer, id).ok()?.0.state))
    }

    fn spawn(&mut self, dice: u64, wake: Time) {
        let state = Some(&dice.to_ne_bytes()[..]);
        let radius = Some(1.0);
        let change =
            Change { state, radius, wake: Some(wake), ..following(&[waypoint(0, place(dice))]) };
        self.touched.insert(self.timeline.spawn(self.layer, &change).unwrap());
    }

    /// Does one thing to an object, if it is alive, as an input or another's think may.
    fn mutate(&mut self, id: Id, dice: u64) {
        let layer = self.layer;
        let now = self.timeline.layer(layer).unwrap().now;
        let Some(state) = self.state(id).map(|state| mix(state, dice).to_ne_bytes()) else {
            return;
        };
        let soon = now + (dice >> 8) as Time % 3;
        match dice % 8 {
            0 => self.timeline.kill(layer, id).unwrap(),
            1 => return self.spawn(mix(dice, id), soon),
            2..5 if soon >= self.timeline.get(layer, id).unwrap().0.wake => {
                return self.timeline.wake(layer, id, soon).unwrap();
            }
            2..5 => self.timeline.wake(layer, id, soon).unwrap(),
            _ => self
                .timeline
                .change(layer, id, &Change { state: Some(&state), ..Change::default() })
                .unwrap(),
        }
        self.touched.insert(id);
    }

    fn think(&mut self, id: Id, time: Time) {
        self.touched.insert(id);
        let here = self.timeline.pose(self.layer, id, time as f64).unwrap().unwrap().position;
        let sweep = Sweep { to_time: time + 5, ..sphere(time, here, 4.0) };
        let near = self.timeline.query(self.layer, &sweep, 0, id).unwrap().to_vec();
        let seen = near.iter().chain([&id]).map(|&each| self.state(each).unwrap());
        let dice = seen.fold(time as u64, mix);
        // In fives, so that many are due in one tick.
        let wake = (time / 5 + 1 + (dice >> 24) as Time % 8) * 5;
        let flight = following(&[waypoint(time, here), waypoint(wake, place(dice))]);
        let change = Change { wake: Some(wake), state: Some(&dice.to_ne_bytes()), ..flight };
        self.timeline.change(self.layer, id, &change).unwrap();
        self.mutate(near.first().copied().unwrap_or(id), dice);
    }

    fn advance(&mut self, to: Time) {
        let mut advance = self.timeline.advance(self.layer, to).unwrap();
        while let Some(turn) = self.timeline.next_turn(&mut advance).unwrap() {
            let id = turn.object.id;
            let time = turn.time;
            self.think(id, time);
        }
    }

    /// Applies the inputs from now up to but not including `to`, each at its time.
    fn play(&mut self, inputs: &[Input], to: Time) {
        let from = self.timeline.layer(self.layer).unwrap().now;
        let mut inputs = inputs.to_vec();
        inputs.sort_unstable();
        for (time, id, dice) in inputs.into_iter().filter(|input| (from..to).contains(&input.0)) {
            self.advance(time);
            self.mutate(id, dice);
        }
        self.advance(to);
    }
}

type Input = (Time, Id, u64);

fn input(times: std::ops::Range<Time>) -> impl Strategy<Value = Input> {
    (times, 1..=PLAYERS, any::<u64>())
}

/// A timeline of which half the objects sleep until they are woken, or until long after.
fn start(seed: u64) -> Timeline {
    let mut timeline = empty();
    for dice in (0..PLAYERS).map(|each| mix(seed, each)) {
        let wake = [0, (dice >> 32) as Time % 50, 10_000, NEVER][dice as usize % 4];
        Game::new(&mut timeline, 0).spawn(dice, wake);
    }
    timeline
}

fn world(timeline: &Timeline, layer: usize) -> (Time, Vec<Object>) {
    let objects: Vec<_> = (1..IDS).filter_map(|id| timeline.find(layer, id).cloned()).collect();
    assert_eq!(objects.len(), timeline.layer(layer).unwrap().objects);
    (timeline.layer(layer).unwrap().now, objects)
}

#[derive(Clone, Debug)]
enum Step {
    Advance(Time),
    Mutate(Id, u64),
    Fork,
    Drop,
    Swap,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => (0..15_i64).prop_map(Step::Advance),
        6 => (1..PLAYERS + 10, any::<u64>()).prop_map(|(id, dice)| Step::Mutate(id, dice)),
        3 => Just(Step::Fork),
        1 => Just(Step::Drop),
        1 => Just(Step::Swap),
    ]
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn after_a_late_input_a_layer_run_again_is_a_full_simulation_and_copied_only_what_it_touched(
        seed: u64,
        mut inputs in vec(input(0..150), 0..20),
        late in input(100..150),
    ) {
        let mut timeline = start(seed);
        Game::new(&mut timeline, 0).play(&inputs, 100);
        let confirmed = world(&timeline, 0);
        timeline.fork(1).unwrap();
        Game::new(&mut timeline, 1).play(&inputs, 150);

        inputs.push(late);
        timeline.fork(1).unwrap();
        let mut again = Game::new(&mut timeline, 1);
        again.play(&inputs, 150);
        let touched = again.touched;
        let mut full = start(seed);
        Game::new(&mut full, 0).play(&inputs, 150);
        prop_assert_eq!(world(&timeline, 1), world(&full, 0));
        prop_assert_eq!(world(&timeline, 0), confirmed);

        let alive = world(&timeline, 1).1.into_iter().map(|object| object.id);
        let (copied, shared): (Vec<Id>, Vec<Id>) = alive.partition(|id| touched.contains(id));
        prop_assert_eq!(timeline.layer(1).unwrap().copies(), copied.len());
        prop_assert!(shared.iter().all(|&id| timeline.get(1, id).unwrap().1 == 0));
    }

    #[test]
    fn advancing_in_one_step_or_in_many_gives_the_same_world(
        seed: u64,
        steps in vec(0..9_i64, 1..40),
        layer in 0..2_usize,
    ) {
        let mut whole = start(seed);
        let mut split = start(seed);
        let mut time = 0;
        split.fork(1).unwrap();
        for step in steps {
            time += step;
            Game::new(&mut split, layer).advance(time);
        }
        Game::new(&mut whole, 0).advance(time);
        prop_assert_eq!(world(&split, layer), world(&whole, 0));
        prop_assert_eq!(split.layer(layer).unwrap().thinks, whole.layer(0).unwrap().thinks);
    }

    /// Lower layers change under higher ones here, and all go through the bytes of a hot swap.
    #[test]
    fn each_layer_behaves_like_a_whole_copy(seed: u64, steps in vec((0..12_usize, step()), 1..50)) {
        let mut timeline = start(seed);
        let mut copies = vec![start(seed)];
        for (layer, step) in steps {
            let layer = layer % copies.len();
            let now = timeline.layer(layer).unwrap().now;
            let games = [Game::new(&mut timeline, layer), Game::new(&mut copies[layer], 0)];
            match step {
                Step::Advance(by) => games.into_iter().for_each(|mut game| game.advance(now + by)),
                Step::Mutate(id, dice) => {
                    games.into_iter().for_each(|mut game| game.mutate(id, dice));
                }
                Step::Fork => {
                    timeline.fork(layer + 1).unwrap();
                    copies.truncate(layer + 1);
                    copies.push(copies[layer].clone());
                }
                Step::Drop if layer == 0 => {}
                Step::Drop => {
                    timeline.drop_layer(layer).unwrap();
                    copies.truncate(layer);
                }
                Step::Swap => {
                    let bytes = rmp_serde::to_vec_named(&timeline).unwrap();
                    timeline = rmp_serde::from_slice(&bytes).unwrap();
                }
            }
        }
        prop_assert_eq!(timeline.layer_count(), copies.len());
        for (layer, copy) in copies.iter().enumerate() {
            prop_assert_eq!(world(&timeline, layer), world(copy, 0));
        }
    }
}

#[test]
fn a_change_below_is_copied_up_once_and_a_needless_wake_copies_nothing() {
    let mut timeline = start(1);
    let due = timeline.spawn(0, &waking(5)).unwrap();
    timeline.fork(1).unwrap();
    timeline.fork(2).unwrap();
    (0..2).for_each(|_| timeline.change(0, 1, &waking(77)).unwrap());
    timeline.wake(2, due, 5).unwrap();
    let copies = [1, 2].map(|layer| timeline.layer(layer).unwrap().copies());
    assert_eq!((copies, timeline.get(2, 1).unwrap().1), ([1, 0], 1));
}

#[test]
fn a_layer_that_cannot_be_is_refused() {
    let mut timeline = empty();
    let results =
        [timeline.fork(0), timeline.fork(2), timeline.drop_layer(0), timeline.drop_layer(1)];
    assert_eq!(results.map(code), [Some(Code::OutOfRange); 4]);
    assert_eq!(code((1..=64).try_for_each(|layer| timeline.fork(layer))), Some(Code::Limit));
    assert_eq!(timeline.layer_count(), 64);
}
