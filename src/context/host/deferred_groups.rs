//! The groups of deferred jobs that wait, and which of them runs next.
//!
//! Groups are numbered in the planner's order. The highest priority runs first and then the lowest number.
//! But a group never runs before an earlier one that draws what it samples, samples what it draws, or draws
//! over the same area: the earlier one runs first, and inherits the priority. Groups of one target may run
//! in any order.
//!
//! Each query is a search in an ordered set, so that no step is linear in the number of groups.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use rustc_hash::FxHashSet;

use crate::{
    abi::Rect,
    context::{
        State,
        host::catalog::Catalog,
        snapshot::{Command, Item, SavedDeferredGroup},
    },
    error::Result,
    frame::{CLEARS, DeferredGroup, Frame, Write},
    handle::{Handle, Kind},
    resources::MAX_TEXTURE_SIZE,
};

/// A group's place in the planner's order.
pub type Number = u64;

/// The groups, sorted by a key and then by their numbers.
struct Index<K>(BTreeSet<(K, Number)>);

impl<K> Default for Index<K> {
    fn default() -> Self {
        Self(BTreeSet::new())
    }
}

impl<K: Ord + Copy> Index<K> {
    fn set(&mut self, key: K, number: Number, is_in: bool) {
        if is_in {
            self.0.insert((key, number));
        } else {
            self.0.remove(&(key, number));
        }
    }

    fn within(&self, key: K, numbers: Range<Number>) -> impl Iterator<Item = Number> {
        let end = numbers.end.max(numbers.start);
        self.0.range((key, numbers.start)..(key, end)).map(|entry| entry.1)
    }

    fn all(&self, key: K) -> impl Iterator<Item = Number> {
        self.within(key, 0..Number::MAX)
    }

    fn has(&self, key: K) -> bool {
        self.all(key).next().is_some()
    }
}

/// Why a group could not run when its turn came.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    /// The frame with this number is still in the queue.
    Frame(u64),
    Loading(Handle),
    Group(Number),
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Ready,
    Blocked(Obstacle),
    Running,
}

struct Group {
    jobs: DeferredGroup,
    frame_number: u64,
    /// The number of the first group of its target.
    first_of_target: Number,
    /// The resources that it uses but does not draw into.
    reads: FxHashSet<Handle>,
    writes: Vec<Write>,
    /// Its own priority, or the higher one of a later group that waits for it.
    priority: i32,
    status: Status,
}

/// A texture, its mip and layer, the log2 of an area's height, and the area's top row. Areas of similar
/// height that can overlap a given one are neighbours in this order.
type AreaKey = (Handle, (u32, u32), u32, i32);

fn area_key(write: &Write, height_class: u32, top: i32) -> AreaKey {
    (write.resource, (write.level.mip, write.level.layer), height_class, top)
}

#[derive(Default)]
pub struct DeferredGroups {
    groups: BTreeMap<Number, Group>,
    last: Number,
    ready: Index<Reverse<i32>>,
    blocked: Index<Obstacle>,
    by_ticket: Index<u64>,
    by_frame: Index<u64>,
    /// The groups that still have their target's clear, by target.
    clearing: Index<(u64, usize)>,
    readers: Index<Handle>,
    writers: Index<Handle>,
    /// The writers that use the resource as more than a scratch depth buffer.
    lasting_writers: Index<Handle>,
    areas: BTreeMap<(AreaKey, Number), Rect>,
    /// Destroys that wait for the groups which use the resource.
    destroys: BTreeMap<Handle, Command>,
    /// The number of the frame that was taken last. Later ones' resources may not exist yet.
    pub last_frame: u64,
    /// The value of `last_frame` when the loading textures were last checked.
    polled_at: u64,
}

fn writes_of(frame: &Frame) -> impl Iterator<Item = Write> {
    let targets = frame.recorded_targets();
    targets.flat_map(|(recording, target)| recording.writes(target, recording.runs_of(target)))
}

fn is_loading(handle: Handle, catalog: &Catalog) -> bool {
    handle.kind().is_some_and(Kind::can_load_in_background)
        && catalog.pool.get(handle).is_ok_and(|entry| matches!(entry.state, State::Pending))
}

impl DeferredGroups {
    pub fn len(&self) -> usize {
        self.groups.len()
    }

    /// Adds a group after all others in the planner's order. Its frame has been checked, and `reads` are
    /// that frame's resources.
    pub fn add(&mut self, jobs: DeferredGroup, mut reads: FxHashSet<Handle>, catalog: &Catalog) {
        self.last += 1;
        let number = self.last;
        let bases: Vec<Handle> = reads.iter().flat_map(|&handle| catalog.bases(handle)).collect();
        reads.extend(bases);
        let writes: Vec<Write> = writes_of(&jobs.frame).collect();
        for write in &writes {
            reads.remove(&write.resource);
        }
        let first_of_target = match self.groups.last_key_value() {
            Some((_, last)) if last.jobs.family == jobs.family => last.first_of_target,
            _ => number,
        };
        let group = Group {
            frame_number: jobs.frame.number,
            priority: jobs.priority,
            status: Status::Ready,
            jobs,
            first_of_target,
            reads,
            writes,
        };
        self.insert(number, group);
        // The groups of one target share its depth, which must then last from the first of them to the last.
        if first_of_target != number {
            for number in [first_of_target, number] {
                self.change(number, |group| {
                    for write in &mut group.writes {
                        write.is_scratch = false;
                    }
                });
            }
        }
    }

    /// Enters a group into all the indices, or takes it out of them.
    fn index(&mut self, number: Number, group: &Group, is_in: bool) {
        self.index_status(number, group.priority, group.status, is_in);
        self.by_ticket.set(group.jobs.ticket, number, is_in);
        self.by_frame.set(group.frame_number, number, is_in);
        let clears = is_in && group.jobs.frame.targets().any(|target| target.has(CLEARS));
        self.clearing.set(group.jobs.family, number, clears);
        for &handle in &group.reads {
            self.readers.set(handle, number, is_in);
        }
        for write in &group.writes {
            self.writers.set(write.resource, number, is_in);
            self.lasting_writers.set(write.resource, number, is_in && !write.is_scratch);
            let key = (area_key(write, write.area.height.max(1).ilog2(), write.area.y), number);
            if is_in {
                self.areas.insert(key, write.area);
            } else {
                self.areas.remove(&key);
            }
        }
    }

    fn index_status(&mut self, number: Number, priority: i32, status: Status, is_in: bool) {
        match status {
            Status::Ready => self.ready.set(Reverse(priority), number, is_in),
            Status::Blocked(obstacle) => self.blocked.set(obstacle, number, is_in),
            Status::Running => {}
        }
    }

    fn insert(&mut self, number: Number, group: Group) {
        self.index(number, &group, true);
        self.groups.insert(number, group);
    }

    fn remove(&mut self, number: Number) -> Option<Group> {
        let group = self.groups.remove(&number)?;
        self.index(number, &group, false);
        Some(group)
    }

    fn change(&mut self, number: Number, change: impl FnOnce(&mut Group)) {
        if let Some(mut group) = self.remove(number) {
            change(&mut group);
            self.insert(number, group);
        }
    }

    /// Also raises the group's priority to at least `least`.
    fn set_status(&mut self, number: Number, status: Status, least: i32) {
        let Some(group) = self.groups.get_mut(&number) else { return };
        let old_priority = group.priority;
        let old_status = group.status;
        group.priority = old_priority.max(least);
        group.status = status;
        self.index_status(number, old_priority, old_status, false);
        self.index_status(number, old_priority.max(least), status, true);
    }

    fn unblock(&mut self, obstacle: Obstacle) {
        loop {
            let Some(number) = self.blocked.all(obstacle).next() else { return };
            self.set_status(number, Status::Ready, i32::MIN);
        }
    }

    /// Unblocks the groups whose frames have been taken, and those whose textures or other files have come.
    fn unblock_arrived(&mut self, catalog: &Catalog) {
        while let Some(&(obstacle @ Obstacle::Frame(frame), _)) = self.blocked.0.first()
            && frame <= self.last_frame
        {
            self.unblock(obstacle);
        }
        let is_new_frame =
            std::mem::replace(&mut self.polled_at, self.last_frame) != self.last_frame;
        if !is_new_frame && !self.ready.0.is_empty() {
            return;
        }
        let mut last = Obstacle::Loading(Handle::NULL);
        while let Some(&(next @ Obstacle::Loading(texture), _)) =
            self.blocked.0.range((last, Number::MAX)..).next()
        {
            if !is_loading(texture, catalog) {
                self.unblock(next);
            }
            last = next;
        }
    }

    /// A group among `numbers` that must run before `write` happens.
    pub fn earlier_than_write(&self, write: &Write, numbers: Range<Number>) -> Option<Number> {
        let resource = write.resource;
        if let Some(reader) = self.readers.within(resource, numbers.clone()).next() {
            return Some(reader);
        }
        self.writers.within(resource, numbers.clone()).next()?;
        if write.is_scratch && !self.lasting_writers.has(resource) && !self.readers.has(resource) {
            return None;
        }
        let Rect { y, height, .. } = write.area;
        (0..=MAX_TEXTURE_SIZE.ilog2()).find_map(|class| {
            let [from, to] =
                [y - (2 << class), y + height as i32].map(|top| (area_key(write, class, top), 0));
            let mut near = self.areas.range(from..to);
            near.find(|&((_, number), &area)| numbers.contains(number) && write.overlaps(area))
                .map(|(key, _)| key.1)
        })
    }

    /// A group among `numbers` that draws into `texture`.
    pub fn earlier_than_read(&self, texture: Handle, numbers: Range<Number>) -> Option<Number> {
        self.writers.within(texture, numbers).next()
    }

    fn obstacle(&self, group: &Group, catalog: &Catalog) -> Option<Obstacle> {
        if group.frame_number > self.last_frame {
            return Some(Obstacle::Frame(group.frame_number));
        }
        let earlier = 0..group.first_of_target;
        let writer =
            || group.reads.iter().find_map(|&read| self.earlier_than_read(read, earlier.clone()));
        let user = || {
            group.writes.iter().find_map(|write| self.earlier_than_write(write, earlier.clone()))
        };
        let loading = group.reads.iter().copied().find(|&read| is_loading(read, catalog));
        loading.map(Obstacle::Loading).or_else(|| writer().or_else(user).map(Obstacle::Group))
    }

    /// The group that is to run next, if any can.
    pub fn next_due(&mut self, catalog: &Catalog) -> Option<Number> {
        self.unblock_arrived(catalog);
        loop {
            let &(Reverse(priority), number) = self.ready.0.first()?;
            let Some(obstacle) = self.obstacle(&self.groups[&number], catalog) else {
                return Some(number);
            };
            self.set_status(number, Status::Blocked(obstacle), priority);
            if let Obstacle::Group(earlier) = obstacle
                && self.groups[&earlier].priority < priority
                && self.groups[&earlier].status != Status::Running
            {
                // If the earlier group is blocked itself, it passes the priority on when its turn comes.
                self.set_status(earlier, Status::Ready, priority);
            }
        }
    }

    /// The numbers of the groups of all frames before this one.
    pub fn before_frame(&self, frame: u64) -> Range<Number> {
        0..self.by_frame.0.range((frame, 0)..).next().map_or(Number::MAX, |entry| entry.1)
    }

    pub fn has_any_before_frame(&self, frame: u64) -> bool {
        self.by_frame.0.first().is_some_and(|&(first, _)| first < frame)
    }

    /// What it takes to run a group out of its turn, in the middle of a call that renders.
    pub fn need_of(&self, number: Number, catalog: &Catalog) -> Need {
        let Some(group) = self.groups.get(&number) else { return Need::Nothing };
        // The host's callbacks cannot run there.
        if group.status == Status::Running || !group.jobs.frame.tasks.is_empty() {
            return Need::Time;
        }
        match self.obstacle(group, catalog) {
            None => Need::Nothing,
            Some(Obstacle::Group(earlier)) => Need::Group(earlier),
            Some(Obstacle::Frame(_) | Obstacle::Loading(_)) => Need::Time,
        }
    }

    /// Takes a group's jobs and ticket, unless the group is gone. [`Self::finish`] or [`Self::put_back`]
    /// must follow.
    pub fn start(&mut self, number: Number) -> Option<(Frame, u64)> {
        self.set_status(number, Status::Running, i32::MIN);
        let jobs = &mut self.groups.get_mut(&number)?.jobs;
        Some((std::mem::take(&mut jobs.frame), jobs.ticket))
    }

    pub fn put_back(&mut self, number: Number, frame: Frame) {
        self.change(number, |group| {
            group.jobs.frame = frame;
            group.status = Status::Ready;
        });
    }

    /// Removes a group that has run, and says whether it was the last with its ticket.
    pub fn finish(&mut self, number: Number, destroy: impl FnMut(Command)) -> bool {
        let Some(group) = self.groups.get(&number) else { return false };
        let DeferredGroup { ticket, family, .. } = group.jobs;
        let has_cleared = self.clearing.0.contains(&(family, number));
        self.end(number, destroy);
        if has_cleared {
            for other in self.clearing.all(family).collect::<Vec<_>>() {
                self.change(other, |group| {
                    group.jobs.frame.remove_clears();
                    group.writes = writes_of(&group.jobs.frame).collect();
                });
            }
        }
        !self.by_ticket.has(ticket)
    }

    /// Says whether any group with this ticket was waiting.
    pub fn cancel(&mut self, ticket: u64, mut destroy: impl FnMut(Command)) -> bool {
        let is_waiting = |number: &Number| self.groups[number].status != Status::Running;
        let numbers: Vec<Number> = self.by_ticket.all(ticket).filter(is_waiting).collect();
        for &number in &numbers {
            self.end(number, &mut destroy);
        }
        !numbers.is_empty()
    }

    /// Lets go of a group's resources, and of the groups that wait for it.
    fn end(&mut self, number: Number, mut destroy: impl FnMut(Command)) {
        let Some(group) = self.remove(number) else { return };
        self.unblock(Obstacle::Group(number));
        let written = group.writes.iter().map(|write| write.resource);
        for handle in group.reads.into_iter().chain(written) {
            if !self.is_used(handle)
                && let Some(command) = self.destroys.remove(&handle)
            {
                destroy(command);
            }
        }
    }

    fn is_used(&self, handle: Handle) -> bool {
        self.readers.has(handle) || self.writers.has(handle)
    }

    /// Keeps the destroy command while a group still needs the resource, and otherwise returns it.
    pub fn postpone(&mut self, handle: Handle, destroy: Command) -> Option<Command> {
        if self.is_used(handle) { self.destroys.insert(handle, destroy) } else { Some(destroy) }
    }

    /// The groups, and then the destroys that wait for them.
    pub fn save(&self) -> impl Iterator<Item = Result<Item>> {
        let save = |group: &Group| SavedDeferredGroup::of(&group.jobs).map(Item::Deferred);
        let groups = self.groups.values().map(save);
        groups.chain(self.destroys.values().cloned().map(Item::Command).map(Ok))
    }
}

pub enum Need {
    Nothing,
    /// This group must run first.
    Group(Number),
    /// The group can only wait for its turn.
    Time,
}
