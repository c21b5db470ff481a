//! Shares out memory, so that no mix of requests and jobs can exhaust the machine.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use super::{Service, User};
use crate::error::{Code, Error, Result};
use crate::limits::{Limits, in_words};
use crate::store::Owner;

/// Memory is lent in these units. What needs less than one is not counted.
const UNIT: f64 = (1 << 20) as f64;
/// A body is in memory as bytes, as columns, and as the bytes to store.
const COPIES_OF_A_BODY: f64 = 3.0;

pub struct Budget {
    free: Arc<Semaphore>,
    units: u32,
    /// For each user.
    large_requests: Mutex<foldhash::HashMap<Owner, Arc<Semaphore>>>,
    pub repaid: Arc<Notify>,
    pub per_cache: usize,
}

/// Memory that goes back when this is dropped.
#[derive(Default)]
pub struct Loan(Option<(OwnedSemaphorePermit, Arc<Notify>)>);

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some((permit, repaid)) = self.0.take() {
            drop(permit);
            repaid.notify_one();
        }
    }
}

/// Leave to hold a request's body.
pub struct Admission {
    user: User,
    bytes: usize,
    slot: Option<OwnedSemaphorePermit>,
    loans: Vec<Loan>,
}

impl Admission {
    pub fn new(user: User) -> Self {
        Self { user, bytes: 0, slot: None, loans: Vec::new() }
    }
}

/// The memory of the machine, or of the container or service that this process is in.
fn machine_memory() -> Result<usize> {
    let (mut system, pid) = sysinfo::System::new()
        .and_then(|x| Ok((x, sysinfo::get_current_pid()?)))
        .map_err(Error::internal)?;
    system.refresh_memory();
    let _ = system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), false);
    let group = system
        .process(pid)
        .and_then(sysinfo::Process::cgroup_limits)
        .or_else(|| system.cgroup_limits());
    Ok(system.total_memory().min(group.map_or(u64::MAX, |limits| limits.total_memory)) as usize)
}

impl Budget {
    pub fn new(limits: &Limits) -> Result<Self> {
        let total =
            limits.max_memory.map_or_else(|| machine_memory().map(|bytes| bytes / 10 * 7), Ok)?;
        let per_cache = total / 8;
        let units = ((total - 2 * per_cache) as f64 / UNIT) as u32;
        Ok(Self {
            free: Arc::new(Semaphore::new(units as usize)),
            units,
            large_requests: Mutex::default(),
            repaid: Arc::default(),
            per_cache,
        })
    }

    /// Refuses `what` if it could never get its `bytes`.
    pub fn check_job(&self, bytes: f64, way_out: Option<&str>) -> Result<()> {
        self.check(bytes, "This job", way_out)
    }

    fn check(&self, bytes: f64, what: &str, way_out: Option<&str>) -> Result<()> {
        if bytes / UNIT <= self.units.into() {
            return Ok(());
        }
        let detail = format!(
            "{what} would need about {} of memory, and {} can be had (--max-memory). {}",
            in_words(bytes),
            in_words(f64::from(self.units) * UNIT),
            way_out.unwrap_or("Use fewer rows or columns, or a smaller model.")
        );
        Err(Error::new(Code::LimitExceeded, detail))
    }

    pub fn free_bytes(&self) -> i64 {
        self.free.available_permits() as i64 * UNIT as i64
    }

    /// The largest estimate that [`lend`](Self::lend) would grant now.
    pub fn room(&self) -> i64 {
        match self.free.available_permits() {
            // A job from before the limit was lowered runs when it can have everything.
            free if free == self.units as usize => i64::MAX,
            free => (free as i64 + 1) * UNIT as i64 - 1,
        }
    }

    /// Nobody waits in line for memory, since all that is free would be held back for the first.
    pub fn lend(&self, bytes: f64) -> Option<Loan> {
        let permit = self
            .free
            .clone()
            .try_acquire_many_owned(((bytes / UNIT) as u32).min(self.units))
            .ok()?;
        Some(Loan(Some((permit, self.repaid.clone()))))
    }

    /// For requests, which are told to come back.
    pub fn borrow_now(&self, bytes: f64) -> Result<Loan> {
        if bytes < UNIT {
            return Ok(Loan::default());
        }
        self.check(bytes, "This request", None)?;
        let detail = "Other work is using the memory (--max-memory). Try again shortly.";
        self.lend(bytes).ok_or_else(|| Error::new(Code::TooManyRequests, detail))
    }
}

impl Service {
    /// Extends `admission` to a body of `bytes` that holds rows.
    pub fn admit(&self, admission: &mut Admission, bytes: usize) -> Result<()> {
        if admission.user.only_predicts() && bytes > self.limits.max_request {
            let detail = format!(
                "The rows are over {}, the limit for a `predict` token (--max-request).",
                in_words(self.limits.max_request as f64)
            );
            return Err(Error::new(Code::TooLarge, detail));
        }
        if bytes <= admission.bytes + UNIT as usize {
            return Ok(());
        }
        if admission.slot.is_none() {
            let most = self.limits.max_large_requests;
            let slots = self
                .budget
                .large_requests
                .lock()
                .entry(admission.user.owner())
                .or_insert_with(|| Semaphore::new(most.into()).into())
                .clone();
            admission.slot = Some(slots.try_acquire_owned().map_err(|_| {
                let detail = format!("You have {most} large requests in flight, the limit (--max-large-requests). Try again shortly.");
                Error::new(Code::TooManyRequests, detail)
            })?);
        }
        self.budget.check(COPIES_OF_A_BODY * bytes as f64, "This request", None)?;
        admission
            .loans
            .push(self.budget.borrow_now(COPIES_OF_A_BODY * (bytes - admission.bytes) as f64)?);
        admission.bytes = bytes;
        Ok(())
    }
}
