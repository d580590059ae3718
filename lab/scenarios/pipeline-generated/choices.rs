//! The pipeline that a seed stands for.

use std::net::Ipv4Addr;
use std::time::Duration;

use fastrand::Rng;
use tflatch_lab::{Backend, Job, Wrapper};

/// The address of the job that applies.
pub(super) const APPLIER: Ipv4Addr = Job::address(0);

#[derive(Debug)]
pub(super) struct Choices {
    pub(super) wrapper: Wrapper,
    pub(super) backend: Backend,
    pub(super) plan: Plan,
    /// The new list of `homes`.
    pub(super) homes: Option<&'static [&'static str]>,
    /// The new list of the state's account.
    pub(super) state: Option<&'static [&'static str]>,
    pub(super) share: Share,
    /// Whether another account's list refers to that of `homes`.
    pub(super) copies: bool,
    pub(super) write_time: Duration,
    pub(super) holders: Vec<Holder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Plan {
    Direct,
    Saved,
    /// Saved by another machine, at this address.
    From(Ipv4Addr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Share {
    Unchanged,
    Edited,
    /// Together with its account.
    Replaced,
}

/// A machine that only holds a lease while the pipeline runs.
#[derive(Debug)]
pub(super) struct Holder {
    pub(super) address: Ipv4Addr,
    pub(super) account: &'static str,
    /// Whether it starts with the plan's job, if there is one, or else with the apply's.
    pub(super) starts_early: bool,
    /// Whether it ends between the plan and the first change, or else as the state is saved.
    pub(super) ends_early: bool,
}

impl Choices {
    pub(super) fn new(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let lists: [Option<&[&str]>; 4] = [
            None,
            None,
            Some(&["203.0.113.20", "203.0.113.21"]),
            Some(&["203.0.113.64/28"]),
        ];
        // In turn, so that the few seeds of a quick run cover every wrapper and backend.
        let wrapper = [Wrapper::None, Wrapper::Make, Wrapper::Terragrunt][(seed % 3) as usize];
        let backend = [Backend::Azure, Backend::Local][(seed % 2) as usize];
        let planner = Plan::From(Job::address(pick(rng, &[0, 1, 1, 1])));
        let plan = pick(rng, &[Plan::Direct, Plan::Direct, Plan::Saved, planner]);
        let accounts: &[_] = match backend {
            Backend::Azure => &["homes", "state"],
            Backend::Local => &["homes"],
        };
        let holders = (0..rng.u8(0..=if plan == planner { 4 } else { 5 }))
            .map(|number| Holder {
                address: Job::address(if rng.u8(0..3) == 0 {
                    rng.u8(0..3)
                } else {
                    number + 2
                }),
                account: pick(rng, accounts),
                starts_early: rng.bool(),
                ends_early: rng.bool(),
            })
            .collect();
        Self {
            wrapper,
            backend,
            plan,
            homes: pick(rng, &lists),
            state: pick(rng, &lists).filter(|_| backend == Backend::Azure),
            share: pick(rng, &[Share::Unchanged, Share::Edited, Share::Replaced]),
            copies: rng.bool(),
            write_time: Duration::from_millis(pick(rng, &[0, 300, 1000])),
            holders,
        }
    }

    /// A plan from another address writes lists that lack the applier. It may be refused if the
    /// apply must pass such a list afterwards.
    pub(super) fn may_be_refused(&self) -> bool {
        // A lease that begins while the plan is made is a change to the list too.
        let races = |account| {
            self.holders
                .iter()
                .any(|holder| holder.starts_early && holder.account == account)
        };
        let blocks_the_share = match self.share {
            Share::Unchanged => false,
            Share::Edited => self.homes.is_some() || races("homes"),
            Share::Replaced => true,
        };
        matches!(self.plan, Plan::From(planner) if planner != APPLIER)
            && (self.state.is_some() || races("state") || blocks_the_share)
    }
}

fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}
