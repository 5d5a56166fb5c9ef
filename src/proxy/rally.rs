//! Keeps the proxy's thread awake while a client and a nearby server answer each other.
//!
//! Waking a thread on an idle CPU can take longer than such a server does. A distant server is too
//! slow to count, and a download has no turns, so neither costs any CPU here.

use std::cell::Cell;
use std::time::{Duration, Instant};

use tokio::task::yield_now;

/// Turns that follow within this time are a rally, and for this long the next one is awaited.
const PACE: Duration = Duration::from_micros(400);
/// So many turns in a row make one.
const TURNS: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Client,
    Server,
}

thread_local! {
    static LAST: Cell<Option<(Side, Instant, u32)>> = const { Cell::new(None) };
    static IS_AWAKE: Cell<bool> = const { Cell::new(false) };
}

/// Notes that bytes have come from one side.
pub fn heard(side: Side) {
    let now = Instant::now();
    let turns = match LAST.get().filter(|(_, when, _)| now < *when + PACE) {
        Some((last, ..)) if last == side => return,
        Some((.., turns)) => TURNS.min(turns + 1),
        None => 1,
    };
    LAST.set(Some((side, now, turns)));
    if turns == TURNS && !IS_AWAKE.replace(true) {
        tokio::spawn(stay_awake());
    }
}

async fn stay_awake() {
    while LAST.get().is_some_and(|(_, when, _)| when.elapsed() < PACE) {
        // The first looks for events, and the second lets the other side have this CPU.
        yield_now().await;
        std::thread::yield_now();
    }
    IS_AWAKE.set(false);
}
