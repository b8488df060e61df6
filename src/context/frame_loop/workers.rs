//! The threads that do prepare work with the render thread. They start when a frame first has work
//! to share, and sleep between frames.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError},
    thread::{Builder, JoinHandle, available_parallelism},
};

use crate::{
    abi,
    context::{shared::Shared, tasks::Tasks},
    error::Result,
    frame::PrepareWork,
    handle::Handle,
    os::{clock, float, thread::lock},
    pacing::{Candidate, Skipper},
    peak::Peak,
};

static PROCESSORS: LazyLock<usize> =
    LazyLock::new(|| available_parallelism().map_or(1, |count| count.get().min(8)));

#[derive(Clone)]
pub enum Work {
    Task(abi::TaskCall),
    PrepareWork(Arc<dyn PrepareWork>),
}

#[derive(Clone)]
pub struct Item {
    pub visual: Handle,
    pub work: Work,
    pub is_for_any_thread: bool,
}

/// When an item ran, and on which thread. The render thread is 0.
pub struct Span {
    pub visual: Handle,
    pub thread: usize,
    pub times: [f64; 2],
}

#[derive(Default)]
pub struct Board {
    /// Mandatory items: the render thread's own, and any thread's. And how many of each are taken.
    mandatory: [Vec<Item>; 2],
    taken: [usize; 2],
    optional: Vec<Item>,
    candidates: Vec<Candidate>,
    /// While the optional items run: what chooses among them, and until when.
    choice: Option<(Skipper, f64)>,
    /// One that a worker drew, but only the render thread may run. No other is drawn meanwhile.
    parked: Option<usize>,
    /// While threads may take items.
    is_open: bool,
    running: usize,
    /// Workers with a greater number end.
    wanted: usize,
    pub spans: Vec<Span>,
    peak: Peak,
}

impl Board {
    /// Makes room for a frame's items. It comes once a frame, and frees the tables long after a large one.
    pub fn reserve(&mut self, count: usize) -> Result<()> {
        if self.peak.has_passed(count * size_of::<Item>()) {
            *self = Self {
                wanted: self.wanted,
                peak: std::mem::take(&mut self.peak),
                ..Self::default()
            };
        }
        for items in self.mandatory.iter_mut().chain([&mut self.optional]) {
            items.try_reserve(count)?;
        }
        self.candidates.try_reserve(count)?;
        Ok(self.spans.try_reserve(count)?)
    }

    pub fn add(&mut self, item: Item, candidate: Candidate) {
        if candidate.patience == 0 {
            return self.mandatory[usize::from(item.is_for_any_thread)].push(item);
        }
        self.optional.push(item);
        self.candidates.push(candidate);
    }

    pub fn is_empty(&self) -> bool {
        self.optional.is_empty() && self.mandatory.iter().all(Vec::is_empty)
    }

    pub fn clear(&mut self) {
        self.mandatory.iter_mut().for_each(Vec::clear);
        self.taken = [0; 2];
        self.optional.clear();
        self.candidates.clear();
        self.spans.clear();
    }

    /// The next item for this thread, and its index if it is optional.
    fn take(&mut self, thread: usize) -> Option<(Item, Option<usize>)> {
        let Some((skipper, end)) = &mut self.choice else {
            let list = (usize::from(thread > 0)..2)
                .find(|&list| self.taken[list] < self.mandatory[list].len())?;
            self.taken[list] += 1;
            return Some((self.mandatory[list][self.taken[list] - 1].clone(), None));
        };
        self.parked = self.parked.or_else(|| skipper.next_prepare(*end - clock::seconds()));
        let index =
            self.parked.take_if(|index| thread == 0 || self.optional[*index].is_for_any_thread)?;
        Some((self.optional[index].clone(), Some(index)))
    }
}

struct Pool {
    shared: Arc<Shared>,
    tasks: Arc<Tasks>,
    board: Mutex<Board>,
    /// For the workers, and for the render thread.
    has_work: Condvar,
    is_done: Condvar,
}

impl Pool {
    /// Runs items until there is none for this thread.
    fn work<'a>(
        &'a self,
        mut board: MutexGuard<'a, Board>,
        thread: usize,
    ) -> MutexGuard<'a, Board> {
        while board.is_open
            && let (was_parked, Some((item, index))) = (board.parked.is_some(), board.take(thread))
        {
            board.running += 1;
            drop(board);
            if was_parked {
                self.has_work.notify_all();
            }
            let start = clock::seconds();
            let run = || match &item.work {
                Work::Task(call) => self.tasks.call(call),
                Work::PrepareWork(prepare_work) => prepare_work.run(),
            };
            catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| self.shared.mark_failed());
            let end = clock::seconds();
            board = lock(&self.board);
            board.running -= 1;
            board.spans.push(Span { visual: item.visual, thread, times: [start, end] });
            if let Some(((skipper, _), index)) = board.choice.as_mut().zip(index) {
                skipper.prepared(index, end - start);
            }
        }
        board
    }

    fn serve(&self, thread: usize) {
        let mut board = lock(&self.board);
        while thread <= board.wanted {
            board = self.work(board, thread);
            self.is_done.notify_one();
            if thread <= board.wanted {
                board = self.has_work.wait(board).unwrap_or_else(PoisonError::into_inner);
            }
        }
    }
}

pub struct Workers {
    pool: Arc<Pool>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    pub fn new(shared: Arc<Shared>, tasks: Arc<Tasks>) -> Self {
        let pool = Pool {
            shared,
            tasks,
            board: Mutex::default(),
            has_work: Condvar::new(),
            is_done: Condvar::new(),
        };
        Self { pool: Arc::new(pool), threads: Vec::new() }
    }

    pub fn board(&self) -> MutexGuard<'_, Board> {
        lock(&self.pool.board)
    }

    /// The work is done all the same where threads cannot be had.
    pub fn resize(&mut self, count: usize) {
        self.board().wanted = count;
        if count < self.threads.len() {
            self.pool.has_work.notify_all();
            self.threads.drain(count..).for_each(|thread| _ = thread.join());
        }
        let start = |number: usize| {
            let pool = self.pool.clone();
            Builder::new()
                .name("kakan worker".into())
                .spawn(move || float::guarded(|| pool.serve(number)))
                .ok()
        };
        self.threads.extend((self.threads.len() + 1..=count).map_while(start));
    }

    /// Runs the mandatory items; or the optional ones that a skipper chooses until a time.
    pub fn run(&mut self, threads: u32, mut choice: Option<(&mut Skipper, f64)>) {
        let board = self.board();
        let items = if choice.is_some() {
            [&[], &board.optional[..]]
        } else {
            board.mandatory.each_ref().map(Vec::as_slice)
        };
        let count = items[0].len() + items[1].len();
        let is_shared = items[1].iter().any(|item| item.is_for_any_thread);
        drop(board);
        if count == 0 {
            return;
        }
        let is_shared = is_shared && count > 1;
        if is_shared {
            self.resize(if threads == 0 { *PROCESSORS } else { threads as usize } - 1);
        }
        let mut board = self.board();
        board.choice = choice.as_mut().map(|(skipper, end)| {
            skipper.offer_prepare(&board.candidates);
            (std::mem::take(*skipper), *end)
        });
        board.is_open = true;
        if is_shared {
            self.pool.has_work.notify_all();
        }
        loop {
            board = self.pool.work(board, 0);
            if board.running == 0 {
                break;
            }
            board = self.pool.is_done.wait(board).unwrap_or_else(PoisonError::into_inner);
        }
        board.is_open = false;
        if let Some(((skipper, _), (used, _))) = choice.zip(board.choice.take()) {
            *skipper = used;
        }
    }
}
