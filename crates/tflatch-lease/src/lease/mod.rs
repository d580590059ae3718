//! One lease, owned by this process.

mod close;
mod open;
mod standing;

use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

pub use close::Outcome;
pub use standing::Standing;

use crate::door::Door;
use crate::journal::Page;
use crate::{Claim, Entry, Job, Leases, Record, Result, Site};

/// A lease that this process may change. To drop it leaves it to its watchdog.
pub struct Lease<'a> {
    leases: Leases<'a>,
    page: Mutex<Page>,
    ttl: Duration,
    posts: Vec<Post>,
}

/// A gate to open, and the sign-in from [`Leases::approach`] if there has been one.
pub struct Entrance {
    /// The gate.
    pub site: Site,
    pub(crate) door: Option<Arc<dyn Door>>,
}

impl From<Site> for Entrance {
    fn from(site: Site) -> Self {
        Self { site, door: None }
    }
}

/// One gate of a lease. It stays signed in, so that closing needs no new credential.
struct Post {
    index: usize,
    site: Site,
    /// False for a gate on which the lease only clears up after an earlier one.
    is_kept: bool,
    door: Mutex<Option<Arc<dyn Door>>>,
}

impl<'a> Lease<'a> {
    pub(crate) fn new(leases: Leases<'a>, page: Page, ttl: Duration) -> Self {
        let entries = page.record().gates.iter().enumerate();
        let posts = entries
            .map(|(index, entry)| Post::new(index, entry.site.clone().into()))
            .collect();
        Self {
            leases,
            page: Mutex::new(page),
            ttl,
            posts,
        }
    }

    /// What the journal says of it.
    pub fn record(&self) -> Record {
        self.page().record().clone()
    }

    /// Notes the command that runs under it, so that nobody shuts the door while that lives.
    pub fn note_child(&self, child: Option<Job>) -> Result<()> {
        self.page().update(|record| record.child = child)
    }

    /// Notes a file to remove when it ends. Call this before the file is made.
    pub fn note_file(&self, path: &Path) -> Result<()> {
        self.page()
            .update(|record| record.files.push(path.to_owned()))
    }

    /// Lets it outlive this process, until its time is up.
    pub fn leave_to_its_time(&self) -> Result<()> {
        self.page().update(|record| record.is_timed = true)
    }

    /// Leaves this lease's rule on a gate for good, because the configuration now declares it.
    pub fn give_up(&self, site: &Site) -> Result<()> {
        let address = self.record().address;
        let mut posts = self.posts.iter().filter(|post| post.site.is(site));
        posts.try_for_each(|post| {
            self.set_claims(post, |claims| {
                claims.retain(|claim| claim.address != address);
            })
        })
    }

    fn page(&self) -> MutexGuard<'_, Page> {
        self.page.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn claims(&self, post: &Post) -> Vec<Claim> {
        self.page().record().gates[post.index].claims.clone()
    }

    fn set_claims(&self, post: &Post, change: impl FnOnce(&mut Vec<Claim>)) -> Result<()> {
        self.page()
            .update(|record| change(&mut record.gates[post.index].claims))
    }

    fn others_claim(&self, post: &Post, address: Ipv4Addr, must_be_live: bool) -> Option<String> {
        self.leases
            .claim_on(&post.site, address, &self.record().id, must_be_live)
    }

    fn door(&self, post: &Post) -> Result<Arc<dyn Door>> {
        let mut slot = post.door.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match &*slot {
            Some(door) => door.clone(),
            None => slot.insert(self.leases.door(&post.site)?.into()).clone(),
        })
    }

    fn add(&mut self, mut gates: Vec<Entrance>) -> Result<()> {
        gates.retain(|gate| !self.posts.iter().any(|post| post.site.is(&gate.site)));
        let entries = gates.iter().map(|gate| Entry {
            site: gate.site.clone(),
            claims: Vec::new(),
        });
        self.page().update(|record| record.gates.extend(entries))?;
        let numbered = (self.posts.len()..).zip(gates);
        self.posts
            .extend(numbered.map(|(index, gate)| Post::new(index, gate)));
        Ok(())
    }
}

impl Post {
    fn new(index: usize, Entrance { site, door }: Entrance) -> Self {
        Self {
            index,
            site,
            is_kept: false,
            door: Mutex::new(door),
        }
    }
}

/// Works on every gate at once, because each may take minutes.
fn on_each<'a, T: Send>(
    posts: impl IntoIterator<Item = &'a Post>,
    work: impl Fn(&Post) -> T + Sync,
) -> Vec<(Site, T)> {
    thread::scope(|scope| {
        let work = &work;
        let workers: Vec<_> = posts
            .into_iter()
            .map(|post| scope.spawn(move || (post.site.clone(), work(post))))
            .collect();
        workers
            .into_iter()
            .map(|worker| {
                worker
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    })
}
