use std::collections::BTreeMap;

use proptest::prelude::*;

use crate::features::worlds::cells::*;

fn rules(radii: &[u32]) -> Rules {
    Rules {
        radii: radii.into(),
        hysteresis: 0.25,
        look_ahead: 1.0,
        retry: 1.0,
        memory_budget: 0,
        upload_budget: 1,
    }
}

fn size(cell: Cell, lod: u8) -> u64 {
    (1000 + 500 * (cell.0 + cell.1).rem_euclid(3) as u64) >> (2 * lod)
}

fn exists(cell: Cell) -> bool {
    (cell.0 - 2 * cell.1).rem_euclid(7) != 3
}

/// A residency of cells of size 1, and what a world would hold for it.
struct Game {
    residency: Residency,
    held: BTreeMap<Cell, u8>,
    taken: Vec<Request>,
    now: f64,
    loads: usize,
}

impl Game {
    fn new(wrap: [i64; 2], rules: Rules) -> Self {
        let residency = Residency::new(Space { cell_size: 1.0, wrap, ..Space::default() }, rules);
        Self { residency, held: BTreeMap::new(), taken: Vec::new(), now: 0.0, loads: 0 }
    }

    fn plan(&mut self) {
        self.residency
            .plan(|cell, is_unloaded| assert!(!is_unloaded || self.held.remove(&cell).is_some()));
    }

    fn go(&mut self, index: usize, x: f64, z: f64, speed: f64) {
        let (place, _) =
            self.residency.space.rebase(Place { cell: Cell(0, 0), local: [x, 0.0, z] }).unwrap();
        self.residency
            .observe(index, Some(Observer { place, velocity: [speed, 0.0, 0.0] }))
            .unwrap();
        self.plan();
    }

    fn take(&mut self) -> Option<Request> {
        let request = self.residency.take(self.now).ok()?;
        assert!(
            !self
                .taken
                .iter()
                .any(|other| other.cell == request.cell && self.residency.is_wanted(*other))
        );
        self.taken.push(request);
        Some(request)
    }

    fn answer(&mut self, at: usize, fails: bool) {
        let request @ Request { cell, lod, .. } = self.taken.remove(at);
        let loaded =
            if exists(cell) { Answer::Loaded { bytes: size(cell, lod) } } else { Answer::Absent };
        if self.residency.answer(request, if fails { Answer::Failed } else { loaded }, self.now)
            && !fails
            && exists(cell)
        {
            let mut is_cancelled = false;
            self.residency.plan(|dropped, is_unloaded| {
                is_cancelled |= dropped == cell;
                assert!(!is_unloaded || self.held.remove(&dropped).is_some());
            });
            self.residency.admit(cell);
            self.held.extend((!is_cancelled).then_some((cell, lod)));
            self.loads += 1;
        }
        assert!(!self.residency.answer(request, loaded, self.now), "a second answer counts");
        self.plan();
    }

    /// Gives the requests that it took.
    fn settle(&mut self) -> Vec<Request> {
        let mut all = Vec::new();
        self.now += 1e3;
        while !self.taken.is_empty() || self.take().inspect(|request| all.push(*request)).is_some()
        {
            self.answer(0, false);
            assert!(all.len() < 2000, "it never settles");
        }
        all
    }
}

#[derive(Clone, Debug)]
enum Step {
    Move(usize, f64, f64),
    Take,
    Answer(prop::sample::Index, bool),
    Wait,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let by = || prop_oneof![5 => -0.7..0.7, 1 => -30.0..30.0];
    let step = prop_oneof![
        2 => (0..2_usize, by(), by()).prop_map(|(index, x, z)| Step::Move(index, x, z)),
        6 => Just(Step::Take),
        5 => (any::<prop::sample::Index>(), prop::bool::weighted(0.2))
            .prop_map(|(at, fails)| Step::Answer(at, fails)),
        1 => Just(Step::Wait),
    ];
    prop::collection::vec(step, 0..300)
}

/// Gives where the observers end.
fn play(game: &mut Game, steps: Vec<Step>) -> [[f64; 2]; 2] {
    let mut places = [[0.5, 0.5], [-3.3, 1.9]];
    (0..2).for_each(|index| game.go(index, places[index][0], places[index][1], 0.0));
    for step in steps {
        match step {
            Step::Move(index, x, z) => {
                places[index] = [places[index][0] + x, places[index][1] + z];
                game.go(index, places[index][0], places[index][1], 0.0);
            }
            Step::Take => _ = game.take(),
            Step::Answer(at, fails) if !game.taken.is_empty() => {
                game.answer(at.index(game.taken.len()), fails)
            }
            Step::Answer(..) | Step::Wait => game.now += 0.7,
        }
    }
    game.settle();
    places
}

/// The model: each cell's finest ring around any point within `margin` of any observer.
fn rings(wrap: [i64; 2], radii: &[u32], places: [[f64; 2]; 2], margin: f64) -> BTreeMap<Cell, u8> {
    let mut all = BTreeMap::new();
    let nudges = [-margin, 0.0, margin];
    for ([x, z], (dx, dz)) in places
        .into_iter()
        .flat_map(|at| nudges.into_iter().flat_map(move |x| nudges.map(|z| (at, (x, z)))))
    {
        for (lod, &radius) in (0..).zip(radii) {
            let span = |at: f64| {
                at.floor() as i64 - i64::from(radius)..=at.floor() as i64 + i64::from(radius)
            };
            let fold = |at: i64, wrap: i64| if wrap == 0 { at } else { at.rem_euclid(wrap) };
            for cell in span(x + dx)
                .flat_map(|x| span(z + dz).map(move |z| Cell(fold(x, wrap[0]), fold(z, wrap[1]))))
            {
                all.entry(cell).and_modify(|old: &mut u8| *old = lod.min(*old)).or_insert(lod);
            }
        }
    }
    all.retain(|cell, _| exists(*cell));
    all
}

proptest! {
    #![proptest_config(crate::seeded(150))]

    #[test]
    fn slow_failing_and_disorderly_loaders_end_with_the_rings_of_the_model(
        steps in steps(),
        wrap in [0..6_i64, 0..6_i64],
        radii in prop::sample::select(vec![vec![1], vec![0, 2], vec![1, 2, 3]]),
    ) {
        let mut game = Game::new(wrap, rules(&radii));
        let places = play(&mut game, steps);
        let wanted = rings(wrap, &radii, places, 0.0);
        let kept = rings(wrap, &radii, places, 0.25);
        for (cell, lod) in &wanted {
            prop_assert!(game.held.get(cell).is_some_and(|held| held <= lod), "{cell} lacks level {lod}");
        }
        for (cell, lod) in &game.held {
            prop_assert!(kept.get(cell).is_some_and(|kept| kept <= lod), "{cell} is held at level {lod}");
        }
        let progress = game.residency.progress(game.residency.observer(1).unwrap().place.cell);
        let side = |wrap: i64| (2 * radii.last().unwrap() + 1).min(if wrap == 0 { 99 } else { wrap as u32 });
        let count = side(wrap[0]) * side(wrap[1]);
        prop_assert_eq!(progress, Progress { wanted: count, ready: count, failed: 0 });
    }

    #[test]
    fn a_budget_holds_once_the_loads_end_and_spares_the_observers_cells(
        steps in steps(),
        memory_budget in 1..30_000_u64,
    ) {
        let mut game = Game::new([0; 2], Rules { memory_budget, ..rules(&[1, 2, 3]) });
        play(&mut game, steps);
        let own = [0, 1].map(|index| game.residency.observer(index).unwrap().place.cell);
        let total: u64 = game.held.iter().map(|(cell, lod)| size(*cell, *lod)).sum();
        prop_assert!(total <= memory_budget || game.held.keys().all(|cell| own.contains(cell)), "{total} bytes");
        for cell in own {
            prop_assert_eq!(game.held.get(&cell), exists(cell).then_some(&0));
            let progress = game.residency.progress(cell);
            prop_assert_eq!(progress.ready, progress.wanted);
        }
    }
}

#[test]
fn a_budget_takes_far_detail_before_near_detail_and_both_before_any_cell() {
    let held = |memory_budget| {
        let mut game = Game::new([0; 2], rules(&[1, 2, 3]));
        game.go(0, 0.5, 0.5, 0.0);
        game.settle();
        game.residency.set_rules(Rules { memory_budget, ..rules(&[1, 2, 3]) }).unwrap();
        game.plan();
        game.settle();
        [Cell(1, 0), Cell(2, 2), Cell(3, 3)].map(|cell| game.held.get(&cell).copied())
    };
    assert_eq!(held(0), [Some(0), Some(1), Some(2)]);
    assert_eq!(held(17_000), [Some(0), Some(2), Some(2)]);
    assert_eq!(held(4_900), [Some(2), Some(2), Some(2)]);
    assert_eq!(held(2_500), [Some(2), None, None]);
}

#[test]
fn the_nearest_cells_come_first_and_those_ahead_before_those_behind() {
    let mut game = Game::new([0; 2], rules(&[2]));
    game.go(0, 0.5, 0.5, 0.0);
    let away: Vec<i64> =
        game.settle().iter().map(|each| each.cell.0.pow(2) + each.cell.1.pow(2)).collect();
    assert!(away.len() == 25 && away.is_sorted());

    let mut game = Game::new([0; 2], rules(&[1]));
    game.go(0, 0.5, 0.5, 1e9);
    let order: Vec<Cell> = game.settle().iter().map(|each| each.cell).collect();
    assert_eq!(order[..2], [Cell(0, 0), Cell(1, 0)]);
    assert!(order.len() == 15 && order.contains(&Cell(3, 0)));
}

#[test]
fn stepping_to_and_fro_over_a_border_loads_each_cell_once() {
    let mut game = Game::new([0; 2], rules(&[1, 2]));
    let mut after_two = 0;
    for step in 0..50 {
        game.go(0, if step % 2 == 0 { 0.9 } else { 1.1 }, 0.5, 0.0);
        game.settle();
        after_two = if step == 1 { game.loads } else { after_two };
    }
    assert_eq!(game.loads, after_two);
}

#[test]
fn a_failure_waits_twice_as_long_each_time_and_absence_is_final() {
    let mut game = Game::new([0; 2], rules(&[0]));
    game.go(0, 0.5, 0.5, 0.0);
    for wait in [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 128.0] {
        game.take().unwrap();
        game.answer(0, true);
        assert_eq!(game.residency.take(game.now + wait - 0.01), Err(Some(game.now + wait)));
        game.now += wait;
    }
    game.go(0, 3.5, 0.5, 0.0);
    assert_eq!(game.settle().len(), 1);
    assert_eq!((game.residency.take(1e9), game.held.len()), (Err(None), 0));
}

#[test]
fn under_a_budget_a_coarse_level_that_always_fails_leaves_no_cell_waiting_for_room() {
    for memory_budget in (10_000..24_000).step_by(1000) {
        let mut game = Game::new([0; 2], Rules { memory_budget, ..rules(&[1, 2]) });
        game.go(0, 0.5, 0.5, 0.0);
        game.settle();
        game.go(0, 2.5, 0.5, 0.0);
        while let Some(request) = game.take() {
            game.answer(0, request.lod == 1);
        }
        let Progress { wanted, ready, failed } = game.residency.progress(Cell(2, 0));
        assert_eq!(ready + failed, wanted, "with {memory_budget} bytes");
    }
}

#[test]
fn a_budget_holds_for_thousands_of_cells_that_are_all_requested_before_any_size_is_known() {
    for memory_budget in [50_000, 400_000, 1_000_000] {
        let mut game = Game::new([0; 2], Rules { memory_budget, ..rules(&[10, 20]) });
        game.go(0, 0.5, 0.5, 0.0);
        game.taken.extend(std::iter::from_fn(|| game.residency.take(0.0).ok()));
        assert_eq!(game.taken.len(), 41 * 41);
        game.settle();
        let total: u64 = game.held.iter().map(|(cell, lod)| size(*cell, *lod)).sum();
        assert!(total <= memory_budget && total > memory_budget * 9 / 10, "{total} bytes");
        assert_eq!(game.residency.find_pending(Cell(0, 0), None), None);
    }
}
